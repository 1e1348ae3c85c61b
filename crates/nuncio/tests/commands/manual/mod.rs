//! The manual's links and examples. CONTRIBUTING.md says how an example is written.

mod apps;
mod links;
#[path = "../../../src/manual/pages.rs"]
mod pages;
mod sessions;

use self::pages::Page;

fn page(text: &str) -> Page {
    Page { path: "docs/sample.md".into(), text: text.into() }
}

#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}
