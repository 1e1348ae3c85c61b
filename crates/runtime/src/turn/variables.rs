//! Which variables cross an app's edges, and under what names.

use nuncio_a2a::{Error, Json, Message, Metadata, SendMessage};

use super::journal::Session;
use crate::AgentContext;
use crate::app::{App, Mapping, Variable};
use crate::python::Changes;

impl Session {
    /// A write-only variable has no value here, so whatever shows or sends variables leaves it out.
    pub(crate) fn value<'a>(&'a self, variable: &'a Variable) -> Option<&'a Json> {
        self.credential(variable).filter(|_| !variable.write_only)
    }

    /// The value even of a write-only variable, for a request's header.
    pub(crate) fn credential<'a>(&'a self, variable: &'a Variable) -> Option<&'a Json> {
        self.variables.get(&variable.name).or(variable.default.as_ref())
    }

    pub(crate) fn value_named<'a>(&'a self, app: &'a App, name: &str) -> Option<&'a Json> {
        self.value(app.variables.iter().find(|variable| variable.name == name)?)
    }

    /// What the caller may know.
    pub(crate) fn for_caller(&self, app: &App) -> AgentContext {
        let public = app.variables.iter().filter(|variable| !variable.internal);
        let variables = public.filter_map(|variable| Some((&variable.name, self.value(variable)?.clone()))).collect();
        AgentContext { variables, closed: self.closed }
    }

    /// What code and programs may read: the same as a prompt.
    pub(super) fn readable(&self, app: &App) -> Metadata {
        app.variables.iter().filter_map(|variable| Some((&variable.name, self.value(variable)?.clone()))).collect()
    }

    pub(super) fn for_code(&self, app: &App) -> Metadata {
        let is_undeclared = |name: &str| app.variables.iter().all(|variable| variable.name != name);
        let own = self.undeclared.iter().filter(|(name, _)| is_undeclared(name));
        let mut variables: Metadata = own.map(|(name, value)| (name, value.clone())).collect();
        variables.merge(&self.readable(app));
        for (name, value) in app[app.root_agent].instruction.predefined() {
            if variables.get(name).is_none_or(|set| set.as_str() == "null") {
                variables.insert(name, value.parse::<Json>().expect("a predefined value is JSON"));
            }
        }
        variables
    }

    /// What a remote agent is sent.
    pub(super) fn for_remote(&self, app: &App, mappings: &[Mapping]) -> Metadata {
        mappings.iter().filter_map(|mapping| Some((&mapping.theirs, self.value(&app[mapping.ours])?.clone()))).collect()
    }
}

/// The variables that a caller has sent: those that it may set, and the names of the others.
pub(super) fn from_caller(app: &App, request: &Metadata, message: &Message) -> Result<(Metadata, Vec<String>), Error> {
    let (mut taken, mut ignored) = (Metadata::default(), Vec::new());
    for (place, metadata) in [("metadata", request), ("message.metadata", &message.metadata)] {
        let field = || format!("{place}.{}", AgentContext::KEY);
        let mut context = AgentContext::default();
        context.absorb(metadata).map_err(|error| Error::invalid(field(), error))?;
        for (name, value) in context.variables.iter() {
            match app.variables.iter().find(|variable| variable.name == name && !variable.internal) {
                Some(variable) => {
                    let refuse = |mismatch| Error::invalid(format!("{}.variables.{name}", field()), mismatch);
                    variable.schema.check(value.as_str()).map_err(refuse)?;
                    taken.insert(name, value.clone());
                }
                None => ignored.push(name.to_owned()),
            }
        }
    }
    Ok((taken, ignored))
}

/// Takes the write-only variables out of a request, before it is kept or passed on. Gives those that it may set.
pub(crate) fn withhold(app: &App, request: &mut SendMessage) -> Result<Metadata, Error> {
    let write_only = || app.variables.iter().filter(|variable| variable.write_only);
    if write_only().next().is_none() {
        return Ok(Metadata::default());
    }
    let (taken, _) = from_caller(app, &request.metadata, &request.message)?;
    for metadata in [&mut request.metadata, &mut request.message.metadata] {
        let is_withheld = |name: &str| write_only().any(|variable| variable.name == name);
        AgentContext::withhold(metadata, is_withheld).map_err(|error| Error::invalid(AgentContext::KEY, error))?;
    }
    Ok(write_only().filter_map(|variable| Some((&variable.name, taken.get(&variable.name)?.clone()))).collect())
}

/// Checks what code has set. `None` clears a variable of any type.
pub(super) fn from_code(app: &App, Changes { set, removed, .. }: Changes) -> Result<Changes, String> {
    let mut changes = Changes { removed, ..Changes::default() };
    for (name, value) in set.iter() {
        let Some(variable) = app.variables.iter().find(|variable| variable.name == name) else {
            changes.undeclared.insert(name, value.clone());
            continue;
        };
        if value.as_str() != "null" {
            let refuse = |mismatch| format!("it set the variable {name:?} against its schema: {mismatch}");
            variable.schema.check(value.as_str()).map_err(refuse)?;
        }
        changes.set.insert(name, value.clone());
    }
    Ok(changes)
}

/// The variables that a remote agent has sent and may set, under our names.
pub(super) fn from_remote(app: &App, remote: &str, mappings: &[Mapping], sent: &Metadata) -> Metadata {
    let (mut taken, mut ignored) = (Metadata::default(), Vec::new());
    for (name, value) in sent.iter() {
        let Some(mapping) = mappings.iter().find(|mapping| mapping.theirs == name) else {
            ignored.push(name);
            continue;
        };
        let ours = &app[mapping.ours];
        match ours.schema.check(value.as_str()) {
            Ok(()) => taken.insert(&ours.name, value.clone()),
            Err(mismatch) => tracing::warn!(app = app.name, remote, name, "ignored an output variable: {mismatch}"),
        }
    }
    if !ignored.is_empty() {
        tracing::info!(app = app.name, remote, names = ?ignored, "ignored variables that are not mapped");
    }
    taken
}
