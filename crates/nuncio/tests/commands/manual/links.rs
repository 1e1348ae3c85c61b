use pulldown_cmark::{Event, Tag, TagEnd};

use super::pages::{self, Page, root};
use super::{assert_none, page};

/// The anchors of its headings, as GitHub makes them.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for (_, event) in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let anchor = words.to_lowercase().replace(' ', "-");
                anchors.push(anchor.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
            }
            _ => {}
        }
    }
    anchors
}

fn broken(page: &Page, all: &[Page]) -> Vec<String> {
    let leads_somewhere = |link: &str| {
        let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = root().join(&page.path);
        let target = if path.is_empty() { target } else { target.with_file_name(path) };
        let Ok(target) = target.canonicalize() else { return false };
        let is_target = |other: &&Page| root().join(&other.path).canonicalize().is_ok_and(|other| other == target);
        anchor.is_empty()
            || all.iter().find(is_target).is_some_and(|other| anchors(other).iter().any(|one| one == anchor))
    };
    let problem = |(place, event)| match event {
        Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) => {
            (!link.contains(':') && !leads_somewhere(&link)).then(|| format!("{place}: {link} leads nowhere"))
        }
        _ => None,
    };
    page.events().filter_map(problem).collect()
}

#[test]
fn every_relative_link_leads_to_its_file_and_heading() {
    let all = pages::all();
    assert_none(all.iter().flat_map(|page| broken(page, &all)));
    let sample = page("[a](commands.md#card-get) [b](commands.md#none) ![c](none.png) [d](../LICENSE)");
    assert_eq!(broken(&sample, &all).len(), 2);
}
