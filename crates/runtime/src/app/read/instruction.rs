//! Instructions, with their references checked against the app.

use super::Scope;
use crate::app::field::Field;
use crate::app::{END_SESSION, TRANSFER_TO_AGENT, ToolId};
use crate::instruction::{Instruction, Mark, PREDEFINED};

/// `first`, and then `field`. `offered` is an agent's tools and whether it can end the session; the global instruction
/// has none.
pub(super) fn read(
    first: Instruction,
    field: Option<Field<'_>>,
    offered: Option<(&[ToolId], bool)>,
    scope: &Scope<'_>,
) -> Instruction {
    let Some((field, text)) = field.and_then(content).and_then(|field| Some((field, field.text()?))) else {
        return first;
    };
    first.followed_by(text, |mark, line| {
        let place = field.at_text_line(line);
        let note = |message: &str| {
            place.note(message);
            None
        };
        let unknown = |path: &str| {
            let name = path.split('.').next().filter(|name| !PREDEFINED.contains(name))?;
            scope.variables.find(name).is_none().then(|| scope.variables.unknown(name, place, &PREDEFINED))
        };
        match mark {
            Mark::Watched(path) | Mark::Value(path) | Mark::Variable(path)
                if path.split('.').next().is_some_and(|name| scope.write_only.contains(name)) =>
            {
                place.fail(format!("{path:?} serves as a credential, so no model may see it; remove it"))
            }
            Mark::Tool(name) => tool(name, place, offered, scope),
            Mark::Agent(name) => match scope.agents.find(name) {
                Some(agent) => Some(scope.agents.name(agent)),
                None if scope.left_out_agents.find(name).is_some() => {
                    note(&format!("the instruction names {name:?}, which is left out"))
                }
                None => place.fail_unless_exported(scope.agents.unknown(name, place, &[])),
            },
            Mark::Watched(name) => Some(scope.variables.name(scope.variables.find(name)?)),
            Mark::Value(path) => {
                note(&format!("{{{{{path}}}}} reaches the model as it is written: {}", unknown(path)?))
            }
            Mark::Variable(name) => note(&unknown(name)?),
            Mark::Doubt(message) => note(message),
            Mark::Mistake(message) => place.fail(message),
        }
    })
}

/// The instruction that `field` holds or names. A path whose file is missing must not become the prompt.
fn content(field: Field<'_>) -> Option<Field<'_>> {
    const ENDINGS: [&str; 3] = [".txt", ".md", ".xml"];
    let written = field.text()?.trim();
    let is_word = !written.contains(char::is_whitespace) && !written.contains("://");
    let has_ending = ENDINGS.iter().any(|ending| written.to_ascii_lowercase().ends_with(ending));
    // A sentence in a script without spaces may hold a slash too.
    let has_steps = written.is_ascii() && written.contains(['/', '\\']) && !written.contains('{');
    let first_word = written.split_whitespace().next().unwrap_or_default();
    let starts_in_folder = first_word.contains(['/', '\\']) && !first_word.contains("://");
    let is_line = !written.contains('\n');
    let is_path = is_line
        && (is_word && (has_ending || has_steps)
            || has_ending && starts_in_folder
            || written.contains('.') && field.report.files.is_file(written));
    if !is_path {
        if is_line && has_ending && !written.contains("://") {
            field.note("no file has this name, so these words are the instruction");
        }
        return Some(field);
    }
    let file = field.named_file()?;
    if file.peek_text()?.trim().is_empty() {
        file.note("the file is empty, so it gives the model no instruction");
    }
    Some(file)
}

fn tool<'a>(name: &str, place: Field<'_>, offered: Option<(&[ToolId], bool)>, scope: &'a Scope<'_>) -> Option<&'a str> {
    let declared = scope.tools.find(name);
    let is_offered = match declared {
        Some(tool) => offered.is_none_or(|(tools, _)| tools.contains(&ToolId(tool))),
        None if name == END_SESSION => offered.is_none_or(|(_, can_end_session)| can_end_session),
        None if name == TRANSFER_TO_AGENT => true,
        None if scope.left_out.find(name).is_some() => false,
        None => {
            let unknown = || place.fail_unless_exported(scope.tools.unknown(name, place, &[END_SESSION]));
            return scope.toolsets.function(name, place).unwrap_or_else(unknown);
        }
    };
    if !is_offered {
        place.note(format!(
            "the instruction names {name:?}, which the model cannot call: it is not among the agent's tools"
        ));
    }
    declared.map(|tool| scope.tools.name(tool))
}
