//! Tests that write the manual's two reference pages, and hold its command lines to the parser.

mod command_lines;
mod commands;
mod fields;
mod pages;

use std::fs;

const REWRITE: &str = "REWRITE_MANUAL=1 cargo test --bin nuncio manual";

fn assert_is_current(path: &str, source: &str, body: &str) {
    let (file, text) = (pages::root().join(path), format!("<!-- From {source}, by `{REWRITE}`. -->\n\n{body}"));
    if std::env::var_os("REWRITE_MANUAL").is_some() {
        fs::write(&file, &text).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == text, "{path} is generated, and differs from {source}; run {REWRITE}");
}

/// Plain text as a table's cell, with the words that Markdown would misread, or that are typed, as code.
fn cell(text: &str) -> String {
    let is_code = |word: &str| {
        let is_camel_case = word.starts_with(char::is_lowercase) && word.contains(char::is_uppercase);
        word.starts_with("--")
            || word.contains(['_', '$', '*', '<', '#', '/'])
            || is_camel_case && !["gRPC", "vLLM"].contains(&word)
    };
    let word = |word: &str| {
        let bare = word.trim_end_matches(['.', ',', ';', ':']);
        if is_code(bare) && !bare.contains('`') { format!("`{bare}`{}", &word[bare.len()..]) } else { word.into() }
    };
    Vec::from_iter(text.trim_end_matches('.').split(' ').map(word)).join(" ").replace('|', "\\|")
}

#[test]
fn the_command_reference_is_current() {
    assert_is_current("docs/commands.md", "the command's help", &commands::page(crate::parser()));
}

#[test]
fn the_field_reference_is_current() {
    let schema = serde_json::from_str(crate::init::SCHEMA).unwrap();
    assert_is_current("docs/app-fields.md", "crates/nuncio/src/app.schema.json", &fields::page(&schema));
}
