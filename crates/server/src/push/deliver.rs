//! Posting a task's events to its webhooks: in order, at least once, and never in the task's way.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::select;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use nuncio_a2a::{Artifacts, Encoded, Error, Event, PushConfig, Timestamp};

use super::TOKEN_HEADER;
use super::attempt::{Delivery, Recent};
use super::guard::{AllowedWebhook, Guard};
use crate::engine::is_message;
use crate::engine::live::{Live, State};
use crate::engine::record::{Hook, Note};
use crate::rename::Rename;

const TIMEOUT: Duration = Duration::from_secs(15);
/// With pauses that double from one second to ten minutes, that is about an hour.
const MAX_ATTEMPTS: u32 = 15;
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Chunks are joined until they reach this many bytes of log.
const MAX_JOINED: usize = 1 << 20;

pub(crate) struct Pusher {
    pub(super) guard: Guard,
    pub(crate) recent: Recent,
    /// Made on first use, since loading the system's certificates would slow every start.
    /// The second shows the client certificate, and is for the hosts that the operator lists.
    clients: [OnceLock<Result<reqwest::Client, String>>; 2],
}

enum Failure {
    /// The receiver will never take this event.
    Refused(StatusCode),
    Passing(String),
}

impl Pusher {
    pub(crate) fn new(allowed: Vec<AllowedWebhook>) -> Self {
        let (recent, clients) = Default::default();
        Self { guard: Guard(allowed.into()), recent, clients }
    }

    async fn post(&self, hook: &Hook, event: &Event) -> Result<(), Failure> {
        // Checked again, since the operator's list may have changed with a restart.
        let url = self.guard.check(&hook.config.url).map_err(Failure::Passing)?;
        let (is_listed, tls) = (self.guard.lists(&url), nuncio_a2a::client::Tls::installed());
        // A proxy or a redirect would dial addresses that the guard has not seen.
        let client = self.clients[usize::from(is_listed)].get_or_init(|| {
            let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            let builder = if is_listed { tls.used_by(builder) } else { tls.trusted_by(builder) };
            builder.dns_resolver(self.guard.clone()).timeout(TIMEOUT).build().map_err(|error| error.to_string())
        });
        let client = client.clone().map_err(Failure::Passing)?;
        let (content_type, body) = hook.dialect.write_push(event);
        let request =
            client.post(url).header(CONTENT_TYPE, content_type).headers(headers(&hook.config).unwrap_or_default());
        let failed = |error: reqwest::Error| Failure::Passing(crate::causes(&error.without_url()));
        match request.body(body).send().await.map_err(failed)?.status() {
            status if status.is_success() => Ok(()),
            status @ (StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY) => {
                Err(Failure::Refused(status))
            }
            status => Err(Failure::Passing(format!("it answered {status}"))),
        }
    }
}

/// The headers that a config asks for, or the name of its field that no header can hold.
pub(super) fn headers(config: &PushConfig) -> Result<HeaderMap, &'static str> {
    let secret = |text: &str, field: &'static str| -> Result<_, &'static str> {
        let mut value = HeaderValue::from_str(text).map_err(|_| field)?;
        value.set_sensitive(true);
        Ok(value)
    };
    let mut headers = HeaderMap::new();
    if let Some(token) = &config.token {
        headers.insert(TOKEN_HEADER, secret(token, "token")?);
    }
    if let Some(authentication) = &config.authentication
        && let Some(credentials) = &authentication.credentials
    {
        let value = format!("{} {credentials}", authentication.scheme);
        headers.insert(AUTHORIZATION, secret(value.trim_start(), "authentication")?);
    }
    Ok(headers)
}

impl Live {
    /// Gives a worker to each hook that has, or may soon have, events to deliver.
    pub(crate) fn deliver(self: &Arc<Self>, state: &mut State) {
        let ids = state.record.hooks.iter().filter(|(_, hook)| state.may_need(hook)).map(|(id, _)| id.clone());
        for id in ids.collect::<Vec<_>>() {
            if state.delivering.insert(id.clone()) {
                state.followers += 1;
                self.flush(state);
                let (live, served) = (self.clone(), self.engine.webhooks.count(&self.scope));
                self.engine.spawn_until_stopped(async move {
                    live.while_ours(pin!(live.work_for(id))).await;
                    drop(served);
                });
            }
        }
    }

    async fn work_for(self: &Arc<Self>, id: String) {
        while let Some(hook) = self.until(|state| self.hook_with_news(state, &id)).await {
            let Ok((event, cursor)) = self.next_notification(&hook).await else {
                // The store is away, and the log is where it was.
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let posted = match event {
                Some(event) => {
                    let posted = self.engine.pusher.post(&hook, &event.renamed(hook.alias.as_ref())).await;
                    crate::metrics::count_webhook(posted.is_ok());
                    self.note_post(&hook, cursor, posted.as_ref().err());
                    posted
                }
                None => Ok(()),
            };
            let (task, attempt) = (&self.id, hook.failures + 1);
            let advance_to = match posted {
                Ok(()) => cursor,
                Err(Failure::Refused(status)) => {
                    tracing::warn!(%task, config = id, "a webhook refused an event with {status}; going on to the next");
                    cursor
                }
                Err(Failure::Passing(cause)) if attempt >= MAX_ATTEMPTS => {
                    tracing::warn!(%task, config = id, cause, "giving up on the events that a webhook has missed");
                    self.lock().record.last_event
                }
                Err(Failure::Passing(cause)) => {
                    tracing::warn!(%task, config = id, attempt, cause, "a webhook failed; it will be tried again");
                    self.pause_after_failure(&id, hook).await;
                    continue;
                }
            };
            self.lock().note(Note::HookAdvanced(id.clone(), advance_to));
        }
    }

    fn note_post(&self, hook: &Hook, event: u64, failure: Option<&Failure>) {
        let attempt = hook.failures + 1;
        let (problem, is_retried) = match failure {
            None => (None, false),
            Some(Failure::Refused(status)) => (Some(format!("it answered {status}")), false),
            Some(Failure::Passing(cause)) => (Some(cause.clone()), attempt < MAX_ATTEMPTS),
        };
        let origin =
            url::Url::parse(&hook.config.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let delivery = Delivery { time: Timestamp::now(), origin, event, attempt, problem, is_retried };
        self.engine.pusher.recent.add(self.scope.app.clone(), self.id.clone(), delivery.clone());
        self.lock().note(Note::Posted(Box::new(delivery)));
    }

    /// The hook once it has something to deliver, or `Some(None)` once its worker can go.
    fn hook_with_news(self: &Arc<Self>, state: &mut State, id: &str) -> Option<Option<Hook>> {
        match state.record.hooks.get(id).filter(|hook| state.may_need(hook)) {
            Some(hook) => (hook.cursor < state.log.last_event()).then(|| Some(hook.clone())),
            None => {
                state.delivering.remove(id);
                state.followers -= 1;
                self.flush(state);
                Some(None)
            }
        }
    }

    /// What to post next, and the number of the last event that it covers.
    async fn next_notification(self: &Arc<Self>, hook: &Hook) -> Result<(Option<Event>, u64), Error> {
        if hook.dialect.pushes_whole_task() {
            let now = self.lock().snapshot();
            self.confirm(now.mark).await?;
            return Ok((Some(Event::Task(now.task.into_value()?)), now.last_event));
        }
        let (mut joined, mut cursor, mut size) = (None, hook.cursor, 0);
        loop {
            let Some(lines) = self.lock().log.after(cursor) else { return Ok((joined, cursor)) };
            for line in lines {
                size += line.len();
                if !is_message(&line) {
                    let event = Encoded::<Event>::from_json(line).into_value()?;
                    match &mut joined {
                        None => joined = Some(event),
                        Some(earlier) => {
                            if size > MAX_JOINED || !join(earlier, &event) {
                                return Ok((joined, cursor));
                            }
                        }
                    }
                }
                cursor += 1;
            }
        }
    }

    /// Waits out the back-off, unless the config is replaced or removed meanwhile.
    async fn pause_after_failure(self: &Arc<Self>, id: &str, mut hook: Hook) {
        let pause = LONGEST_PAUSE.min(Duration::from_secs(1 << hook.failures));
        hook.failures += 1;
        {
            let mut state = self.lock();
            state.note(Note::HookFailed(id.to_owned()));
            self.flush(&mut state);
        }
        let changed = self.until(|state| (state.record.hooks.get(id) != Some(&hook)).then_some(()));
        select(pin!(tokio::time::sleep(pause)), pin!(changed)).await;
    }
}

impl State {
    fn may_need(&self, hook: &Hook) -> bool {
        self.may_write() && (hook.cursor < self.record.last_event || self.running && !self.record.state().is_terminal())
    }
}

/// Adds `next` to `earlier` if it is the next chunk of the same artifact.
fn join(earlier: &mut Event, next: &Event) -> bool {
    let (Event::Artifact(earlier), Event::Artifact(next)) = (earlier, next) else { return false };
    if !next.append || next.artifact.artifact_id != earlier.artifact.artifact_id {
        return false;
    }
    let mut artifacts = Artifacts::from(vec![std::mem::take(&mut earlier.artifact)]);
    artifacts.append(&next.artifact);
    earlier.artifact = artifacts.into_iter().next().unwrap_or_default();
    earlier.last_chunk = next.last_chunk;
    true
}
