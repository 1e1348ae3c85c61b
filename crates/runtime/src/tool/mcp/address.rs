//! An MCP server over HTTP, which each set of headers reaches by links of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use http::{HeaderMap, Method};
use nuncio_a2a::client::{Proof, Secrets};
use url::Url;

use super::courier::{self, Courier};
use super::dial::{Place, Target};
use super::link::Link;
use super::pool::{Pool, Visit};
use crate::credentials::Credentials;
use crate::telemetry::{TRACE_PARENT, TRACE_STATE};
use crate::tool::Context;

pub(super) struct Address {
    url: Url,
    credentials: Credentials,
    client: reqwest::Client,
}

impl Address {
    pub(super) fn new(url: &Url, credentials: Credentials) -> Result<Self, String> {
        Ok(Self { url: url.clone(), client: courier::client(credentials.http())?, credentials })
    }

    /// If the server has refused a token, a new one is fetched, and that makes a new link.
    pub(super) async fn link(&self, pool: &Pool, visit: &Visit, context: &dyn Context) -> Result<Arc<Link>, String> {
        let options = context.pass(&self.credentials)?.into_call_options();
        let pass = options.credentials.expect("a pass is its options' credentials");
        let mut proof = pass.proof(&self.url).await.map_err(|error| error.to_string())?;
        let link = self.find(pool, visit, &options.public_headers, &proof, pass.secrets()).await;
        if !link.target.is_refused.swap(false, Ordering::Relaxed) {
            return Ok(link);
        }
        proof.made = link.target.signed;
        match pass.renew(&self.url, &proof).await.map_err(|error| error.to_string())? {
            Some(proof) => Ok(self.find(pool, visit, &options.public_headers, &proof, pass.secrets()).await),
            None => Ok(link),
        }
    }

    async fn find(&self, pool: &Pool, visit: &Visit, public: &HeaderMap, proof: &Proof, secrets: Secrets) -> Arc<Link> {
        let mut request = reqwest::Request::new(Method::POST, self.url.clone());
        request.headers_mut().clone_from(public);
        // A connection outlives the trace that opened it.
        for name in [TRACE_PARENT, TRACE_STATE] {
            request.headers_mut().remove(name);
        }
        proof.sign(&mut request);
        let (url, headers) = (Arc::<str>::from(request.url().as_str()), std::mem::take(request.headers_mut()));
        let lines = headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        let identity = Vec::from_iter(lines.chain([url.as_bytes()])).join(&b'\n');
        let target = || {
            let (client, reply_size) = (self.client.clone(), self.credentials.http().limits().reply_size);
            let courier = Courier { client, url: url.clone(), secrets: secrets.clone(), reply_size };
            Target::new(Place::Address(courier, headers.clone()), secrets.clone(), proof.made)
        };
        pool.link(identity, visit, target).await
    }
}
