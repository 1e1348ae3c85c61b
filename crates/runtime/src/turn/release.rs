//! Remote tasks that no call is following: looking at one, and canceling those that nobody waits for.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::future::join_all;
use http::HeaderMap;
use nuncio_a2a::client::{CallOptions, ClientError, Http, Settings};
use nuncio_a2a::{AgentCard, AgentInterface, Client, ErrorKind, TaskState};
use tokio::time::{sleep, timeout};
use url::Url;

use super::delegate::address;
use super::journal::{Entry, RemoteTask};
use super::run::Run;
use crate::remote::Link;

/// How long a turn waits for a remote agent that is not on its way to an answer.
const BRIEFLY: Duration = Duration::from_secs(2);

/// About an hour in all. A restart begins again.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_factor(1.5)
    .with_max_delay(Duration::from_secs(60))
    .with_max_times(72);

/// Whether to try again, and why the task was not reached.
struct Miss(bool, String);

impl Miss {
    fn of(link: &Link, error: &ClientError) -> Self {
        let may_pass = error.is_transient() || error.status().is_some_and(|status| status.is_server_error());
        Self(may_pass || error.kind() == Some(ErrorKind::Internal), link.redact(error.to_string()))
    }
}

impl RemoteTask {
    /// The inverse of [`address`].
    fn interface(&self) -> Option<AgentInterface> {
        let (url, tenant) = self.endpoint.split_once('#').map_or((&*self.endpoint, None), |(url, it)| (url, Some(it)));
        let mut interface = AgentInterface::new(url, self.dialect?);
        interface.tenant = tenant.map(Into::into);
        Some(interface)
    }
}

/// An origin that the app does not name gets no credential, and is shown no client certificate.
fn stranger(http: &Http, interface: AgentInterface, public_headers: HeaderMap) -> Result<Link, Miss> {
    let (mut card, mut options) = (AgentCard::default(), CallOptions::default());
    (card.supported_interfaces, options.public_headers) = (vec![interface], public_headers);
    let client = Client::from_card(http.for_origin(false), card, Settings::default());
    Ok(Link::new(&client.map_err(|error| Miss(false, error.to_string()))?, options))
}

impl Run<'_> {
    /// A task's id goes to no endpoint but the one that gave it, even if the app has named another since.
    async fn reach(&self, task: &RemoteTask) -> Result<Link, Miss> {
        let former = || task.interface().ok_or_else(|| Miss(false, "the app no longer names its endpoint".into()));
        let Some(remote) = self.host.remotes.get(&task.tool) else {
            return stranger(&self.host.http, former()?, HeaderMap::new());
        };
        let options = self.options(remote).map_err(|cause| Miss(false, cause))?;
        let (headers, mut link) = (options.public_headers.clone(), remote.link(options));
        let present = link.client.endpoint().await.map_err(|error| Miss::of(&link, &error))?;
        if address(&present) != task.endpoint {
            let former = former()?;
            if !Url::parse(&former.url).is_ok_and(|url| url.origin() == present.url.origin()) {
                return stranger(remote.credentials.http(), former, headers);
            }
            let client = link.client.through(vec![former], Settings::default()).await;
            link.client = client.map_err(|error| Miss::of(&link, &error))?;
        }
        Ok(link)
    }

    pub(super) async fn state_of(&self, task: &RemoteTask) -> Option<TaskState> {
        let look = async { Some(self.reach(task).await.ok()?.client.get(task.id.clone()).await.ok()?.state()) };
        timeout(5 * BRIEFLY, look).await.ok()?
    }

    async fn cancel(&self, task: &RemoteTask) -> Result<(), Miss> {
        let link = self.reach(task).await?;
        match link.client.cancel(task.id.clone()).await {
            Err(error) if !matches!(error.kind(), Some(ErrorKind::TaskNotCancelable | ErrorKind::TaskNotFound)) => {
                Err(Miss::of(&link, &error))
            }
            _ => Ok(()),
        }
    }

    /// One try, so that the work stops before the model goes on. What it misses is left for the end of the task.
    pub(super) async fn release_now(&self, tasks: Vec<RemoteTask>) {
        let release = |task: RemoteTask| async move {
            if let Ok(Ok(())) = timeout(BRIEFLY, self.cancel(&task)).await {
                self.record(Entry::Released(task));
            }
        };
        join_all(tasks.into_iter().map(release)).await;
    }

    /// For a task that has ended.
    pub(super) async fn release_all(&self) {
        let release = |task: RemoteTask| async move {
            let mut delays = RETRIES.build();
            while let Err(Miss(may_pass, cause)) = self.cancel(&task).await {
                let Some(delay) = delays.next().filter(|_| may_pass) else {
                    let RemoteTask { endpoint, id, .. } = &task;
                    return tracing::warn!(endpoint, task = ?id, cause, "a remote task was not canceled");
                };
                sleep(delay).await;
            }
        };
        let orphans = self.turn().orphans.clone();
        join_all(orphans.into_iter().map(release)).await;
    }
}
