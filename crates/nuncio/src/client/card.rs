//! `nuncio card get` (section 10.1).

use clap::Args;
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{AgentCard, AgentInterface};
use serde_json::{Value, json};

use super::connection::spoken_version;
use super::credentials::describe;
use super::printer::Printer;
use super::trouble::{Code, Trouble};
use super::{Action, Session, warn};

#[derive(Args)]
pub(crate) struct Get {
    /// Fail if a field that A2A requires is missing from the card, or has another type
    #[arg(long)]
    validate: bool,
    /// Get the fuller card that the agent shows to authenticated callers
    #[arg(long)]
    extended: bool,
    /// Print the card to paste into CX Agent Studio
    #[arg(long)]
    cx: bool,
    /// Print the card's JSON with the fields that it was served with, in whichever version
    #[arg(long, conflicts_with_all = ["cx", "extended"])]
    raw: bool,
}

impl Action for Get {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let reach = session.reach().await?;
        let found = reach.find().await?;
        let (card, json, signature) = if self.extended {
            let card = reach.client_for(&found).await?.extended_card().await?;
            (card.clone(), json!(card), None)
        } else {
            let json = found.original.as_ref().map_or_else(|| json!(*found.card), |(_, json)| json.clone());
            (AgentCard::clone(&found.card), json, reach.signature(&found).ok())
        };
        let flaws = flaws(&json);
        if self.validate && !flaws.is_empty() {
            return Err(Trouble::new(Code::CardInvalid, format!("the card lacks {}", flaws.join(", "))));
        }
        if self.cx {
            return session.out.json(&for_cx(&card));
        }
        if self.raw {
            return session.out.json(&json);
        }
        session.out.result(&card, |out| {
            print(out, &card)?;
            signature.iter().try_for_each(|signature| out.field("Signature", signature))
        })
    }
}

pub(crate) fn describe_interface(interface: &AgentInterface) -> String {
    let AgentInterface { url, protocol_binding, protocol_version, .. } = interface;
    let version = if protocol_version.is_empty() { "(no version)" } else { protocol_version };
    let tenant = interface.tenant.as_ref().map(|tenant| format!(", tenant {tenant}")).unwrap_or_default();
    format!("{protocol_binding} {version} at {url}{tenant}")
}

fn print(out: &mut Printer, card: &AgentCard) -> Result<(), Trouble> {
    let yes_or_no = |offered| if offered { "yes" } else { "no" };
    out.field("Name", &card.name)?;
    out.field("Description", &card.description)?;
    out.field("Version", &card.version)?;
    card.provider.iter().try_for_each(|provider| out.field("Provider", &provider.organization))?;
    card.documentation_url.iter().try_for_each(|url| out.field("Documentation", url))?;
    card.supported_interfaces.iter().try_for_each(|one| out.field("Interface", describe_interface(one)))?;
    out.field("Streaming", yes_or_no(card.capabilities.streaming))?;
    out.field("Push notifications", yes_or_no(card.capabilities.push_notifications))?;
    out.field("Extended card", yes_or_no(card.capabilities.extended_agent_card))?;
    for extension in &card.capabilities.extensions {
        out.field("Extension", format!("{}{}", extension.uri, if extension.required { " (required)" } else { "" }))?;
    }
    for (name, scheme) in &card.security_schemes {
        out.field("Security", format!("{name}: {}", describe(&scheme.credential)))?;
    }
    out.field("Input modes", card.default_input_modes.join(", "))?;
    out.field("Output modes", card.default_output_modes.join(", "))?;
    for skill in &card.skills {
        out.field("Skill", format!("{} ({}): {}", skill.name, skill.id, skill.description))?;
        if out.is_verbose {
            out.field("Tags", skill.tags.join(", "))?;
            skill.examples.iter().try_for_each(|example| out.field("Example", example))?;
        }
    }
    Ok(())
}

/// The fields that A2A requires of a card and that this one lacks, or has with another type.
pub(crate) fn flaws(card: &Value) -> Vec<String> {
    type Rule = (&'static str, &'static [&'static str], fn(&Value) -> bool);
    fn lacking(value: &Value, path: &str, rules: &[Rule]) -> Vec<String> {
        let broken = |(kind, keys, fits): &Rule| {
            let unfit = keys.iter().filter(|key| !fits(&value[**key]));
            unfit.map(|key| format!("{path}{key} ({kind})")).collect::<Vec<_>>()
        };
        rules.iter().flat_map(broken).collect()
    }
    let text = |keys| -> Rule { ("text", keys, Value::is_string) };
    let list = |keys| -> Rule { ("a list", keys, Value::is_array) };
    let has_interface = |list: &Value| list.as_array().is_some_and(|list| !list.is_empty());
    let address: Rule = match card.get("url") {
        Some(_) => text(&["url"]),
        None => ("a list that is not empty", &["supportedInterfaces"], has_interface),
    };
    let rules = [
        text(&["name", "description", "version"]),
        address,
        ("an object", &["capabilities"], Value::is_object),
        list(&["defaultInputModes", "defaultOutputModes", "skills"]),
    ];
    let mut flaws = lacking(card, "", &rules);
    for (key, rules) in [
        ("supportedInterfaces", &[text(&["url", "protocolBinding", "protocolVersion"])][..]),
        ("skills", &[text(&["id", "name", "description"]), list(&["tags"])]),
    ] {
        for (position, item) in card[key].as_array().into_iter().flatten().enumerate() {
            flaws.extend(lacking(item, &format!("{key}[{position}]."), rules));
        }
    }
    flaws
}

/// CX Agent Studio knows only some of a card's fields, wants each of them filled, and calls the first interface.
fn for_cx(card: &AgentCard) -> Value {
    let rank = |one: &&AgentInterface| {
        (one.protocol_binding != Dialect::Rest1.binding(), spoken_version(&one.protocol_version) != Some("1.0"))
    };
    let mut best = card.supported_interfaces.iter().min_by_key(rank).cloned();
    if let Some(interface) = &mut best {
        interface.protocol_version = spoken_version(&interface.protocol_version).unwrap_or("0.3").into();
        if rank(&&*interface) != (false, false) {
            warn("CX Agent Studio is known to work only with A2A 1.0 on HTTP+JSON; `nuncio serve --proxy` adds that");
        }
        if !interface.url.starts_with("https://") {
            warn(format_args!("CX Agent Studio needs a public https address, and the card has {:?}", interface.url));
        }
    }
    let filled = |texts: &[&str]| texts.iter().find(|text| !text.trim().is_empty()).map(ToString::to_string);
    let name = filled(&[&card.name, "agent"]).unwrap_or_default();
    let description = filled(&[&card.description, &name]);
    let mut skills: Vec<_> = (card.skills.iter())
        .map(|skill| {
            let mut json = json!({
                "id": skill.id,
                "name": skill.name,
                "description": filled(&[&skill.description, &skill.name]),
                "tags": if skill.tags.is_empty() { std::slice::from_ref(&skill.id) } else { &skill.tags },
            });
            let lists = [
                ("examples", &skill.examples),
                ("inputModes", &skill.input_modes),
                ("outputModes", &skill.output_modes),
            ];
            lists.iter().filter(|(_, list)| !list.is_empty()).for_each(|(key, list)| json[key] = json!(list));
            json
        })
        .collect();
    if skills.is_empty() {
        skills.push(json!({"id": "default", "name": name, "description": description, "tags": ["default"]}));
    }
    json!({
        "name": name,
        "description": description,
        "version": filled(&[&card.version, "1.0.0"]),
        "supportedInterfaces": best.as_slice(),
        "skills": skills,
    })
}
