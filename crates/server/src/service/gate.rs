//! Who gets in. Each operation needs a [`Pass`], which only this module makes, and reaches the pass's scope alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::request::Parts;
use nuncio_a2a::{Error, ErrorKind};

use super::quotas::Quotas;
use super::standing::Standing;
use super::{Hosted, Slot, local};
use crate::auth::{Caller, identify};
use crate::store::Scope;

/// The caller of an app that has no authenticator.
const ANYONE: &str = "";

pub(crate) struct Gate {
    pub(crate) apps: BTreeMap<Arc<str>, Arc<Slot>>,
    /// An app with no authenticator is for all who can reach it, and not just for the server's own machine.
    pub(crate) is_open_to_all: bool,
    pub(crate) quotas: Arc<Quotas>,
}

/// One caller's admission to one app.
#[derive(Clone)]
pub(crate) struct Pass {
    hosted: Arc<Hosted>,
    scope: Scope,
    /// The bytes in the request's body, once that has been read.
    pub(super) load: usize,
}

impl Pass {
    fn new(hosted: Arc<Hosted>, caller: Arc<str>) -> Self {
        Self { scope: Scope { app: hosted.app.id.clone(), caller }, hosted, load: 0 }
    }

    /// For the operator, who may stop any caller's task.
    pub(crate) fn on_behalf_of(self, caller: Arc<str>) -> Self {
        Self::new(self.hosted, caller)
    }

    pub(crate) fn carrying(self, load: usize) -> Self {
        Self { load, ..self }
    }

    pub(crate) fn hosted(&self) -> &Hosted {
        &self.hosted
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.scope
    }
}

impl Gate {
    /// The app that an address names. Where it names none, the only one.
    pub(crate) fn app(&self, addressed: Option<&str>) -> Option<Arc<Hosted>> {
        let only = || self.apps.values().next().filter(|_| self.apps.len() == 1);
        addressed.map_or_else(only, |app| self.apps.get(app)).map(|slot| slot.current())
    }

    /// Judges a request by its head. Where only its body can name the app, there is no pass yet, but one app at least
    /// would let it in.
    pub(crate) async fn enter(&self, addressed: Option<&str>, head: &Parts) -> Result<Option<Pass>, Error> {
        match self.app(addressed) {
            Some(hosted) => self.admit(hosted, head).await.map(Some),
            None if addressed.is_some() => Err(Error::new(ErrorKind::MethodNotFound, "No such app")),
            None => Box::pin(self.admit_to_any(head)).await.map(|()| None),
        }
    }

    /// The pass for a request that has [entered](Self::enter), now that its tenant is known.
    pub(crate) async fn settle(
        &self,
        entered: Option<Pass>,
        tenant: Option<&str>,
        head: &Parts,
    ) -> Result<Pass, Error> {
        let problem = match (entered, tenant) {
            (Some(pass), _) if tenant.is_none_or(|tenant| tenant == &*pass.scope.app) => return Ok(pass),
            (None, None) => "this server has several apps; name one here, or call it at /apps/ID",
            (entered, tenant) => match self.app(tenant) {
                None => "no app has this id",
                Some(_) if entered.is_some() => "the address names another app",
                Some(hosted) => return Box::pin(self.admit(hosted, head)).await,
            },
        };
        Err(Error::invalid("tenant", problem))
    }

    pub(crate) fn admit_operator(&self, app: &str) -> Result<Pass, Error> {
        let hosted = self.app(Some(app)).ok_or_else(|| Error::new(ErrorKind::MethodNotFound, "No such app"))?;
        Ok(Pass::new(hosted, Caller::OPERATOR.into()))
    }

    /// For what belongs to no app, and is for the callers of any.
    pub(crate) async fn admit_to_any(&self, head: &Parts) -> Result<(), Error> {
        let mut refusal = Error::new(ErrorKind::MethodNotFound, "No app is served here");
        // What a credential can mend tells more than that a request is not local.
        let mut has_weight = false;
        for slot in self.apps.values() {
            let hosted = slot.current();
            match self.caller(&hosted, head).await {
                Ok(_) => return Ok(()),
                Err(error) if !has_weight || hosted.app.has_callers() && error.kind != ErrorKind::Unauthenticated => {
                    (refusal, has_weight) = (error, hosted.app.has_callers());
                }
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    /// A card is public, unless its app is for the server's own machine.
    pub(crate) fn admit_to_card(&self, hosted: &Hosted, head: &Parts) -> Result<(), Error> {
        if self.is_open_to_all || hosted.app.has_callers() { Ok(()) } else { local::check(head) }
    }

    /// What keeps a stream open, unless its caller needed no credential.
    pub(super) fn standing(&self, pass: &Pass, head: &Parts) -> Option<Box<Standing>> {
        let (slot, caller) = (self.apps.get(&pass.scope.app)?, &pass.scope.caller);
        let has_credential = ![ANYONE, Caller::OPERATOR].contains(&&**caller);
        has_credential.then(|| Box::new(Standing::new(slot.clone(), Caller(caller.clone()), head)))
    }

    /// Whether the pass is held by all the world, who cannot be told apart.
    pub(super) fn is_shared(&self, pass: &Pass) -> bool {
        self.is_open_to_all && &*pass.scope.caller == ANYONE
    }

    async fn admit(&self, hosted: Arc<Hosted>, head: &Parts) -> Result<Pass, Error> {
        let caller = self.caller(&hosted, head).await?;
        let pass = Pass::new(hosted, caller);
        self.quotas.count_request(&pass.scope).map(|()| pass)
    }

    async fn caller(&self, hosted: &Hosted, head: &Parts) -> Result<Arc<str>, Error> {
        if hosted.app.has_callers() {
            return Ok(identify(&hosted.app.authenticators, head).await?.0);
        }
        self.admit_to_card(hosted, head).map(|()| Arc::default())
    }
}
