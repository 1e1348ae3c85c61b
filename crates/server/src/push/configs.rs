//! Setting, reading and removing a task's push configs.

use std::sync::Arc;

use nuncio_a2a::wire::Dialect;
use nuncio_a2a::{Error, ErrorKind, ListPushConfigs, PushConfig, PushConfigPage, TaskId, new_id};

use super::deliver::headers;
use crate::engine::Engine;
use crate::engine::change::Change;
use crate::engine::live::State;
use crate::engine::record::{Hook, Note};
use crate::service::checks;
use crate::store::Scope;

const MAX_HOOKS: usize = 32;
/// A config stays in memory while its webhook is down, and few servers take a longer request head.
const MAX_SIZE: usize = 16 << 10;

impl Engine {
    /// Checks a caller's config. `field` is where it stands in the request.
    pub(crate) fn check_hook(
        &self,
        scope: &Scope,
        config: PushConfig,
        dialect: Dialect,
        alias: Option<TaskId>,
        field: &str,
    ) -> Result<Hook, Error> {
        let id = config.id.as_ref().filter(|id| !id.is_empty());
        id.into_iter().try_for_each(|id| checks::id(&format!("{field}id"), id))?;
        self.pusher.guard.check(&config.url).map_err(|problem| Error::invalid(format!("{field}url"), problem))?;
        headers(&config)
            .map_err(|part| Error::invalid(format!("{field}{part}"), "cannot be sent in an HTTP header"))?;
        if serde_json::to_vec(&config).map_err(Error::internal)?.len() > MAX_SIZE {
            let problem = format!("with its token and credentials, is longer than {} KiB", MAX_SIZE >> 10);
            return Err(Error::invalid(format!("{field}url"), problem));
        }
        self.webhooks.check_room(scope)?;
        Ok(Hook { config, dialect, alias, cursor: 0, failures: 0 })
    }
}

impl Hook {
    /// Fills in the config's ids.
    pub(crate) fn of_task(mut self, task: &TaskId) -> Self {
        // Before 1.0 a config with no id is the task's one config, and goes by the task's id.
        let unnamed = || if self.dialect.version() == "1.0" { new_id() } else { task.to_string() };
        self.config.id.get_or_insert_with(unnamed);
        self.config.task_id = Some(task.clone());
        self
    }

    fn id(&self) -> &str {
        self.config.id.as_deref().unwrap_or_default()
    }
}

impl State {
    pub(crate) fn check_room_for(&self, hook: &Hook) -> Result<(), Error> {
        if self.record.hooks.len() < MAX_HOOKS || self.record.hooks.contains_key(hook.id()) {
            return Ok(());
        }
        Err(Error::invalid("id", format!("a task can have at most {MAX_HOOKS} push configs")))
    }

    /// Adds a hook, or replaces the one with its id and goes on from where that one was.
    pub(crate) fn set_hook(&mut self, mut hook: Hook) {
        hook.cursor = self.record.hooks.get(hook.id()).map_or(hook.cursor, |replaced| replaced.cursor);
        self.note(Note::HookSet(hook.id().to_owned(), Box::new(hook)));
    }
}

impl Engine {
    pub(crate) async fn set_hook(
        self: &Arc<Self>,
        scope: &Scope,
        task: &TaskId,
        hook: Hook,
    ) -> Result<PushConfig, Error> {
        let hook = Box::new(hook.of_task(task));
        self.change(scope, task, Change::SetHook(hook.clone())).await.map(|_| hook.config)
    }

    pub(crate) async fn hook(
        self: &Arc<Self>,
        scope: &Scope,
        task: &TaskId,
        id: Option<&str>,
    ) -> Result<PushConfig, Error> {
        self.with_hooks(scope, task, |state| {
            let hooks = &state.record.hooks;
            let hook = id.map_or_else(|| hooks.get(task.as_str()).or(hooks.values().next()), |id| hooks.get(id));
            let missing = || Error::new(ErrorKind::TaskNotFound, "The task has no such push config");
            hook.map(|hook| hook.config.clone()).ok_or_else(missing)
        })
        .await
    }

    pub(crate) async fn hooks(
        self: &Arc<Self>,
        scope: &Scope,
        request: &ListPushConfigs,
    ) -> Result<PushConfigPage, Error> {
        self.with_hooks(scope, &request.task_id, |state| {
            let size = request.page_size.filter(|size| *size > 0).map_or(MAX_HOOKS, |size| size as usize);
            let mut hooks = state.record.hooks.range(request.page_token.clone().unwrap_or_default()..);
            let configs = hooks.by_ref().take(size).map(|(_, hook)| hook.config.clone()).collect();
            Ok(PushConfigPage::new(configs, hooks.next().map(|(id, _)| id.clone()).unwrap_or_default()))
        })
        .await
    }

    pub(crate) async fn remove_hook(self: &Arc<Self>, scope: &Scope, task: &TaskId, id: String) -> Result<(), Error> {
        self.change(scope, task, Change::RemoveHook(id)).await.map(drop)
    }

    async fn with_hooks<T>(
        self: &Arc<Self>,
        scope: &Scope,
        task: &TaskId,
        use_hooks: impl FnOnce(&State) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let live = self.open(scope, task).await?;
        let (value, mark) = {
            let state = live.lock();
            (use_hooks(&state)?, state.mark())
        };
        live.confirm(mark).await?;
        Ok(value)
    }
}
