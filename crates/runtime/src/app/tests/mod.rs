mod exports;
mod files;
mod hooks;
mod kinds;
mod problems;
mod schemas;

use std::path::Path;

use serde_json::json;

use super::*;
use crate::model::ThinkingLevel;

const CONCIERGE: &str = include_str!("concierge.yaml");
const STUDIO: &str = include_str!("studio.json");

fn load_with(text: &str, model: Option<&str>, without: &[&str]) -> Result<Loaded, Problems> {
    let overrides =
        Overrides { model: model.map(Into::into), without: without.iter().map(|&name| name.into()).collect() };
    load_text(text, Path::new("apps/a.yaml"), &overrides)
}

fn loaded(text: &str) -> Loaded {
    load_with(text, None, &[]).unwrap_or_else(|problems| panic!("{problems}"))
}

fn remote(app: &App, position: usize) -> &RemoteAgentTool {
    let ToolKind::RemoteAgent(remote) = &app.tools[position].kind else { panic!("not a remote agent") };
    remote
}

#[test]
fn agents_are_resolved_and_inherit() {
    let Loaded { app, notes, .. } = loaded(CONCIERGE);
    assert_eq!((app.name.as_str(), app.root_agent, notes), ("travel-concierge", AgentId(1), vec![]));
    let (billing, concierge) = (&app.agents[0], &app[app.root_agent]);
    assert_eq!((&concierge.children[..], billing.parent), (&[AgentId(0)][..], Some(AgentId(1))));
    assert_eq!(concierge.tools, [0, 1, 2, 3].map(ToolId));
    assert!(concierge.can_end_session && !billing.can_end_session);
    assert_eq!((billing.max_steps, concierge.max_steps, billing.prompt_budget), (3, 10, 8000));
    assert_eq!((billing.model.temperature, billing.model.thinking_level), (Some(0.7), Some(ThinkingLevel::Low)));
    assert_eq!(billing.model.api_key, Some(Secret::File("apps/model.key".into())));
    assert_eq!(
        concierge.instruction.render(|_| Some("\"metric\"")).unwrap(),
        "Be polite.\n\nFor weather use weather_agent, in metric units.\nFor bills go to Billing desk once {verified}.\n"
    );
    assert_eq!(concierge.instruction.watched().collect::<Vec<_>>(), ["verified"]);
}

#[test]
fn id_is_made_of_the_display_name() {
    assert_eq!(loaded(&CONCIERGE.replace("Travel Concierge", "Café & Crème (v2)")).app.name, "cafe-creme-v2");
}

#[test]
fn variables_keep_their_defaults_exactly() {
    let variables = loaded(CONCIERGE).app.variables;
    let defaults: Vec<_> = variables.iter().map(|variable| serde_json::to_string(&variable.default).unwrap()).collect();
    assert_eq!(defaults, ["\"metric\"", "123456789012345678901234567890", "null"]);
    assert_eq!(variables.iter().map(|variable| variable.internal).collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn tools_are_resolved() {
    let app = loaded(CONCIERGE).app;
    let (weather, hotels) = (remote(&app, 0), remote(&app, 1));
    assert_eq!([app.tools[0].timeout, app.tools[1].timeout], [1500, 300_000].map(Duration::from_millis));
    assert!(weather.stateful && weather.long_running.is_none() && !weather.idempotent);
    assert!(!hotels.stateful && hotels.long_running == Some(true) && hotels.idempotent);
    assert_eq!((weather.questions, hotels.questions), (Answerer::Model, Answerer::User));
    assert_eq!(weather.input_variables, [Mapping { theirs: "their_units".into(), ours: VariableId(0) }]);
    assert_eq!(weather.output_variables, [Mapping { theirs: "their_account".into(), ours: VariableId(1) }]);
    let sources: Vec<_> = weather.access.headers.iter().map(|(_, source)| source.clone()).collect();
    let (team, key) = (HeaderSource::Fixed("travel".parse().unwrap()), HeaderSource::Secret(Secret::Env("KEY".into())));
    assert_eq!(sources, [HeaderSource::SessionId, HeaderSource::Variable(VariableId(0)), team, key]);
    let CardSource::Inline(card) = &hotels.card else { panic!("not inline") };
    assert_eq!((card.version.as_str(), card.skills[0].tags[1].as_str()), ("1.10", "2027"));
    assert!(matches!(app.tools[2].kind, ToolKind::Agent(AgentId(0))));
    let ToolKind::ClientFunction(locate) = &app.tools[3].kind else { panic!("not a client function") };
    assert_eq!(locate.parameters.to_json_schema()["properties"], json!({"precise": {"type": "boolean"}}));
}

#[test]
fn resources_copied_from_cx_agent_studio_load() {
    let Loaded { app, notes, .. } = loaded(STUDIO);
    assert_eq!((app.name.as_str(), app.display_name.as_str()), ("shop-1", "Shop 🛒"));
    let agent = &app[app.root_agent];
    assert_eq!((&agent.tools[..], agent.can_end_session), (&[ToolId(0)][..], true));
    assert_eq!(agent.instruction.render(|_| None).unwrap(), "Use weather or https://example.com.");
    assert!(matches!(&notes[..], [note] if note.line == Some(34) && note.message.contains("longRunning")), "{notes:?}");
}

#[test]
fn address_and_key_never_pass_to_another_provider() {
    let settings = |flag, inner: &str| {
        let outer = "{model: openai/a, baseUrl: 'http://one.test', apiKey: env:KEY}";
        let text = format!("name: a\nmodelSettings: {outer}\nagents: [{{displayName: a, modelSettings: {inner}}}]");
        let settings = load_with(&text, flag, &[]).unwrap().app.agents.remove(0).model;
        let host = settings.base_url.as_ref().and_then(Url::host_str);
        format!("{} {} {}", settings.model, host.unwrap_or("-"), settings.api_key.is_some())
    };
    assert_eq!(settings(None, "{model: llama}"), "openai/llama one.test true");
    assert_eq!(settings(None, "{model: anthropic/b}"), "anthropic/b - false");
    assert_eq!(settings(None, "{baseUrl: 'http://two.test'}"), "openai/a two.test false");
    assert_eq!(settings(Some("openai/c"), "{model: openai/b}"), "openai/c one.test true");
    assert_eq!(settings(Some("gemini/c"), "{}"), "gemini/c - false");
}

#[test]
fn model_flag_stands_in_for_a_missing_or_unknown_model() {
    for settings in ["", "modelSettings: {model: composite-v1}"] {
        let text = format!("name: a\nagents: [{{displayName: a}}]\n{settings}");
        assert_eq!(load_with(&text, Some("router"), &[]).unwrap().app.agents[0].model.model.to_string(), "router");
        assert!(load_with(&text, Some("gpt"), &[]).unwrap_err().to_string().contains("--model: unknown model \"gpt\""));
    }
}

#[test]
fn without_leaves_a_tool_out_unread() {
    let text = CONCIERGE.replace("url: https://weather.example", "apiAuthentication: {}");
    let Loaded { app, notes, left_out, .. } =
        load_with(&text, None, &["weather_agent", "end_session", "other"]).unwrap();
    assert_eq!(left_out, ["weather_agent", "end_session"]);
    let agent = &app[app.root_agent];
    assert_eq!(
        agent.tools.iter().map(|&tool| &app[tool].name).collect::<Vec<_>>(),
        ["hotels", "ask_billing", "locate"]
    );
    assert!(!agent.can_end_session);
    assert!(matches!(&notes[..], [note] if note.line == Some(22) && note.message.contains("cannot call")), "{notes:?}");
}

#[test]
fn undeclared_variable_in_an_instruction_is_a_note() {
    let notes = loaded(&CONCIERGE.replace("{{units}}", "{{unit}} {{current_date}}")).notes;
    let expected = "apps/a.yaml:22: {{unit}} reaches the model as it is written: unknown variable \"unit\"; did you mean \"units\"?";
    assert_eq!(Problems::from(notes).to_string(), expected);
}

#[test]
fn an_empty_time_zone_is_unset() {
    let app = "{name: a, modelSettings: {model: router}, timeZoneSettings: {timeZone: ''}, agents: [{displayName: a}]}";
    assert_eq!(loaded(app).notes, []);
}
