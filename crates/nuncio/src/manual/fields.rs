//! The page of an app file's fields.

use serde_json::Value;

use super::cell;

const HEAD: &str = "\
# Fields of an app

Every field that an [app file](app-file.md) acts on. Those marked + are Nuncio's own, as is all that they hold; the
rest are CX Agent Studio's. A flag is `false` unless it says otherwise.
";

pub(super) fn page(schema: &Value) -> String {
    let definitions = schema["definitions"].as_object().unwrap();
    let (objects, values): (Vec<_>, Vec<_>) = definitions.iter().partition(|(_, one)| one.get("properties").is_some());
    let mut page = format!("{HEAD}{}", section("app", schema, schema));
    page.extend(objects.into_iter().map(|(name, object)| section(name, object, schema)));
    page += "\n## Values\n\n| Type | Is |\n|---|---|\n";
    for (name, value) in values.into_iter().filter(|(_, value)| value["doNotSuggest"] != true) {
        page += &format!("| {name} | {} |\n", description(name, value));
    }
    page
}

fn section(name: &str, object: &Value, root: &Value) -> String {
    let kinds = list(&object["oneOf"]).map(|kind| format!("`{}`", kind["required"][0].as_str().unwrap()));
    let kinds = Vec::from_iter(kinds).join(", ");
    let lead = [
        object.get("description").map(|_| description(name, object) + "."),
        (!kinds.is_empty()).then(|| format!("It needs exactly one of {kinds}.")),
        object["x-page"].as_str().map(|page| format!("See [{}]({page}).", page.split('#').next().unwrap())),
    ];
    let lead = Vec::from_iter(lead.into_iter().flatten()).join(" ");
    let mut section = format!("\n## {name}\n\n{lead}{}", if lead.is_empty() { "" } else { "\n\n" });
    section += "| Field | Type | Meaning |\n|---|---|---|\n";
    for (key, field) in object["properties"].as_object().unwrap() {
        if field["$ref"] == "#/definitions/ignored" {
            continue;
        }
        let own = if field["x-own"] == true { " +" } else { "" };
        let need = match field.get("default") {
            Some(default) => format!(". By default {}", code(default)),
            None if list(&object["required"]).any(|required| required == key) => ". **Required**".into(),
            None => String::new(),
        };
        section += &format!("| `{key}`{own} | {} | {}{need} |\n", kind(field, root), description(key, field));
    }
    section
}

fn description(name: &str, schema: &Value) -> String {
    cell(schema["description"].as_str().unwrap_or_else(|| panic!("{name} has no description")))
}

fn kind(field: &Value, root: &Value) -> String {
    let either = |kinds: Vec<String>| kinds.join(" or ");
    if let Some(reference) = field["$ref"].as_str() {
        let name = reference.rsplit('/').next().unwrap();
        let is_object = root.pointer(&reference[1..]).unwrap().get("properties").is_some();
        return format!("[{name}](#{})", if is_object { name.to_lowercase() } else { "values".into() });
    }
    // Where several types are allowed, the others are read as the first.
    match field["type"].as_str().or(field["type"][0].as_str()) {
        _ if field["enum"].is_array() => {
            let is_spelling = |choice: &&Value| {
                let text = choice.as_str().unwrap();
                text.ends_with("_UNSPECIFIED")
                    || text != text.to_uppercase() && list(&field["enum"]).any(|other| *other == text.to_uppercase())
            };
            Vec::from_iter(list(&field["enum"]).filter(|choice| !is_spelling(choice)).map(code)).join(", ")
        }
        _ if field["anyOf"].is_array() => either(list(&field["anyOf"]).map(|one| kind(one, root)).collect()),
        Some("array") => format!("list of {}", kind(&field["items"], root)),
        Some("object") if field["additionalProperties"].is_object() => {
            format!("map of {}", kind(&field["additionalProperties"], root))
        }
        Some("string") => "text".into(),
        Some("boolean") => "flag".into(),
        other => other.unwrap_or("any").into(),
    }
}

fn code(value: &Value) -> String {
    format!("`{}`", value.to_string().trim_matches('"'))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
