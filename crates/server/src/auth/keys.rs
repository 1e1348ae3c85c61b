//! Fixed keys.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;

use arc_swap::ArcSwap;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use http::request::Parts;
use nuncio_a2a::{Credential, SecurityScheme};
use sha2::{Digest, Sha256};

use super::{Authenticator, Caller, Refusal, bearer, bearer_scheme};
use crate::StartError;

const HEADER: &str = "x-api-key";

/// What is longer is a token, and not worth hashing.
const LONGEST: usize = 512;

/// Callers who each have a key, sent as `X-API-Key` or as `Authorization: Bearer`.
///
/// Keys are kept and compared as digests, so the time that a check takes says nothing about any key.
#[derive(Default)]
pub struct ApiKeys(ArcSwap<HashMap<[u8; 32], Caller>>);

impl ApiKeys {
    /// Takes each caller's name and key. A name may come twice, with two keys.
    pub fn new<'a>(keys: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, StartError> {
        let this = Self::default();
        this.set(keys).map(|()| this)
    }

    /// Puts these keys in place of all others. An error names a key that was left out; the rest are in force.
    pub fn set<'a>(&self, keys: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<(), StartError> {
        let (mut names, mut outcome) = (HashMap::new(), Ok(()));
        for (name, key) in keys {
            let key = key.trim();
            if !(1..=LONGEST).contains(&key.len()) || !key.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                outcome = Err(format!("the key of {name:?} must be one line of 1 to {LONGEST} ASCII characters"));
                continue;
            }
            let owner = names.entry(Sha256::digest(key).into()).or_insert(Some(name));
            if let Some(other) = owner.take_if(|other| *other != name) {
                outcome = Err(format!("{other:?} and {name:?} have the same key; give each its own"));
            }
        }
        let callers = names.into_iter().filter_map(|(digest, name)| Some((digest, Caller::new("apiKey", name?))));
        self.0.store(Arc::new(callers.collect()));
        outcome.map_err(StartError::Setup)
    }

    /// Either header will do, since a proxy in front may use the other for a credential of its own.
    pub(crate) fn holder(&self, headers: &HeaderMap) -> Option<Caller> {
        let callers = self.0.load();
        let given = [headers.get(HEADER).map(|key| key.as_bytes().trim_ascii()), bearer(headers)];
        let mut keys = given.into_iter().flatten().filter(|key| key.len() <= LONGEST);
        keys.find_map(|key| callers.get(&Sha256::digest(key)[..]).cloned())
    }
}

impl Authenticator for ApiKeys {
    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        let in_header = Credential::ApiKey { location: "header".into(), name: "X-API-Key".into() };
        vec![("apiKey".into(), in_header.into()), ("bearer".into(), bearer_scheme(None, "An API key."))]
    }

    fn authenticate<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<Caller, Refusal>> {
        Box::pin(ready(self.holder(&request.headers).ok_or(Refusal::Unknown)))
    }
}
