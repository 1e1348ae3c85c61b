//! Keeping a program's secrets out of what it writes.

use nuncio_a2a::client::Secrets;
use secrecy::{ExposeSecret, SecretString};

#[derive(Default)]
pub(super) struct Masking {
    pub(super) secrets: Secrets,
    /// Each secret, and what follows its scheme, such as `Bearer`.
    values: Vec<SecretString>,
    /// The end of the text so far, which the next piece may make a secret of.
    held: String,
}

impl Masking {
    pub(super) fn of(values: &[SecretString]) -> Self {
        let mut masking = Self::default();
        for value in values.iter().map(|value| value.expose_secret().trim()) {
            masking.secrets.add(value);
            masking
                .values
                .extend([value].into_iter().chain(value.split_once(' ').map(|(_, rest)| rest)).map(Into::into));
        }
        masking
    }

    /// Takes the next piece of a text, and gives what is safe to pass on now.
    pub(super) fn pass(&mut self, piece: &str) -> String {
        let mut text = self.secrets.mask_answer(&(std::mem::take(&mut self.held) + piece)).into_owned();
        let starts = self.values.iter().filter_map(|value| {
            let value = value.expose_secret();
            let mut places = text.len().saturating_sub(value.len().saturating_sub(1))..text.len();
            places.find(|at| value.as_bytes().starts_with(&text.as_bytes()[*at..]))
        });
        if let Some(start) = starts.min() {
            self.held = text.split_off(start);
        }
        text
    }

    /// What is left when the text has ended.
    pub(super) fn rest(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_text_is_cut() {
        let (text, values) =
            ("é sk-sk-é123456789, abab-0123-abab sk-", ["sk-é123456789".into(), "Bearer abab-0123-abab".into()]);
        for (at, _) in text.char_indices() {
            let mut masking = Masking::of(&values);
            let passed = [masking.pass(&text[..at]), masking.pass(&text[at..]), masking.rest()];
            assert_eq!(passed.concat(), "é sk-[secret], [secret] sk-", "{passed:?}");
        }
        assert_eq!(Masking::of(&values).pass("Working\n"), "Working\n");
    }
}
