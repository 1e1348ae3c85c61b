//! A reader for each resource of an app. Names are gathered first, so that a reference is checked where it stands.

mod agent;
mod auth;
mod callers;
mod code;
mod guardrail;
mod hosted;
mod instruction;
mod kind;
mod model;
mod names;
mod openapi;
mod program;
mod remote;
mod schema;
mod tool;
mod toolset;
mod transfer;

use std::collections::HashSet;

use icu_normalizer::DecomposingNormalizerBorrowed;
use jiff::tz::TimeZone;

use self::guardrail::Guardrails;
use self::names::Names;
use self::toolset::Toolsets;
use super::field::{Field, Object};
use super::{AgentId, App, END_SESSION, Overrides, Variable};
use crate::secret::is_identifier;

const MAX_RESOURCES: usize = 1000;

/// What CX Agent Studio adds to every resource that it stores.
const BOOKKEEPING: &[&str] = &["createTime", "updateTime", "etag", "generatedSummary", "validationErrors"];

/// The system tool that changes how an answer is spoken.
const CUSTOMIZE_RESPONSE: &str = "customize_response";

/// What a reference can name.
struct Scope<'a> {
    variables: Names<'a>,
    /// The variables that serve as credentials.
    write_only: HashSet<&'a str>,
    agents: Names<'a>,
    tools: Names<'a>,
    /// The tools that `--without` names.
    left_out: Names<'a>,
    /// The agents that `--without` names.
    left_out_agents: Names<'a>,
    toolsets: Toolsets<'a>,
    guardrails: Guardrails<'a>,
    time_zone: TimeZone,
    overrides: &'a Overrides,
}

impl Scope<'_> {
    fn is_left_out_agent(&self, name: Field<'_>) -> bool {
        name.peek_text().is_some_and(|name| self.left_out_agents.find(name.trim()).is_some())
    }

    /// The agent that a tool or a guardrail cannot do without.
    fn needed_agent(&self, name: Field<'_>) -> Option<AgentId> {
        if self.is_left_out_agent(name) {
            return name.fail("--without leaves out the agent that is needed here; leave this out too");
        }
        self.agents.resolve(name).map(AgentId)
    }
}

/// The app, and the names in `overrides.without` that it has. `guardrails` are those in files of their own.
pub(super) fn app<'a>(
    root: Field<'a>,
    guardrails: Vec<Field<'a>>,
    overrides: &'a Overrides,
) -> Option<(App, Vec<String>)> {
    root.object(|app| {
        app.ignore(BOOKKEEPING);
        app.ignore(&["$schema", "metadata", "pinned", "locked", "deploymentCount", "predefinedVariableDeclarations"]);
        hosted::pass_over_settings(app);
        let sequential_tools =
            app.get("toolExecutionMode").is_some_and(|mode| is_second(mode, ["PARALLEL", "SEQUENTIAL"]));
        let display_name = app.get("displayName").and_then(Field::word);
        let name = name(app, display_name);
        let description = app.text("description");
        let callers = callers::read(app.get("callers"));

        let variables = resources(app.get("variableDeclarations"));
        let agent_list = app.need("agents");
        let is_unwanted = |agent: &Field<'_>| agent::names(*agent).is_left_out(overrides);
        let (left_out_agents, agents): (Vec<_>, Vec<_>) = resources(agent_list).into_iter().partition(is_unwanted);
        let is_unwanted = |tool: &Field<'_>| tool::names(*tool).is_left_out(overrides);
        let (left_out, tools): (Vec<_>, Vec<_>) =
            resources(app.get("tools")).into_iter().filter(|tool| !tool::is_built_in(*tool)).partition(is_unwanted);
        let scope = Scope {
            variables: Names::gather("variable", variables.iter().map(|v| names::Declared::by(v.peek("name"), []))),
            write_only: auth::write_only_variables(root)
                .into_iter()
                .chain(openapi::credential_variables(root))
                .collect(),
            agents: Names::gather("agent", agents.iter().copied().map(agent::names)),
            tools: Names::gather("tool", tools.iter().copied().map(tool::names)),
            left_out: Names::gather("tool", left_out.into_iter().map(tool::names)),
            left_out_agents: Names::gather("agent", left_out_agents.iter().copied().map(agent::names)),
            guardrails: Guardrails::gather(guardrails, agents.iter().copied().chain([root]), overrides),
            toolsets: Toolsets::gather(app.get("toolsets"), overrides),
            time_zone: app.get("timeZoneSettings").and_then(time_zone).unwrap_or(TimeZone::UTC),
            overrides,
        };

        let root_agent = root_agent(app, &resources(agent_list), &scope);
        let variables = all(variables.into_iter().map(|field| variable(field, &scope)));
        let tools = all(tools.into_iter().map(|tool| tool::read(tool, &scope)));
        let toolsets = scope.toolsets.read_all(&scope);
        let guardrails = scope.guardrails.read_all(app, &scope);
        let agents = agent::read_all(app, &agents, root_agent, &scope);
        if let Some(list) = agent_list.filter(|list| list.json(&[]) == "[]") {
            list.problem("an app needs at least one agent; add one with a displayName and an instruction");
        }

        let absent = [&scope.left_out, &scope.left_out_agents, &scope.toolsets.left_out, &scope.guardrails.idle];
        let has = |name: &&String| *name == END_SESSION || absent.iter().any(|names| names.has_given(name));
        let left_out = overrides.without.iter().filter(has).cloned().collect();
        let name = name?;
        let display_name = display_name.unwrap_or(&name).to_owned();
        let (root_agent, variables, agents, tools) = (root_agent?, variables?, agents?, tools?);
        Some((
            App {
                name,
                display_name,
                description,
                callers: callers?,
                root_agent,
                variables,
                agents,
                tools,
                toolsets: toolsets?,
                guardrails: guardrails?,
                sequential_tools,
            },
            left_out,
        ))
    })
}

/// `agents` includes those that are left out.
fn root_agent(app: &mut Object<'_>, agents: &[Field<'_>], scope: &Scope<'_>) -> Option<AgentId> {
    // Folders have no order to make one of them the first.
    let is_needed = app.field.report.is_export && agents.len() > 1;
    let named = if is_needed { Some(app.need("rootAgent")?) } else { app.get("rootAgent") };
    match named.or_else(|| agents.first()?.peek("displayName")) {
        Some(name) if scope.is_left_out_agent(name) => {
            name.fail("--without names the root agent; name another as rootAgent")
        }
        _ => named.map_or(Some(0), |name| scope.agents.resolve(name)).map(AgentId),
    }
}

fn time_zone(field: Field<'_>) -> Option<TimeZone> {
    let name = field.object(|settings| settings.get("timeZone"))?;
    // Protobuf's JSON may write an unset one as empty.
    let text = Some(name.text()?.trim()).filter(|text| !text.is_empty())?;
    let cure = "write one such as Europe/Paris, or install tzdata";
    let unknown = |_| name.problem(format!("this machine knows no time zone {text:?}; {cure}"));
    TimeZone::get(text).map_err(unknown).ok()
}

/// Like collecting into an `Option`, but it reads on after a failure so that every problem is reported.
fn all<T>(read: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    read.collect::<Vec<_>>().into_iter().collect()
}

/// Whether a field with two values holds the second.
fn is_second(field: Field<'_>, [first, second]: [&str; 2]) -> bool {
    field.choice(&[(first, false), (second, true)]) == Some(true)
}

fn resources(list: Option<Field<'_>>) -> Vec<Field<'_>> {
    let mut items = list.map(Field::items).unwrap_or_default();
    if let Some(excess) = items.get(MAX_RESOURCES) {
        excess.problem(format!("{} holds more than {MAX_RESOURCES} items; split the app", excess.name));
    }
    items.truncate(MAX_RESOURCES);
    items
}

fn name(app: &mut Object<'_>, display_name: Option<&str>) -> Option<String> {
    const RULE: &str = "up to 64 ASCII letters, digits, \"-\" and \"_\", because it is the app's id in URLs";
    let is_id = |id: &str| !id.is_empty() && id.len() <= 64 && id.chars().all(is_name_character);
    let name = app.get("name");
    let written = name.and_then(Field::peek_text).map(|name| names::short(name.trim()));
    let made = display_name.map(dashed).filter(|id| is_id(id));
    match (name, made) {
        _ if written.is_some_and(is_id) => written.map(str::to_owned),
        (None, Some(made)) => Some(made),
        // CX Agent Studio takes any name.
        (_, made) if app.field.report.is_export => {
            let id = made.unwrap_or("app".into());
            name.unwrap_or(app.field).note(format!("the app's id is {id:?}; for another, give it a name of {RULE}"));
            Some(id)
        }
        (Some(name), _) => name.must_be(RULE),
        (None, None) => {
            let field = app.need("displayName").filter(|_| display_name.is_some())?;
            field.fail(format!("no id can be made of this displayName; add a name of {RULE}"))
        }
    }
}

/// In lower case, without accents, and with dashes between its words.
fn dashed(name: &str) -> String {
    let mut unaccented = DecomposingNormalizerBorrowed::new_nfkd().normalize(name).into_owned();
    unaccented.retain(|c| !matches!(c, '\u{300}'..='\u{36f}'));
    let words = unaccented.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_lowercase()
}

/// What URLs and model APIs take as it is.
fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn variable(field: Field<'_>, scope: &Scope<'_>) -> Option<Variable> {
    field.object(|variable| {
        let rule = "ASCII letters, digits and \"_\", with no digit first";
        let name = variable.need("name").and_then(|name| name.parsed(rule, |name| is_identifier(name).then_some(name)));
        variable.text("description");
        let internal = variable.flag("internal");
        let write_only = variable.flag("writeOnly") || name.is_some_and(|name| scope.write_only.contains(name));
        let schema_field = variable.need("schema");
        let default = match (variable.get("default"), schema_field.and_then(|schema| schema.peek("default"))) {
            (Some(beside), Some(inside)) if beside.json(&[]) != inside.json(&[]) => {
                beside.fail(format!("the schema has another default, on line {}; keep one", inside.line))
            }
            (beside, inside) => beside.or(inside),
        };
        let schema = schema::read(schema_field?)?;
        let default = default.and_then(|default| {
            let json = default.json(&[]);
            match schema.check(&json) {
                _ if write_only && json != "\"\"" => {
                    default.fail("a credential is never written into an app file; remove the default")
                }
                Ok(()) => serde_json::from_str(&json).ok(),
                Err(mismatch) => default.fail(format!("the default does not fit the schema: {mismatch}")),
            }
        });
        Some(Variable { name: name?.to_owned(), schema, default, internal, write_only })
    })
}
