//! Guardrails, and references to them.

use std::collections::HashSet;

use super::model::{self, Layer};
use super::names::{Declared, Names, short};
use super::{BOOKKEEPING, Scope, all, code, hosted, resources};
use crate::app::field::{Field, Object};
use crate::app::problem::nearest;
use crate::app::{
    Callbacks, ContentFilter, Guardrail, GuardrailAction, GuardrailId, GuardrailKind, Matching, Overrides, Policy,
};

const KINDS: &[&str] = &["contentFilter", "llmPolicy", "codeCallback"];
const HOSTED_KINDS: &[&str] = &["modelSafety", "llmPromptSecurity", "supervisor"];

const DEFAULT_MAX_MESSAGES: usize = 10;

/// An app's guardrails. One is declared where it is first wanted, in the `guardrails` of the app or of an agent, or
/// else in a file of its own; any such list can name it.
pub(super) struct Guardrails<'a> {
    fields: Vec<Field<'a>>,
    names: Names<'a>,
    /// Those that `--without` names, and those that check nothing.
    pub(super) idle: Names<'a>,
}

fn names(guardrail: Field<'_>) -> Declared<'_> {
    Declared::by(guardrail.peek("displayName"), [guardrail.peek("name")])
}

impl<'a> Guardrails<'a> {
    /// `owners` are the app and its agents.
    pub(super) fn gather(
        filed: Vec<Field<'a>>,
        owners: impl Iterator<Item = Field<'a>>,
        overrides: &Overrides,
    ) -> Self {
        let listed = owners.flat_map(|owner| resources(owner.peek("guardrails")));
        let (named, written): (Vec<_>, Vec<_>) = listed.partition(|item| item.peek_text().is_some());
        let named: HashSet<_> = named.iter().filter_map(|name| Some(short(name.peek_text()?.trim()))).collect();
        let filed = filed.into_iter().map(|guardrail| (guardrail, true));
        let declared = filed.chain(written.into_iter().map(|guardrail| (guardrail, false)));
        let (mut fields, mut idle) = (Vec::new(), Vec::new());
        for (guardrail, is_filed) in declared {
            // An export omits `enabled` when it is false. Someone who writes a guardrail by hand means it to apply.
            // One with a slip for `enabled` is read, which reports the slip.
            let has_slip =
                guardrail.peek_all().any(|one| one.name != "enabled" && nearest(one.name, ["enabled"]).is_some());
            let is_enabled = guardrail.peek("enabled").map_or(!is_filed || has_slip, |on| on.flag() != Some(false));
            if names(guardrail).is_left_out(overrides) {
                idle.push(guardrail);
            } else if is_filed && !names(guardrail).answers_to(|name| named.contains(name)) {
                guardrail.note("neither the app nor an agent lists this guardrail, so it checks nothing");
                idle.push(guardrail);
            } else if !is_enabled {
                guardrail.note("this guardrail is not enabled, so it checks nothing");
                idle.push(guardrail);
            } else {
                fields.push(guardrail);
            }
        }
        Self {
            names: Names::gather("guardrail", fields.iter().copied().map(names)),
            idle: Names::gather("guardrail", idle.into_iter().map(names)),
            fields,
        }
    }

    /// `inherited`, and then the `guardrails` of the app or an agent.
    pub(super) fn uses(&self, owner: &mut Object<'_>, inherited: &[GuardrailId]) -> Vec<GuardrailId> {
        let mut uses = inherited.to_vec();
        for item in owner.items("guardrails") {
            let name = if item.peek_text().is_some() { Some(item) } else { item.peek("displayName") };
            let is_idle = |name: &str| self.names.find(name).is_none() && self.idle.find(name).is_some();
            let name = name.filter(|name| name.peek_text().is_some_and(|name| !is_idle(name.trim())));
            let id = name.and_then(|name| self.resolve(name)).map(GuardrailId);
            uses.extend(id.filter(|id| !uses.contains(id)));
        }
        uses
    }

    fn resolve(&self, field: Field<'_>) -> Option<usize> {
        let name = field.word()?;
        // A slip in the only reference to a guardrail leaves it idle.
        let unknown = || field.fail(self.names.unknown(name, field, &Vec::from_iter(self.idle.all())));
        self.names.find(name).or_else(unknown)
    }

    pub(super) fn read_all(&self, app: &mut Object<'a>, scope: &Scope<'a>) -> Option<Vec<Guardrail>> {
        let layer = Layer::read(app);
        all(self.fields.iter().map(|field| read(*field, &layer, scope)))
    }
}

fn read<'a>(field: Field<'a>, app_layer: &Layer<'a>, scope: &Scope<'a>) -> Option<Guardrail> {
    if let Some(kind) = HOSTED_KINDS.iter().find_map(|kind| field.peek(kind)) {
        return hosted::refuse(kind, "guardrail", field.peek("displayName"));
    }
    field.object(|guardrail| {
        guardrail.ignore(BOOKKEEPING);
        guardrail.ignore(&["name"]);
        let name = guardrail.need("displayName").and_then(Field::word);
        guardrail.text("description");
        guardrail.flag("enabled");
        let action = match guardrail.get("action").filter(|action| action.json(&[]) != "{}") {
            Some(field) => field.object(|kinds| action(kinds, scope)),
            None => Some(GuardrailAction::Generate(String::new())),
        };
        let kind = guardrail.one_of(KINDS)?.object(|settings| match settings.field.name {
            "contentFilter" => content_filter(settings, field).map(GuardrailKind::ContentFilter),
            "llmPolicy" => policy(settings, app_layer, scope).map(Box::new).map(GuardrailKind::Policy),
            _ => Some(GuardrailKind::Code(callbacks(settings))),
        });
        Some(Guardrail { name: name?.to_owned(), kind: kind?, action: action? })
    })
}

fn action(kinds: &mut Object<'_>, scope: &Scope<'_>) -> Option<GuardrailAction> {
    let response = |field: Field<'_>| {
        field.object(|response| {
            let (text, is_disabled) = (response.need("text"), response.flag("disabled"));
            Some(text.filter(|_| !is_disabled)?.word()?.to_owned())
        })
    };
    kinds.one_of(&["respondImmediately", "generativeAnswer", "transferAgent"])?.object(|settings| {
        match settings.field.name {
            "generativeAnswer" => Some(GuardrailAction::Generate(settings.text("prompt"))),
            "transferAgent" => Some(GuardrailAction::Transfer(scope.needed_agent(settings.need("agent")?)?)),
            _ => match Vec::from_iter(settings.items("responses").into_iter().filter_map(response)) {
                texts if texts.is_empty() => {
                    settings.field.fail("there is nothing to respond with; add responses: [{text}]")
                }
                texts => Some(GuardrailAction::Respond(texts)),
            },
        }
    })
}

fn content_filter(settings: &mut Object<'_>, guardrail: Field<'_>) -> Option<ContentFilter> {
    let mut phrases = |key| settings.items(key);
    let both = phrases("bannedContents");
    let in_input = [both.clone(), phrases("bannedContentsInUserInput")].concat();
    let in_response = [both, phrases("bannedContentsInAgentResponse")].concat();
    let disregard_diacritics = settings.flag("disregardDiacritics");
    let field = settings.need("matchType")?;
    if field.peek_text() == Some("SENSITIVE_WORDS") {
        return hosted::refuse(field.called("matchType SENSITIVE_WORDS"), "guardrail", guardrail.peek("displayName"));
    }
    let matching = field.needed_choice(&[
        ("SIMPLE_STRING_MATCH", Matching::Substring),
        ("WORD_BOUNDARY_STRING_MATCH", Matching::Words),
        ("REGEXP_MATCH", Matching::Pattern),
    ])?;
    let [in_input, in_response] =
        [in_input, in_response].map(|listed| listed.into_iter().filter_map(|one| phrase(one, matching)).collect());
    Some(ContentFilter { in_input, in_response, matching, disregard_diacritics })
}

fn phrase(field: Field<'_>, matching: Matching) -> Option<String> {
    let phrase = field.text().filter(|phrase| !phrase.trim().is_empty())?;
    if matching == Matching::Pattern
        && let Err(regex::Error::Syntax(drawn)) = regex::Regex::new(phrase)
    {
        let cause = drawn.lines().last().unwrap_or_default().trim_start_matches("error: ");
        return field.fail(format!("the pattern cannot be read: {cause}; escape what is meant literally"));
    }
    Some(phrase.to_owned())
}

fn policy<'a>(settings: &mut Object<'a>, app_layer: &Layer<'a>, scope: &Scope<'a>) -> Option<Policy> {
    // Short messages are judged like any other.
    settings.ignore(&["allowShortUtterance"]);
    let prompt = settings.need("prompt").and_then(Field::word);
    let scopes = [
        ("USER_QUERY", (true, false)),
        ("AGENT_RESPONSE", (false, true)),
        ("USER_QUERY_AND_AGENT_RESPONSE", (true, true)),
    ];
    let (checks_input, checks_response) =
        settings.get("policyScope").and_then(|field| field.choice(&scopes)).unwrap_or((true, false));
    let max_messages =
        settings.get("maxConversationMessages").and_then(|count| count.count(0)).filter(|count| *count > 0);
    let (fail_open, layer) = (settings.flag("failOpen"), Layer::read(settings));
    let model = match settings.get("modelSettings").filter(|own| own.json(&[]) != "{}") {
        Some(own) => Some(model::resolve([app_layer, &layer].into_iter(), scope.overrides.model.as_deref(), own)?),
        None => None,
    };
    let max_messages = max_messages.unwrap_or(DEFAULT_MAX_MESSAGES);
    Some(Policy { prompt: prompt?.to_owned(), checks_input, checks_response, fail_open, max_messages, model })
}

fn callbacks(settings: &mut Object<'_>) -> Callbacks {
    let mut one = |key, function| Vec::from_iter(settings.get(key).and_then(|field| code::callback(field, function)));
    Callbacks {
        before_agent: one("beforeAgentCallback", "before_agent_callback"),
        after_agent: one("afterAgentCallback", "after_agent_callback"),
        before_model: one("beforeModelCallback", "before_model_callback"),
        after_model: one("afterModelCallback", "after_model_callback"),
        ..Callbacks::default()
    }
}
