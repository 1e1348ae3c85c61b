//! `contentFilter`: looking for banned phrases, in time that grows only with the text.

use std::sync::LazyLock;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use regex::{Captures, Regex, RegexSet, RegexSetBuilder};

use crate::app::{ContentFilter, Matching};

/// Scripts that put no spaces between words.
const UNSPACED: &str = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}";

/// The most bytes that one list may compile to.
const SIZE_LIMIT: usize = 256 << 20;

static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Cf}"));
static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Mn}"));
static JSON_ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]"#)
});
static HAS_NO_EDGES: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^[{UNSPACED}]|[{UNSPACED}]$")));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern is valid")
}

pub(super) struct Filters {
    pub(super) input: Filter,
    pub(super) response: Filter,
}

pub(super) struct Filter {
    patterns: RegexSet,
    folding: Folding,
}

/// The differences that do not count.
#[derive(Clone, Copy)]
struct Folding {
    case: bool,
    diacritics: bool,
}

impl Folding {
    fn apply(self, text: &str) -> String {
        let text = DecomposingNormalizerBorrowed::new_nfkd().normalize(text);
        let text = INVISIBLE.replace_all(&text, "");
        // A sigma's lower case depends on where it stands in its word.
        let text = if self.case { text.to_lowercase().replace('ς', "σ").into() } else { text };
        let text = if self.diacritics { MARK.replace_all(&text, "") } else { text.as_ref().into() };
        ComposingNormalizerBorrowed::new_nfc().normalize(&text).into_owned()
    }
}

impl Filters {
    pub(super) fn new(settings: &ContentFilter) -> Result<Self, String> {
        let filter = |phrases| Filter::new(phrases, settings.matching, settings.disregard_diacritics);
        Ok(Self { input: filter(&settings.in_input)?, response: filter(&settings.in_response)? })
    }
}

impl Filter {
    fn new(phrases: &[String], matching: Matching, diacritics: bool) -> Result<Self, String> {
        let folding = Folding { case: matching != Matching::Pattern, diacritics };
        let phrases = phrases.iter().map(|phrase| folding.apply(phrase)).filter(|phrase| !phrase.trim().is_empty());
        let patterns: Vec<_> = if matching == Matching::Pattern {
            phrases.collect()
        } else {
            let (words, pieces): (Vec<_>, Vec<_>) =
                phrases.partition(|phrase| matching == Matching::Words && !HAS_NO_EDGES.is_match(phrase.trim()));
            let edge = format!(r"[[^\p{{L}}\p{{N}}\p{{M}}]{UNSPACED}]");
            let words = any_of(&words).map(|words| format!("(?:^|{edge})(?:{words})(?:$|{edge})"));
            words.into_iter().chain(any_of(&pieces)).collect()
        };
        let patterns = RegexSetBuilder::new(patterns).size_limit(SIZE_LIMIT).build();
        Ok(Self { patterns: patterns.map_err(|error| error.to_string())?, folding })
    }

    /// Data comes as JSON text, whose reader sees through its escapes, so the text is tried without them too.
    pub(super) fn matches(&self, text: &str) -> bool {
        let finds = |text: &str| self.patterns.is_match(&self.folding.apply(text));
        let meaning = |escape: &Captures<'_>| serde_json::from_str::<String>(&format!("\"{}\"", &escape[0]));
        let unescaped = || JSON_ESCAPE.replace_all(text, |escape: &Captures<'_>| meaning(escape).unwrap_or_default());
        !self.patterns.is_empty() && (finds(text) || text.contains('\\') && finds(&unescaped()))
    }
}

fn any_of(phrases: &[String]) -> Option<String> {
    let spaced = |phrase: &String| Vec::from_iter(phrase.split_whitespace().map(regex::escape)).join(r"\s+");
    (!phrases.is_empty()).then(|| Vec::from_iter(phrases.iter().map(spaced)).join("|"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn finds(phrase: &str, matching: Matching, diacritics: bool, text: &str) -> bool {
        Filter::new(&[phrase.into()], matching, diacritics).unwrap().matches(text)
    }

    #[test]
    fn a_word_is_found_however_it_is_written() {
        for text in ["ACME?", "_acme_", "ac\u{200b}me", "ａｃｍｅ", "我用acme的"] {
            assert!(finds("Acme", Matching::Words, false, text), "{text}");
        }
        assert!(finds("big rival", Matching::Words, false, "a big\n rival"));
        assert!(finds("c++", Matching::Words, false, "I like C++."));
        assert!(finds("对手", Matching::Words, false, "我的对手很强"));
        assert!(!finds("acme", Matching::Words, false, "acmes") && finds("acme", Matching::Substring, false, "acmes"));
    }

    #[test]
    fn diacritics_count_unless_they_are_disregarded() {
        assert!(finds("café", Matching::Words, false, "cafe\u{301}"));
        assert!(!finds("cafe", Matching::Substring, false, "café") && finds("cafe", Matching::Words, true, "café"));
        assert!(finds("café", Matching::Pattern, true, "cafe"));
    }

    #[test]
    fn a_phrase_is_found_through_the_escapes_of_json() {
        for (phrase, json) in
            [("café", r#""caf\u00e9""#), ("big rival", r#""a\nbig\nrival""#), ("🍺", r#""\ud83c\udf7a""#)]
        {
            assert!(finds(phrase, Matching::Words, false, json), "{json}");
        }
        assert!(!finds("acme", Matching::Substring, false, r#""\\u0061cme""#));
    }

    #[test]
    fn a_pattern_is_taken_as_written() {
        assert!(finds(r"\D\d{4}$", Matching::Pattern, false, "pin 1234"));
        assert!(!finds("acme", Matching::Pattern, false, "ACME"));
        assert!(Filter::new(&["(".into()], Matching::Pattern, false).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_phrase_between_spaces_is_found(phrase in r"[a-zéΣ你.*(\[\\]{1,8}", around in "[a-z ]{0,8}", marks: bool) {
            let text = format!("{around} {} {around}", phrase.to_uppercase());
            prop_assert!(finds(&phrase, Matching::Words, marks, &text));
        }
    }
}
