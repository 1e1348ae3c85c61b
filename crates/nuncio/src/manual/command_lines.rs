//! Every `nuncio ...` that the manual shows goes through the parser.

use std::sync::LazyLock;

use clap::error::ErrorKind;
use pulldown_cmark::Event;
use regex::Regex;

use super::pages::{self, Page};

/// The word where a shell would run it, and the rest of its line.
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(?:^ *|\$ |[$<]\(|\| |&& )(?:\w+=\S* +)*(nuncio .*)").unwrap());

fn refusals(script: &str) -> Vec<clap::Error> {
    let script = script.replace("\\\n", " ");
    let refusal = |line: &str| {
        let words = shell_words::split(line).unwrap_or_else(|error| panic!("{line}: {error}"));
        let words =
            words.iter().take_while(|word| !word.trim_start_matches('2').starts_with(['|', '&', '>', '<', ';']));
        crate::parser().try_get_matches_from(words.map(|word| word.trim_end_matches(')'))).err()
    };
    COMMAND.captures_iter(&script).filter_map(|found| refusal(&found[1])).filter(clap::Error::use_stderr).collect()
}

fn problems(page: &Page) -> Vec<String> {
    let mut found = Vec::new();
    for block in page.blocks().iter().filter(|block| ["sh", "console", ""].contains(&block.language())) {
        found.extend(refusals(&block.text).iter().map(|error| format!("{}: {error}", block.place)));
    }
    for (place, event) in page.events() {
        // In a sentence a command may lack its arguments, or have names for them.
        let is_wrong =
            |error: &_| matches!(clap::Error::kind(error), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand);
        if let Event::Code(code) = event {
            found.extend(refusals(&code).into_iter().filter(is_wrong).map(|error| format!("{place}: {error}")));
        }
    }
    found
}

#[test]
fn the_parser_takes_every_command_line() {
    // The reference's lines are the parser's own summaries.
    let pages = pages::all().into_iter().filter(|page| !page.path.ends_with("docs/commands.md"));
    let found = Vec::from_iter(pages.flat_map(|page| problems(&page)));
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_wrong_command_line_is_found() {
    let text = "`nuncio check` and `nuncio chek`\n```sh\nA=1 nuncio serve a \\\n --port x\nid=$(nuncio send --asink | jq)\n\
        docker build -t nuncio .\nnuncio init a # fine\n```";
    let found = problems(&Page { path: "a.md".into(), text: text.into() });
    assert_eq!(Vec::from_iter(found.iter().map(|problem| &problem[..6])), ["a.md:2", "a.md:2", "a.md:1"], "{found:?}");
}
