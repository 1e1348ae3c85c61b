//! The layout of an export: a file for each resource, put together into the tree that a single file would have.

use std::collections::{HashMap, HashSet};

use super::Problem;
use super::field::{Field, PLACEHOLDER};
use super::files::Item;
use super::problem::Report;
use super::tree::{self, Entry, Node, Style, Value};

pub(super) const ENDINGS: [&str; 3] = ["yaml", "yml", "json"];

const ENVIRONMENT: &str = "environment.json";
const PASSED_OVER: [&str; 3] = ["example", "evaluation", "pythonEnvFiles"];

/// Whether the app whose own file is `root` keeps its agents in folders.
pub(super) fn is_export(root: &Node, report: &Report) -> bool {
    let has_agents = || report.files.list("").is_ok_and(|items| items.iter().any(|item| item.is_named("agents")));
    let declares_none = Field::root(root, report).peek("agents").is_none_or(|agents| {
        matches!(&agents.node().value, Value::List(items) if items.iter().all(|one| matches!(one.value, Value::Scalar(..))))
    });
    matches!(root.value, Value::Map(_)) && declares_none && has_agents()
}

/// The app with its agents, tools and toolsets, and the guardrails that it and its agents can name.
///
/// `None` if a file cannot be read: what it declares would then be missed everywhere else.
pub(super) fn assemble(mut app: Node, without: &[String], report: &Report) -> Option<(Node, Vec<Node>)> {
    let top = list("", report)?;
    for item in top.iter().filter(|item| item.is_folder && PASSED_OVER.iter().any(|one| item.name.starts_with(one))) {
        report.remark(Problem::about(&report.files.shown(&item.name), "passed over: it is for CX Agent Studio alone"));
    }
    let has = |name: &str| top.iter().any(|item| item.is_named(name));
    let [agents, tools, toolsets, guardrails] = ["agents", "tools", "toolsets", "guardrails"]
        .map(|kind| if has(kind) { resources(kind, without, report) } else { Some(Vec::new()) });
    let environment = if has(ENVIRONMENT) { Some(parse(ENVIRONMENT, report)?) } else { None };
    let mut kinds = [("agents", agents?), ("tools", tools?), ("toolsets", toolsets?), ("guardrails", guardrails?)];
    if let Some(environment) = &environment {
        Field::root(environment, report).called(ENVIRONMENT).object(|sections| {
            for (kind, resources) in &mut kinds {
                sections.get(kind).into_iter().for_each(|section| fill_each(resources, section));
            }
            sections.get("app").map(|section| fill(&mut app, section))
        });
    }
    name_file(&mut app, "globalInstruction", "global_instruction.txt", report);
    let [lists @ .., (_, guardrails)] = kinds;
    for (kind, filed) in lists {
        let listed = Field::root(&app, report).peek(kind).map(Field::items).unwrap_or_default();
        let (named, declared): (Vec<_>, Vec<_>) = listed.into_iter().partition(|item| item.peek_text().is_some());
        if let Some(first) = named.first() {
            first.note(format!("passed over: names in the app's {kind} do nothing, since the folder declares them"));
        }
        let all = declared.into_iter().map(Field::node).cloned().chain(filed).collect();
        set(&mut app, kind, Value::List(all));
    }
    Some((app, guardrails))
}

fn list(folder: &str, report: &Report) -> Option<Vec<Item>> {
    report.files.list(folder).map_err(|problem| report.add(problem)).ok()
}

fn parse(path: &str, report: &Report) -> Option<Node> {
    let text = report.files.read(path).map_err(|problem| report.add(problem)).ok()?;
    tree::parse(&text, &report.files.shown(path), report)
}

/// A file's name without its ending, if that is one of [`ENDINGS`].
fn stem(item: &Item) -> Option<&str> {
    let (stem, ending) = item.name.rsplit_once('.').filter(|_| !item.is_folder)?;
    ENDINGS.contains(&&*ending.to_ascii_lowercase()).then_some(stem)
}

fn resources(kind: &str, without: &[String], report: &Report) -> Option<Vec<Node>> {
    let (mut nodes, mut is_whole) = (Vec::new(), true);
    for item in list(kind, report)?.into_iter().filter(|item| item.is_folder || stem(item).is_some()) {
        let path = format!("{kind}/{}", item.name);
        let file = if item.is_folder { own_file(&path, &item.name, report) } else { Ok(Some(path.clone())) };
        match file.map(|file| file.map(|file| parse(&file, report))) {
            Ok(Some(Some(mut node))) => {
                if kind == "agents" {
                    name_file(&mut node, "instruction", &format!("{path}/instruction.txt"), report);
                }
                nodes.push(node);
            }
            Ok(Some(None)) => is_whole = false,
            Ok(None) => nodes.extend(bare_folder(path, &item.name, without, report)),
            Err(problem) => {
                report.add(problem);
                is_whole = false;
            }
        }
    }
    is_whole.then_some(nodes)
}

/// A folder without its own file declares nothing. It is still a name that `--without` can take.
fn bare_folder(path: String, name: &str, without: &[String], report: &Report) -> Option<Node> {
    let shown = report.files.shown(&path);
    let Some(given) = without.iter().find(|given| given.replace(' ', "_") == name) else {
        report.remark(Problem::about(&shown, format!("passed over: it holds no {name}.json or {name}.yaml")));
        report.bare_folders.borrow_mut().insert(path);
        return None;
    };
    let mut node = Node::new(shown.into(), 1, Value::Map([].into()));
    set(&mut node, "displayName", Value::Scalar(given.as_str().into(), Style::Quoted));
    Some(node)
}

/// The file that is named after its folder, or else the only one that could be a resource.
fn own_file(folder: &str, name: &str, report: &Report) -> Result<Option<String>, Problem> {
    let mut items = report.files.list(folder)?;
    let is_namesake = |item: &Item| ENDINGS.iter().any(|ending| item.is_named(&format!("{name}.{ending}")));
    items.retain(|item| stem(item).is_some());
    if items.iter().any(is_namesake) {
        items.retain(is_namesake);
    }
    match &items[..] {
        [] => Ok(None),
        [only] => Ok(Some(format!("{folder}/{}", only.name))),
        [first, second, ..] => {
            let message = format!("this folder holds {} and {}; keep one", first.name, second.name);
            Err(Problem::about(&report.files.shown(folder), message))
        }
    }
}

/// Makes `key` name the file that stands where an export puts it, unless `key` is set.
fn name_file(owner: &mut Node, key: &str, path: &str, report: &Report) {
    if Field::root(owner, report).peek(key).is_none() && report.files.is_file(path) {
        set(owner, key, Value::Scalar(path.into(), Style::Quoted));
    }
}

fn set(map: &mut Node, key: &str, value: Value) {
    let Value::Map(entries) = &map.value else { return };
    let entry = Entry { key: key.into(), line: map.line, node: Node::new(map.file.clone(), map.line, value) };
    map.value = Value::Map(entries.iter().filter(|other| &*other.key != key).cloned().chain([entry]).collect());
}

/// `section` is the part of the environment file that is about `resources`.
fn fill_each(resources: &mut [Node], section: Field<'_>) {
    let mut unused: HashSet<_> = section.members().into_iter().map(|member| member.name).collect();
    for resource in resources {
        let own = Field::root(resource, section.report);
        let written = ["displayName", "name"].into_iter().filter_map(|key| own.peek(key)?.peek_text());
        let Some(values) =
            written.chain(own.file.file_stem().and_then(|stem| stem.to_str())).find_map(|name| section.peek(name))
        else {
            continue;
        };
        unused.remove(values.name);
        fill(resource, values);
    }
    for stray in section.peek_all().filter(|member| unused.contains(member.name)) {
        stray.note(format!("passed over: none of the app's {} is named {:?}", section.name, stray.name));
    }
}

/// Puts `values` in the place of `node`'s placeholders, and of the members that it lacks.
fn fill(node: &mut Node, values: Field<'_>) {
    match (&node.value, &values.node().value) {
        (_, Value::Null) => {}
        (Value::Null, _) => *node = values.node().clone(),
        (Value::Scalar(text, _), _) if text.trim() == PLACEHOLDER => *node = values.node().clone(),
        (Value::Scalar(own, _), Value::Scalar(given, _)) if own == given => {}
        (Value::List(items), Value::List(_)) => {
            let (mut items, given) = (items.to_vec(), values.items());
            items.iter_mut().zip(&given).for_each(|(item, values)| fill(item, *values));
            items.extend(given.into_iter().skip(items.len()).map(Field::node).cloned());
            node.value = Value::List(items.into());
        }
        (Value::Map(entries), Value::Map(given)) => {
            let mut unused: HashMap<_, _> = values.peek_all().map(|one| (one.name, one)).collect();
            let mut entries = entries.to_vec();
            for entry in &mut entries {
                let Some(values) = unused.remove(&*entry.key) else { continue };
                fill(&mut entry.node, values);
                if entry.node.file == *values.file {
                    entry.line = values.line;
                }
            }
            entries.extend(given.iter().filter(|entry| unused.contains_key(&*entry.key)).cloned());
            node.value = Value::Map(entries.into());
        }
        _ => values.note(format!(
            "passed over: {}:{} has a value here, not {PLACEHOLDER}",
            node.file.display(),
            node.line
        )),
    }
}
