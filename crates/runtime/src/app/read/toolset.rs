//! Toolsets, and references to them and their functions.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::names::{Declared, Names};
use super::openapi::Owner;
use super::{Scope, all, auth, hosted, openapi, program, resources, tool};
use crate::app::field::{Field, Object};
use crate::app::{Mcp, McpOverride, McpTransport, Operation, Overrides, Toolset, ToolsetId, ToolsetKind, ToolsetUse};
use crate::tool::prefix;

/// An app's toolsets, as the other readers refer to them.
pub(super) struct Toolsets<'a> {
    fields: Vec<Field<'a>>,
    names: Names<'a>,
    /// Those that `--without` names.
    pub(super) left_out: Names<'a>,
    read: OnceCell<Vec<Option<Toolset>>>,
}

fn names(toolset: Field<'_>) -> Declared<'_> {
    Declared::by(toolset.peek("displayName"), [toolset.peek("name")])
}

impl<'a> Toolsets<'a> {
    pub(super) fn gather(list: Option<Field<'a>>, overrides: &Overrides) -> Self {
        let is_unwanted = |toolset: &Field<'_>| names(*toolset).is_left_out(overrides);
        let (left_out, fields): (Vec<_>, Vec<_>) = resources(list).into_iter().partition(is_unwanted);
        Self {
            names: Names::gather("toolset", fields.iter().copied().map(names)),
            left_out: Names::gather("toolset", left_out.into_iter().map(names)),
            fields,
            read: OnceCell::new(),
        }
    }

    /// It must come before the agents, which refer to what it finds.
    pub(super) fn read_all(&self, scope: &Scope<'_>) -> Option<Vec<Toolset>> {
        let toolsets = self.read.get_or_init(|| self.fields.iter().map(|field| read(*field, scope)).collect());
        let mut taken = HashSet::new();
        for (field, toolset) in self.fields.iter().zip(toolsets) {
            let Some(toolset) = toolset else { continue };
            let mut names = operations(toolset).iter().map(|operation| operation.name.clone());
            if let Some(name) = names.find(|name| scope.tools.find(name).is_some() || !taken.insert(name.clone())) {
                field.problem(format!("another tool is also named {name:?}; rename it, or this toolset"));
            }
        }
        all(toolsets.iter().cloned())
    }

    fn get(&self, position: usize) -> Option<&Toolset> {
        self.read.get()?.get(position)?.as_ref()
    }

    /// An agent's `toolsets`.
    pub(super) fn uses(&self, listed: Vec<Field<'_>>) -> Vec<ToolsetUse> {
        let mut uses: Vec<ToolsetUse> = Vec::new();
        for field in listed {
            let (name, ids) = match field.peek_text() {
                Some(_) => (Some(field), Vec::new()),
                None => field.object(|entry| Some((entry.need("toolset"), entry.items("toolIds")))).unwrap_or_default(),
            };
            let name = name.filter(|name| name.peek_text().and_then(|name| self.left_out.find(name.trim())).is_none());
            let Some(position) = name.and_then(|name| self.names.resolve(name)) else { continue };
            if uses.iter().any(|earlier| earlier.toolset.0 == position) {
                field.problem("this toolset is listed twice; keep one entry, with all the toolIds");
            }
            let tool_ids = ids.into_iter().filter_map(|id| self.tool_id(position, id)).collect();
            uses.push(ToolsetUse { toolset: ToolsetId(position), tool_ids });
        }
        uses
    }

    fn tool_id(&self, position: usize, field: Field<'_>) -> Option<String> {
        let (id, known) = (field.word()?, self.get(position).map_or(&[][..], operations));
        if known.is_empty() || known.iter().any(|operation| operation.id == id) {
            return Some(id.to_owned());
        }
        let exported = openapi::exported_id(id);
        if let Some(operation) = known.iter().find(|operation| openapi::exported_id(&operation.id) == exported) {
            return Some(operation.id.clone());
        }
        let prefixed = known.iter().find(|operation| operation.name == id).map(|operation| &*operation.id);
        let cure = match prefixed.or_else(|| field.report.nearest(id, known.iter().map(|operation| &*operation.id))) {
            Some(nearest) => format!("did you mean {nearest:?}?"),
            None => format!("use an operationId, such as {:?}", known[0].id),
        };
        field.fail(format!("the toolset has no operation {id:?} that a model can call; {cure}"))
    }

    /// What the model calls the function that an instruction names, with or without its prefix. `Some(None)` if it
    /// may be a toolset's, and is left as it is written.
    pub(super) fn function(&self, name: &str, place: Field<'_>) -> Option<Option<&str>> {
        let positions = || 0..self.fields.len();
        let known = || positions().filter_map(|position| self.get(position)).flat_map(operations);
        // A long name is shortened for the model, but not in an instruction.
        let in_full = |at: usize| {
            let id = name.strip_prefix(&prefix(self.names.name(at)))?;
            operations(self.get(at)?).iter().find(|one| one.id == id)
        };
        let found = known().find(|one| one.name == name).or_else(|| positions().find_map(in_full));
        if let Some(operation) = found.or_else(|| known().find(|one| one.id == name)) {
            return Some(Some(&operation.name));
        }
        let mut unlisted =
            positions().filter(|position| self.get(*position).is_none_or(|set| operations(set).is_empty()));
        if self.names.find(name).is_some() || unlisted.clone().any(|at| name.starts_with(&prefix(self.names.name(at))))
        {
            return Some(None);
        }
        let doubt = match unlisted.next() {
            _ if self.left_out.all().any(|toolset| name.starts_with(&prefix(toolset))) => "is left out".to_owned(),
            Some(at) => {
                format!("is not declared; if an MCP server has it, write {}{name}", prefix(self.names.name(at)))
            }
            None if self.left_out.all().next().is_some() => "is unknown, or left out".to_owned(),
            None => return None,
        };
        place.note(format!("the instruction names {name:?}, which {doubt}"));
        Some(None)
    }
}

/// None for an MCP server, whose tools are known only once it runs.
fn operations(toolset: &Toolset) -> &[Operation] {
    match &toolset.kind {
        ToolsetKind::OpenApi(api) => &api.operations,
        ToolsetKind::Mcp(_) => &[],
    }
}

fn read(field: Field<'_>, scope: &Scope<'_>) -> Option<Toolset> {
    if let Some(kind) = field.peek("connectorToolset") {
        return hosted::refuse(kind, "toolset", field.peek("displayName"));
    }
    field.object(|toolset| {
        let name = toolset.need("displayName").and_then(Field::word);
        toolset.text("description");
        let (execution, timeout) = tool::execution(toolset);
        let timeout = timeout.unwrap_or(tool::service_timeout(&execution));
        let kind = toolset.one_of(&["mcpToolset", "openApiToolset"])?.object(|settings| match settings.field.name {
            "mcpToolset" => Some(ToolsetKind::Mcp(mcp(settings, scope)?.into())),
            _ => {
                let api = openapi::read(settings, Owner::Toolset(name.unwrap_or_default()), scope)?;
                Some(ToolsetKind::OpenApi(api.into()))
            }
        });
        Some(Toolset { name: name?.to_owned(), timeout, execution, kind: kind? })
    })
}

fn mcp<'a>(settings: &mut Object<'a>, scope: &Scope<'_>) -> Option<Mcp> {
    let overrides = all(settings.items("toolOverrides").into_iter().map(mcp_override));
    let (shared, idempotent) = (settings.flag("shared"), settings.flag("idempotent"));
    let transport = match settings.one_of(&["serverAddress", "command"]) {
        Some(command) if command.name == "command" => McpTransport::Stdio(program::read(Some(command), settings)?),
        address => {
            let access = auth::read(settings, scope);
            McpTransport::Http(address?.url()?, access.into())
        }
    };
    Some(Mcp { transport, overrides: overrides?, shared, idempotent })
}

fn mcp_override(field: Field<'_>) -> Option<McpOverride> {
    field.object(|entry| {
        entry.pass_over(&["snapshot"], "the server is asked for its tools");
        let mut text = |key| Some(entry.text(key)).filter(|text| !text.is_empty());
        let (name, description) = (text("nameOverride"), text("descriptionOverride"));
        Some(McpOverride { tool: entry.need("tool")?.word()?.to_owned(), name, description })
    })
}
