//! Agents that the operator has added in the page. Each gets a small app on a server of its own, in memory, so that it
//! is called exactly as an app file's agent would be.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nuncio_a2a::{Error, new_id};
use nuncio_runtime::Runtime;
use nuncio_runtime::inspect::confine;
use nuncio_server::{ApiKeys, Running, Server, Store};
use serde::Deserialize;

use super::api::Target;
use super::draft::{Draft, refusal};

const MOST_GUESTS: usize = 16;
const STORE_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Invitation {
    draft: Draft,
    /// The API key or client secret.
    secret: String,
    is_gateway: bool,
}

struct Guest {
    server: Running,
    skill: Option<String>,
}

/// By an id that no served app can have.
#[derive(Default)]
pub(super) struct Guests(Mutex<BTreeMap<String, Guest>>);

impl Guests {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Guest>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn find(&self, id: &str) -> Option<Target> {
        self.lock().get(id)?.target()
    }

    pub(super) fn all(&self) -> Vec<(String, Target)> {
        self.lock().iter().filter_map(|(id, guest)| Some((id.clone(), guest.target()?))).collect()
    }

    pub(super) fn remove(&self, id: &str) -> bool {
        self.lock().remove(id).is_some()
    }

    /// Gives the guest's id. It takes the place of one of the same name and kind.
    pub(super) async fn add(&self, runtime: &Runtime, invitation: &Invitation, has_key: bool) -> Result<String, Error> {
        let Invitation { draft, secret, is_gateway } = invitation;
        let mut app = draft.app(*is_gateway)?;
        confine(&mut app, secret, has_key)?;
        // Nobody is told the key, so the guest's port lets nobody in.
        let lock = ApiKeys::new([("nobody", &*new_id())]).map_err(Error::internal)?;
        let app = runtime.host(app).await.map_err(refusal)?.with_authenticator(lock);
        let server = Server::new(app).store(Store::memory_capped(STORE_BYTES)).start("127.0.0.1:0").await;
        let guest =
            Guest { server: server.map_err(Error::internal)?, skill: (!is_gateway).then(|| draft.name.clone()) };
        let (id, mut guests) = (format!("{}:{}", if *is_gateway { "agent" } else { "tool" }, draft.name), self.lock());
        if guests.len() >= MOST_GUESTS && !guests.contains_key(&id) {
            return Err(refusal(format!("The console holds {MOST_GUESTS} added agents; remove one first")));
        }
        guests.insert(id.clone(), guest);
        Ok(id)
    }
}

impl Guest {
    fn target(&self) -> Option<Target> {
        let operator = self.server.operator()?;
        let app = operator.apps().next()?.to_owned();
        Some(Target { operator, app, skill: self.skill.clone() })
    }
}
