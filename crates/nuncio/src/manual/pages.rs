//! The repository's Markdown. The tests in `tests/commands/manual` use this file too.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub(crate) struct Page {
    /// From the repository's root.
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

pub(crate) struct Block {
    /// The page and the line.
    pub(crate) place: String,
    /// What follows the opening fence: the language, and perhaps a file's name.
    pub(crate) info: String,
    pub(crate) text: String,
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub(crate) fn all() -> Vec<Page> {
    let (mut pages, mut folders) = (Vec::new(), vec![root().to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if name.ends_with(".md") {
                let text = fs::read_to_string(&path).unwrap();
                pages.push(Page { path: path.strip_prefix(root()).unwrap().into(), text });
            } else if entry.file_type().unwrap().is_dir()
                && !name.starts_with('.')
                && !["target", "node_modules", "corpus"].contains(&&*name)
            {
                folders.push(path);
            }
        }
    }
    assert!(pages.iter().any(|page| page.path.ends_with("docs/first-app.md")), "the manual was not found");
    pages
}

impl Page {
    /// Each with its place.
    pub(crate) fn events(&self) -> impl Iterator<Item = (String, Event<'_>)> {
        let ends = Vec::from_iter(self.text.match_indices('\n').map(|(at, _)| at));
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter().map(move |(event, range)| {
            (format!("{}:{}", self.path.display(), 1 + ends.partition_point(|end| *end < range.start)), event)
        })
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        let (mut blocks, mut open) = (Vec::new(), None);
        for (place, event) in self.events() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    open = Some(Block { place, info: info.into_string(), text: String::new() });
                }
                Event::Text(text) => open.iter_mut().for_each(|block| block.text.push_str(&text)),
                Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
                _ => {}
            }
        }
        blocks
    }
}

impl Block {
    pub(crate) fn language(&self) -> &str {
        self.info.split(' ').next().unwrap_or_default()
    }
}
