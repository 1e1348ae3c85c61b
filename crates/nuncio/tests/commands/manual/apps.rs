//! Every app that the manual shows, whole or in part, passes `nuncio check`.

use std::fs;

use futures_util::future::join_all;
use serde_json::Value;
use tempfile::tempdir;

use super::pages::{self, Block, Page};
use super::{assert_none, page};
use crate::{nuncio, run};

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(more)) => into.extend(more),
        (into, more) => *into = more,
    }
}

/// A pointer to the outermost mapping that has `key`.
fn holder(value: &Value, key: &str) -> Option<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(members) if members.contains_key(key) => return Some(String::new()),
        Value::Object(members) => members.iter().map(|(name, inner)| (name.replace('/', "~1"), inner)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, inner)| (at.to_string(), inner)).collect(),
        _ => return None,
    };
    let pointers = inner.into_iter().filter_map(|(step, inner)| Some(format!("/{step}{}", holder(inner, key)?)));
    pointers.min_by_key(|pointer| pointer.matches('/').count())
}

async fn check(block: &Block) -> Result<(), String> {
    let mut app: Value = serde_saphyr::from_str(include_str!("surroundings.yaml")).unwrap();
    let certificate = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    let text = block.text.replace("MIIB...", &Value::from(certificate).to_string());
    let example: Value = match block.language() {
        "yaml" => serde_saphyr::from_str(&text).map_err(|error| error.to_string())?,
        "json" => {
            let documents: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
            // Other JSON shows messages.
            match documents.map_err(|error| error.to_string())?.pop().filter(|one| one.get("agents").is_some()) {
                Some(example) => example,
                None => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    let (folder, file) = (tempdir().unwrap(), format!("app.{}", block.language()));
    fs::write(folder.path().join("shop.yaml"), app["toolsets"][0]["openApiToolset"]["openApiSchema"].to_string())
        .unwrap();
    let text = if example.get("agents").is_some() {
        text
    } else {
        let first = example.as_object().and_then(|fields| fields.keys().next()).ok_or("it has no fields")?;
        let place = holder(&app, first).unwrap_or_default();
        merge(app.pointer_mut(&place).unwrap(), example);
        app.to_string()
    };
    fs::write(folder.path().join(&file), text).unwrap();
    let ran = run(nuncio(folder.path(), &["check", &file]).env("PATH", std::env::var_os("PATH").unwrap()), "").await;
    if ran.code == Some(0) { Ok(()) } else { Err(ran.err) }
}

async fn problems(pages: &[Page]) -> Vec<String> {
    let blocks = Vec::from_iter(pages.iter().flat_map(Page::blocks));
    let problem = async |block| check(block).await.err().map(|problem| format!("{}: {problem}", block.place));
    join_all(blocks.iter().map(problem)).await.into_iter().flatten().collect()
}

#[tokio::test]
async fn every_example_of_an_app_loads() {
    assert_none(problems(&pages::all()).await);
}

#[tokio::test]
async fn a_wrong_example_of_an_app_is_found() {
    for (example, cause) in [
        ("yaml\nname: a\nagents: [{displayName: a}]", "no model"),
        ("json\n{\"agents\": [], \"nmae\": \"a\"}", "nmae"),
        ("json\n{\"text\": }", "expected value"),
        ("yaml\nguardrials: []", "guardrials"),
        ("yaml\nchildAgents: [nobody]", "nobody"),
        ("yaml\ntlsConfig: {caCert: []}", "caCert"),
    ] {
        let found = problems(&[page(&format!("```{example}\n```"))]).await;
        assert!(found.len() == 1 && found[0].contains(cause), "{example}: {found:?}");
    }
}

#[tokio::test]
async fn the_apps_among_the_examples_and_deployments_load() {
    let examples = fs::read_dir(pages::root().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let folders = examples.chain(["examples", "deploy/app"].map(|folder| pages::root().join(folder)));
    for folder in folders.filter(|folder| folder.join("app.yaml").exists()) {
        let ran = run(&mut nuncio(&folder, &["check", "app.yaml"]), "").await;
        assert_eq!(ran.code, Some(0), "{}: {ran:?}", folder.display());
    }
}
