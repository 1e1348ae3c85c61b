//! Keeping a program's secrets out of what it writes.

use nuncio_a2a::client::Secrets;
use secrecy::{ExposeSecret, SecretString};

#[derive(Default)]
pub(super) struct Masking {
    pub(super) secrets: Secrets,
    /// The end of the text so far, which the next piece may make a secret of.
    held: String,
}

impl Masking {
    pub(super) fn of(values: &[SecretString]) -> Self {
        let mut masking = Self::default();
        values.iter().for_each(|value| masking.secrets.add(value.expose_secret()));
        masking
    }

    /// Takes the next piece of a text, and gives what is safe to pass on now.
    pub(super) fn pass(&mut self, piece: &str) -> String {
        let mut text = self.secrets.mask_answer(&(std::mem::take(&mut self.held) + piece)).into_owned();
        if let Some(start) = self.secrets.unfinished_at(&text) {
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
        let (text, values) = (
            "é sk-sk-é123456789, abab-0123-abab sk-%C3%A9123456789 sk-",
            ["sk-é123456789".into(), "Bearer abab-0123-abab".into()],
        );
        for (at, _) in text.char_indices() {
            let mut masking = Masking::of(&values);
            let passed = [masking.pass(&text[..at]), masking.pass(&text[at..]), masking.rest()];
            assert_eq!(passed.concat(), "é sk-[secret], [secret] [secret] sk-", "{passed:?}");
        }
        assert_eq!(Masking::of(&values).pass("Working\n"), "Working\n");
    }
}
