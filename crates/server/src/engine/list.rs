//! Listing tasks.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nuncio_a2a::{Artifacts, ContextId, Encoded, Error, ListTasks, Task, TaskId, TaskPage, TaskState};

use super::live::Live;
use super::{Engine, public_task};
use crate::store::{Filter, Scope};

impl Engine {
    pub(crate) async fn list(&self, scope: &Scope, request: ListTasks) -> Result<TaskPage<Encoded<Task>>, Error> {
        let page_size = request.page_size.unwrap_or(50);
        if !(1..=100).contains(&page_size) {
            return Err(Error::invalid("pageSize", "must be from 1 to 100"));
        }
        let filter = Filter {
            context_id: request.context_id,
            state: Some(request.status).filter(|state| *state != TaskState::Unspecified),
            // Callers see milliseconds, so a task counts as being from the start of its own.
            since: request.status_timestamp_after.map(|time| (time.as_micros() + 999).div_euclid(1000) * 1000),
            after: request.page_token.as_deref().map(read_token).transpose()?,
            limit: page_size as usize,
        };
        self.commit_running(scope, filter.context_id.as_ref()).await?;
        let page = self.store.list(scope, filter).await?;
        let next_page_token =
            page.tasks.last().filter(|_| page.more).map(|last| write_token(last.head.status_time, &last.head.id));
        let tasks = page.tasks.into_iter().map(|stored| {
            let task = public_task(stored)?;
            if request.include_artifacts && request.history_length.is_none() {
                return Ok(task);
            }
            let mut task = task.into_value()?;
            task.limit_history(request.history_length.unwrap_or(u32::MAX));
            if !request.include_artifacts {
                task.artifacts = Artifacts::default();
            }
            Ok(task.into())
        });
        let tasks = tasks.collect::<Result<_, Error>>()?;
        Ok(TaskPage::new(tasks, next_page_token.unwrap_or_default(), page_size, page.total))
    }

    /// Running tasks are written only on demand, and a list demands it.
    pub(super) async fn commit_running(&self, scope: &Scope, context_id: Option<&ContextId>) -> Result<(), Error> {
        self.commit_where(|live| live.scope == *scope && context_id.is_none_or(|id| *id == live.context_id)).await
    }

    pub(super) async fn commit_where(&self, is_wanted: impl Fn(&Live) -> bool) -> Result<(), Error> {
        let mut behind = Vec::new();
        for live in self.live_tasks() {
            if is_wanted(&live) {
                let mut state = live.lock();
                live.flush(&mut state);
                let mark = state.mark();
                drop(state);
                behind.push((live, mark));
            }
        }
        for (live, mark) in behind {
            live.confirm(mark).await.or_else(|error| if live.lock().is_refused { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}

pub(super) fn write_token(status_time: i64, id: &TaskId) -> String {
    URL_SAFE_NO_PAD.encode(format!("{status_time} {id}"))
}

pub(super) fn read_token(token: &str) -> Result<(i64, TaskId), Error> {
    let read = || {
        let text = String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let (time, id) = text.split_once(' ')?;
        Some((time.parse().ok()?, id.into()))
    };
    read().ok_or_else(|| Error::invalid("pageToken", "not a token that this server gave out"))
}
