//! Trying an interface without starting work, by asking for a task that does not exist.

use std::collections::HashSet;
use std::time::Duration;

use nuncio_a2a::client::{ClientError, Endpoint, Failure};
use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{AgentInterface, Client, ErrorKind, TaskId};
use url::{Position, Url};

use super::{Verdict, explain};
use crate::client::connection::{spoken_version, without_query};
use crate::client::reach::{Found, Reach};
use crate::client::trouble::is_refusal;

const PATIENCE: Duration = Duration::from_secs(12);

pub(super) struct Patient<'a> {
    pub(super) reach: &'a Reach,
    pub(super) found: &'a Found,
}

pub(super) struct Finding {
    pub(super) verdict: Verdict,
    pub(super) details: Vec<String>,
    pub(super) way: Option<Way>,
}

/// A way to call the agent, which need not be the one that its card names.
pub(super) struct Way {
    pub(super) client: Client,
    pub(super) endpoint: Endpoint,
    /// Whether the agent gave the answer that A2A prescribes.
    pub(super) is_proven: bool,
    /// Whether it refused the credential, or wants one.
    pub(super) is_locked: bool,
}

enum Outcome {
    Works(Way),
    /// Something answered that may well be the agent.
    Unproven(Way, String),
    Fails(Option<Way>, ClientError),
    Silent,
}

impl Patient<'_> {
    pub(super) async fn examine(&self, interface: &AgentInterface) -> Finding {
        let finding = |verdict, details: &[String], way| Finding { verdict, details: details.into(), way };
        let Some(dialect) = dialect_of(interface) else {
            return finding(Verdict::Doubtful, &["Not tried: Nuncio does not speak this.".into()], None);
        };
        let (way, error) = match self.probe(interface, dialect, self.reach.flags.endpoint.clone()).await {
            Outcome::Works(way) => return finding(Verdict::Fine, &[], Some(way)),
            Outcome::Unproven(way, reason) => return finding(Verdict::Doubtful, &[reason], Some(way)),
            Outcome::Fails(way, error) => (way, error),
            Outcome::Silent => return finding(Verdict::Broken, &[explain::silence(PATIENCE)], None),
        };
        let mut details = vec![error.to_string()];
        let cure = if is_refusal(&error) { None } else { self.search(interface, dialect, &error).await };
        if let Some((way, explanation)) = cure {
            details.push(explanation);
            return finding(Verdict::Broken, &details, Some(way));
        }
        if dialect.binding() == "JSONRPC" && error.kind() == Some(ErrorKind::MethodNotFound) && error.status().is_none()
        {
            details.push("It speaks JSON-RPC but cannot get a task, so only --send can tell whether it works.".into());
            return finding(Verdict::Doubtful, &details, way);
        }
        details.push(explain::failure(&error, self, way.as_ref().map(|way| &way.endpoint)));
        finding(Verdict::Broken, &details, way.filter(|way| way.is_locked && self.trusts(&way.endpoint)))
    }

    /// Whether credentials go there, from the doctor or from the tool that it prints.
    pub(super) fn trusts(&self, endpoint: &Endpoint) -> bool {
        self.reach.flags.endpoint.is_some()
            || self.reach.address().is_none_or(|named| named.origin() == endpoint.url.origin())
    }

    async fn probe(&self, interface: &AgentInterface, dialect: Dialect, address: Option<String>) -> Outcome {
        let (mut interface, mut settings) = (interface.clone(), self.reach.flags.settings(Some(dialect)));
        (interface.protocol_binding, settings.endpoint) = (dialect.binding().into(), address);
        let open = async {
            let client = self.reach.through(self.found, vec![interface], settings).await?;
            Ok(Way { endpoint: client.endpoint().await?, client, is_proven: false, is_locked: false })
        };
        let way = match open.await {
            Ok(way) => way,
            Err(error) => return Outcome::Fails(None, error),
        };
        if way.endpoint.is_cx_base() {
            return Outcome::Unproven(
                way,
                "A CX Agent Studio app takes only messages, so only --send can try it.".into(),
            );
        }
        let Ok(reply) = tokio::time::timeout(PATIENCE, way.client.get(TaskId::generate())).await else {
            return Outcome::Silent;
        };
        let Err(error) = reply else { return Outcome::Works(Way { is_proven: true, ..way }) };
        let names_a_task = error.protocol().is_some_and(|error| error.message.to_lowercase().contains("task"));
        match error.kind() {
            _ if is_refusal(&error) => Outcome::Fails(Some(Way { is_locked: true, ..way }), error),
            // In 0.3 on HTTP+JSON, a missing task and a missing route are both a bare 404.
            Some(ErrorKind::TaskNotFound) if dialect != Dialect::Rest03 || names_a_task => {
                Outcome::Works(Way { is_proven: true, ..way })
            }
            Some(ErrorKind::InvalidParams | ErrorKind::Internal | ErrorKind::UnsupportedOperation)
                if error.status().is_none() || names_a_task =>
            {
                Outcome::Unproven(
                    way,
                    format!("It answers, but reports an unknown task as {error}. --send tries it fully."),
                )
            }
            _ => Outcome::Fails(Some(way), error),
        }
    }

    /// Tries other dialects at the card's address, and then the address that the user gave.
    async fn search(&self, interface: &AgentInterface, listed: Dialect, error: &ClientError) -> Option<(Way, String)> {
        let is_grpc = |dialect: &Dialect| dialect.binding() == Dialect::Grpc1.binding();
        let mut others: Vec<_> = Dialect::ALL.into_iter().filter(|one| is_grpc(one) == is_grpc(&listed)).collect();
        // 0.1 gets a task as 0.3 does.
        others.retain(|one| ![listed, Dialect::JsonRpc01].contains(one));
        others.sort_by_key(|one| one.binding() != listed.binding());
        if matches!(error.failure(), Failure::Remote | Failure::BadReply) && !error.is_transient() {
            for dialect in others {
                if let Outcome::Works(way) = self.probe(interface, dialect, self.reach.flags.endpoint.clone()).await {
                    return Some((
                        way,
                        format!("The card is wrong about the protocol: this address speaks {dialect}."),
                    ));
                }
            }
        }
        for address in self.likely_addresses(interface) {
            let way = match self.probe(interface, listed, Some(address)).await {
                Outcome::Works(way) => way,
                Outcome::Fails(Some(way), _) if way.is_locked && error.failure() != Failure::Remote => way,
                _ => continue,
            };
            let explanation = format!(
                "The card gives the wrong address: the agent answers at {}. Behind a proxy or in a container, \
                 an agent must be told its public address.",
                without_query(way.endpoint.url.as_str())
            );
            return Some((way, explanation));
        }
        None
    }

    /// All are on the server that the user named, so they may have the user's credentials.
    fn likely_addresses(&self, interface: &AgentInterface) -> Vec<String> {
        let Some(named) = self.reach.address() else { return Vec::new() };
        let place = self.found.original.as_ref().and_then(|(place, _)| place.split_once("/.well-known/"));
        let origin = &named[..Position::BeforePath];
        let base = place.map_or(origin, |(base, _)| base);
        let listed = Url::parse(&interface.url).ok().filter(Url::has_host);
        let path = listed.as_ref().map_or("/", Url::path);
        let mut all = vec![format!("{base}{path}"), format!("{origin}{path}"), named.to_string(), format!("{base}/")];
        let mut seen: HashSet<_> = listed.iter().map(Url::to_string).collect();
        all.retain(|address| seen.insert(address.clone()));
        all
    }
}

fn dialect_of(interface: &AgentInterface) -> Option<Dialect> {
    let version =
        if interface.protocol_version.is_empty() { "0.3" } else { spoken_version(&interface.protocol_version)? };
    Dialect::ALL.into_iter().find(|one| one.binding() == interface.protocol_binding && one.version() == version)
}
