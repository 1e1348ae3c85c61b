//! Credentials that change, such as tokens, and keeping them out of what a server says.

use std::borrow::Cow;
use std::fmt;
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Url, form_urlencoded};

use super::ClientError;

const MASK: &str = "[secret]";
/// A shorter secret may well be a common word, and to mask that would spoil an answer.
const SHORTEST_IN_ANSWERS: usize = 12;
const SHORTEST_IN_ERRORS: usize = 4;
const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Asked before each request to the origin that the user named: polls, reconnections and card fetches too.
pub trait Credentials: Send + Sync {
    /// What to send to `url`. Make the error with [`ClientError::no_credential`].
    fn proof<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, Result<Proof, ClientError>>;

    /// What to try in place of a proof that got a 401, if there is anything. A request is tried again only once.
    fn renew<'a>(&'a self, url: &'a Url, refused: &'a Proof) -> BoxFuture<'a, Result<Option<Proof>, ClientError>>;

    /// The secrets in the proofs so far. They are masked in replies and errors.
    fn secrets(&self) -> Secrets;
}

/// What one request carries to show who sends it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Proof {
    /// Headers.
    pub headers: HeaderMap,
    /// Query parameters.
    pub query: Vec<(String, String)>,
    /// When it was put together. If it is refused, a token that came later is worth a try without another fetch.
    pub made: Instant,
}

impl Default for Proof {
    fn default() -> Self {
        Self { headers: HeaderMap::new(), query: Vec::new(), made: Instant::now() }
    }
}

impl Proof {
    /// Adds it to `request`.
    #[doc(hidden)]
    pub fn sign(&self, request: &mut reqwest::Request) {
        request.headers_mut().extend(self.headers.clone());
        if !self.query.is_empty() {
            request.url_mut().query_pairs_mut().extend_pairs(&self.query);
        }
    }
}

/// Texts that a server may quote back, and that must go no further.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Adds a secret without its scheme, such as `Bearer`, and as it looks in a URL or in JSON.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        let scheme = secret.split_once(' ').filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphabetic()));
        // Cookies come several to a header.
        scheme.map_or(secret, |(_, rest)| rest.trim_start()).split("; ").for_each(|part| self.add_bare(part));
    }

    fn add_bare(&mut self, secret: &str) {
        if secret.len() < SHORTEST_IN_ERRORS || self.0.iter().any(|known| known == secret) {
            return;
        }
        let json = serde_json::Value::from(secret).to_string();
        let in_json = &json[1..json.len() - 1];
        let forms = [
            secret.to_owned(),
            in_json.to_owned(),
            in_json.replace('/', "\\/"),
            form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            utf8_percent_encode(secret, RESERVED_IN_URLS).to_string(),
        ];
        for form in forms {
            if !self.0.contains(&form) {
                self.0.push(form);
            }
        }
        // One secret may be the start of another.
        self.0.sort_by_key(|form| std::cmp::Reverse(form.len()));
    }

    /// `text` without them. Do this before cutting a text short, since half a secret is not found.
    #[doc(hidden)]
    pub fn mask_error(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| if text.contains(secret) { text.replace(secret, MASK) } else { text })
    }

    /// `text` without those that are too long to be there by chance.
    #[doc(hidden)]
    pub fn mask_answer<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.unmistakable().fold(text.into(), |text, secret| match memmem::find(text.as_bytes(), secret.as_bytes()) {
            Some(_) => text.replace(secret, MASK).into(),
            None => text,
        })
    }

    /// Like [`Self::mask_answer`], but a secret that stands outside strings, as a number does, becomes a string.
    #[doc(hidden)]
    pub fn mask_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let Cow::Owned(masked) = self.mask_answer(json) else { return json.into() };
        let in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
        let (mut mended, mut in_string) = (String::with_capacity(masked.len()), false);
        for mut piece in masked.split_inclusive('"') {
            while !in_string && let Some((before, after)) = piece.split_once(MASK) {
                mended.extend([before.trim_end_matches(in_number), "\"", MASK, "\""]);
                piece = after.trim_start_matches(in_number);
            }
            mended += piece;
            in_string ^= piece.bytes().rev().skip(1).take_while(|byte| *byte == b'\\').count() % 2 == 0;
        }
        mended.into()
    }

    /// Where the end of `text` starts that more text could make a secret of.
    #[doc(hidden)]
    pub fn unfinished_at(&self, text: &str) -> Option<usize> {
        let start = |secret: &String| {
            let mut places = text.len().saturating_sub(secret.len() - 1)..text.len();
            places.find(|at| secret.as_bytes().starts_with(&text.as_bytes()[*at..]))
        };
        self.unmistakable().filter_map(start).min()
    }

    /// Like [`Self::mask_answer`], but it keeps the length, on which a binary format depends.
    #[doc(hidden)]
    pub fn mask_bytes(&self, bytes: Bytes) -> Bytes {
        self.unmistakable().fold(bytes, |bytes, secret| {
            let mut masked: Option<Vec<u8>> = None;
            for start in memmem::find_iter(&bytes, secret) {
                let place = &mut masked.get_or_insert_with(|| bytes.to_vec())[start..][..secret.len()];
                place.fill(b'*');
                place[..MASK.len()].copy_from_slice(MASK.as_bytes());
            }
            masked.map_or(bytes, Bytes::from)
        })
    }

    fn unmistakable(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|secret| secret.len() >= SHORTEST_IN_ANSWERS)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_it_is_quoted() {
        let mut secrets = Secrets::default();
        ["Bearer a/b+c=\"0123456789", "w=rd; ab"].into_iter().for_each(|secret| secrets.add(secret));
        let said = r#"a/b+c="0123456789 a\/b+c=\"0123456789 a%2Fb%2Bc%3D%220123456789 w=rd ab"#;
        assert_eq!(secrets.mask_error(said.into()), "[secret] [secret] [secret] [secret] ab");
        assert_eq!(secrets.mask_answer(said), "[secret] [secret] [secret] w=rd ab");
        assert_eq!(secrets.mask_bytes("<a/b+c=\"0123456789>".into()), "<[secret]*********>");
    }

    #[test]
    fn masked_json_is_still_json() {
        let mut secrets = Secrets::default();
        ["123456789012", r#"{"key":"value"}"#].into_iter().for_each(|secret| secrets.add(secret));
        let said = r#"["a\" 123456789012\\",123456789012,true,-91234567890120.5e3,{"key":"value"}]"#;
        assert_eq!(secrets.mask_json(said), r#"["a\" [secret]\\","[secret]",true,"[secret]","[secret]"]"#);
    }
}
