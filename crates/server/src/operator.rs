//! Routes of the server as a whole, for those who run it.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use nuncio_a2a::{Error, Request, TaskId, TaskState};

use crate::front::Front;
use crate::{Delivery, Dossier, Found, Line, Search, Usage};

/// Answers the paths under a prefix at which it is [mounted](crate::Server::mount), such as `/metrics`.
pub trait OperatorRoute: Send + Sync + 'static {
    /// Whether anyone may ask for this path, which is the request's whole path. The rest are for the operator.
    fn is_public(&self, _path: &str) -> bool {
        false
    }

    /// Answers a request. On a public path there is no `operator`, and the body is left unread.
    fn handle(
        &self,
        request: http::Request<Bytes>,
        operator: Option<Operator>,
    ) -> BoxFuture<'_, http::Response<BoxStream<'static, Bytes>>>;
}

/// What a request that came from the operator may reach.
#[derive(Clone)]
pub struct Operator {
    pub(crate) front: Arc<Front>,
}

impl Operator {
    /// The ids of the apps, in order.
    pub fn apps(&self) -> impl Iterator<Item = &str> {
        self.front.service.gate.apps.keys().map(|id| &**id)
    }

    /// A line to an app, as the caller `operator`, whose tasks no other caller sees.
    pub fn line(&self, app: &str) -> Result<Line, Error> {
        let pass = self.front.service.gate.admit_operator(app)?;
        Ok(Line { front: self.front.clone(), pass, head: http::Request::new(()).into_parts().0 })
    }

    /// Whether the operator has to show a key. If not, any program on the server's machine counts as the operator.
    pub fn has_key(&self) -> bool {
        self.front.operator_key().is_some()
    }

    /// What an app was [given to keep](crate::App::with_attachment).
    pub fn attachment<T: Clone + Send + Sync + 'static>(&self, app: &str) -> Option<T> {
        self.front.service.gate.app(Some(app))?.app.attachments.get().cloned()
    }

    /// A page of the tasks of all of an app's callers, newest status first, and the token of the next page.
    pub async fn search(&self, app: &str, search: Search) -> Result<(Vec<Found>, Option<String>), Error> {
        self.front.service.engine.search(&self.id_of(app)?, search).await
    }

    /// How many stored tasks an app has in each state.
    pub async fn tally(&self, app: &str) -> Result<Vec<(TaskState, u64)>, Error> {
        self.front.service.engine.tally(&self.id_of(app)?).await
    }

    /// Any caller's task, with its private notes.
    pub async fn dossier(&self, app: &str, task: &TaskId) -> Result<Dossier, Error> {
        self.front.service.engine.dossier(&self.id_of(app)?, task).await
    }

    /// Cancels any caller's task.
    pub async fn cancel(&self, app: &str, task: TaskId) -> Result<(), Error> {
        let line = self.line(app)?;
        let caller = self.front.service.engine.caller_of(&line.pass.scope().app, &task).await?;
        Line { pass: line.pass.on_behalf_of(caller), ..line }.call(Request::Cancel(task)).await.map(drop)
    }

    /// An app's share of the last 200 posts to webhooks that this process has made, newest first.
    pub fn deliveries(&self, app: &str) -> Vec<(TaskId, Delivery)> {
        self.front.service.engine.pusher.recent.of(app)
    }

    /// As [`Store::usage`](crate::Store::usage).
    pub async fn usage(&self) -> Result<Vec<Usage>, Error> {
        self.front.service.engine.usage().await
    }

    fn id_of(&self, app: &str) -> Result<Arc<str>, Error> {
        Ok(self.front.service.gate.admit_operator(app)?.scope().app.clone())
    }
}
