//! The protocol's operations, between the fronts, which know the bindings, and the engine, which knows the tasks.

mod capacity;
mod cards;
pub(crate) mod checks;
mod gate;
mod hosted;
pub(crate) mod local;
mod modes;
mod quotas;
mod standing;

use std::sync::Arc;

use futures_util::{Stream, stream};
use http::request::Parts;
use nuncio_a2a::wire::{Call, Dialect};
use nuncio_a2a::{Encoded, Error, ErrorKind, Event, Request, Response, SendMessage, Task, TaskId};

pub(crate) use self::capacity::{Capacity, Share};
pub(crate) use self::cards::{Address, Site, is_loopback};
pub(crate) use self::gate::{Gate, Pass};
pub(crate) use self::hosted::{Hosted, Slot};
use self::quotas::OpenStream;
pub(crate) use self::quotas::Quotas;
use self::standing::Standing;
use crate::engine::record::Input;
use crate::engine::{Engine, Follower, Item, Sent, Submission};
use crate::rename::Rename;

pub(crate) struct Service {
    pub(crate) engine: Arc<Engine>,
    pub(crate) gate: Gate,
}

/// What a front knows of a call besides its content.
pub(crate) struct Envelope<'a> {
    pub(crate) pass: &'a Pass,
    pub(crate) dialect: Dialect,
    pub(crate) head: &'a Parts,
    /// The `Host` that the caller used.
    pub(crate) host: Option<&'a str>,
}

pub(crate) struct Answer {
    pub(crate) reply: Reply,
    /// The extensions that the caller asked for and the card declares.
    pub(crate) extensions: Vec<String>,
    /// The call reached its task by an id that an A2A 0.1 caller chose.
    pub(crate) by_alias: bool,
}

pub(crate) enum Reply {
    Once(Response),
    Stream(Events),
}

/// A stream that ends after an error or after the item that says it is the last.
pub(crate) struct Events {
    follower: Follower,
    _open: OpenStream,
    standing: Option<Box<Standing>>,
    view: View,
}

/// How one caller wants a task shown.
struct View {
    alias: Option<TaskId>,
    history_length: Option<u32>,
}

impl View {
    fn changes_nothing(&self) -> bool {
        self.alias.is_none() && self.history_length.is_none()
    }

    fn task(&self, task: Encoded<Task>) -> Result<Response, Error> {
        if self.changes_nothing() {
            return Ok(Response::Task(task));
        }
        let mut task = task.into_value()?.renamed(self.alias.as_ref());
        task.limit_history(self.history_length.unwrap_or(u32::MAX));
        Ok(Response::Task(task.into()))
    }

    fn item(&mut self, item: Item) -> Result<Item, Error> {
        if self.changes_nothing() {
            return Ok(item);
        }
        let mut event = item.event.into_value()?.renamed(self.alias.as_ref());
        // Only the first event has a history.
        if let (Some(length), Event::Task(task)) = (self.history_length.take(), &mut event) {
            task.limit_history(length);
        }
        Ok(Item { event: event.into(), ..item })
    }
}

impl Events {
    pub(crate) fn into_stream(self) -> impl Stream<Item = Result<Item, Error>> + Send + 'static {
        stream::unfold(self, |mut events| async move {
            let mut item = events.follower.next().await?.and_then(|item| events.view.item(item));
            if let Some(standing) = events.standing.as_mut().filter(|standing| standing.is_due())
                && let Err(refusal) = Box::pin(standing.check()).await
            {
                events.follower.end();
                item = Err(refusal);
            }
            Some((item, events))
        })
    }
}

impl Service {
    pub(crate) async fn call(&self, envelope: &Envelope<'_>, call: Call) -> Result<Answer, Error> {
        let stop_clock = crate::metrics::time_call(&envelope.pass.scope().app, &call.request);
        let answer = self.answer(envelope, call).await;
        stop_clock(answer.as_ref().err());
        answer
    }

    async fn answer(&self, envelope: &Envelope<'_>, call: Call) -> Result<Answer, Error> {
        let (hosted, scope) = (envelope.pass.hosted(), envelope.pass.scope());
        let extensions = checks::allowed(&hosted.cards.card, &call.request, &envelope.head.headers)?;
        let (mut request, mut alias) = (call.request, call.chosen_task_id);
        let again = task_named(&mut request).is_some().then(|| request.clone());
        let mut reply = self.perform(envelope, request, alias.clone(), &extensions).await;
        // Ids of our own are the common case, so a caller's own are looked up only on a miss.
        if reply.as_ref().is_err_and(|error| error.kind == ErrorKind::TaskNotFound)
            && let Some(mut request) = again
            && let Some(id) = task_named(&mut request)
            && let Some(ours) = self.engine.resolve_alias(scope, id).await?
        {
            alias = Some(std::mem::replace(id, ours));
            reply = Box::pin(self.perform(envelope, request, alias.clone(), &extensions)).await;
        }
        Ok(Answer { reply: reply?, extensions, by_alias: alias.is_some() })
    }

    async fn perform(
        &self,
        envelope: &Envelope<'_>,
        request: Request,
        alias: Option<TaskId>,
        extensions: &[String],
    ) -> Result<Reply, Error> {
        let (engine, hosted, scope) = (&self.engine, envelope.pass.hosted(), envelope.pass.scope());
        let mut view = View { alias, history_length: None };
        Ok(Reply::Once(match request {
            Request::Send(send) => {
                view.history_length = send.configuration.history_length;
                let at_once = send.configuration.return_immediately;
                match self.send(envelope, send, &view, extensions, at_once).await?.answer().await? {
                    Ok(task) => view.task(task)?,
                    Err(message) => Response::Message(message),
                }
            }
            Request::Stream(send) => {
                view.history_length = send.configuration.history_length;
                let _open = self.gate.quotas.open_stream(scope)?;
                let follower = self.send(envelope, send, &view, extensions, true).await?.follow().await?;
                let standing = self.gate.standing(envelope.pass, envelope.head);
                return Ok(Reply::Stream(Events { follower, _open, standing, view }));
            }
            Request::Subscribe(id) => {
                let _open = self.gate.quotas.open_stream(scope)?;
                let follower = engine.subscribe(scope, &id, checks::last_event_id(&envelope.head.headers)?).await?;
                let standing = self.gate.standing(envelope.pass, envelope.head);
                return Ok(Reply::Stream(Events { follower, _open, standing, view }));
            }
            Request::Get(get) => {
                view.history_length = get.history_length;
                view.task(engine.get(scope, &get.id).await?)?
            }
            Request::List(list) if self.gate.is_shared(envelope.pass) && list.context_id.is_none() => {
                let problem =
                    "is needed here: this server cannot tell its callers apart, so it lists one context at a time";
                return Err(Error::invalid("contextId", problem));
            }
            Request::List(list) => Response::Tasks(engine.list(scope, list).await?),
            Request::Cancel(id) => view.task(engine.cancel(scope, &id).await?)?,
            Request::SetPush(config) => {
                let task = config.task_id.clone().ok_or_else(|| Error::invalid("taskId", "is missing"))?;
                let hook = engine.check_hook(scope, config, envelope.dialect, view.alias.clone(), "")?;
                Response::PushConfig(engine.set_hook(scope, &task, hook).await?.renamed(view.alias.as_ref()))
            }
            Request::GetPush(task, id) => {
                Response::PushConfig(engine.hook(scope, &task, id.as_deref()).await?.renamed(view.alias.as_ref()))
            }
            Request::ListPush(list) => {
                let mut page = engine.hooks(scope, &list).await?;
                page.configs = page.configs.into_iter().map(|config| config.renamed(view.alias.as_ref())).collect();
                Response::PushConfigs(page)
            }
            Request::DeletePush(task, id) => engine.remove_hook(scope, &task, id).await.map(|()| Response::Deleted)?,
            Request::ExtendedCard => Response::Card(Box::new(hosted.cards.extended(&hosted.app, envelope.host)?)),
        }))
    }

    async fn send(
        &self,
        envelope: &Envelope<'_>,
        request: SendMessage,
        view: &View,
        extensions: &[String],
        wants_opening: bool,
    ) -> Result<Sent, Error> {
        let (hosted, scope) = (envelope.pass.hosted(), envelope.pass.scope());
        checks::message(&request.message)?;
        modes::check(&hosted.cards, &request)?;
        let hook = request.configuration.push.as_deref().cloned().map(|config| {
            let field = "configuration.taskPushNotificationConfig.";
            self.engine.check_hook(scope, config, envelope.dialect, view.alias.clone(), field)
        });
        let header =
            |name: &&str| Some((name.to_string(), envelope.head.headers.get(*name)?.to_str().ok()?.to_owned()));
        let input = Input {
            output_modes: request.configuration.accepted_output_modes.clone(),
            extensions: extensions.to_vec(),
            headers: hosted.app.agent.headers().iter().filter_map(header).collect(),
            _memory: self.gate.quotas.hold_message(scope, envelope.pass.load)?,
            ..Input::default()
        };
        let alias = view.alias.clone().filter(|_| request.message.task_id.is_none());
        alias.iter().try_for_each(|alias| checks::id("id", alias))?;
        let (hook, idempotency_key) = (hook.transpose()?, checks::idempotency_key(&envelope.head.headers)?);
        let submission = Submission { request, input, hook, idempotency_key, alias, wants_opening };
        // Boxed, or a request's state would be as large as a connection's buffers. Those would reuse its memory, and an
        // idle stream would then keep resident what it never touches.
        Box::pin(self.engine.send(scope, submission)).await
    }
}

fn task_named(request: &mut Request) -> Option<&mut TaskId> {
    match request {
        Request::Send(send) | Request::Stream(send) => send.message.task_id.as_mut(),
        Request::Get(get) => Some(&mut get.id),
        Request::Cancel(id) | Request::Subscribe(id) | Request::GetPush(id, _) | Request::DeletePush(id, _) => Some(id),
        Request::SetPush(config) => config.task_id.as_mut(),
        Request::ListPush(list) => Some(&mut list.task_id),
        Request::List(_) | Request::ExtendedCard => None,
    }
}
