//! Child processes. Each runs with no shell, in a process group of its own, and sees almost none of our environment.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use secrecy::{ExposeSecret, SecretString};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::secret::{Secret, Unreadable};

/// What a program needs to find its interpreter, its files, its locale and the system's certificates.
const INHERITED: &[&str] =
    &["PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "SSL_CERT_FILE", "SSL_CERT_DIR"];

const SIGTERM: i32 = 15;
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

/// A program that an app file names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Program {
    /// A name to look for in `PATH`, or a path from [`folder`](Self::folder).
    pub(crate) name: String,
    /// Its arguments.
    pub(crate) arguments: Vec<String>,
    /// Its own environment variables.
    pub(crate) env: Vec<(String, EnvSource)>,
    /// Where it runs: the app file's folder, as an absolute path.
    pub(crate) folder: PathBuf,
}

/// Where an environment variable's value comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum EnvSource {
    /// The app file.
    Fixed(String),
    /// A secret, read at each start.
    Secret(Secret),
}

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    /// One of its secrets is missing.
    #[error(transparent)]
    Secret(#[from] Unreadable),
    /// The system refused.
    #[error("cannot run {0:?}: {1}")]
    Spawn(String, io::Error),
}

/// A running program. Dropping it kills every process in its group.
#[derive(Debug)]
pub(crate) struct Child(Box<dyn ChildWrapper>);

/// A child's standard input, output and error.
pub(crate) type Pipes = (ChildStdin, ChildStdout, ChildStderr);

impl Program {
    async fn command(&self) -> Result<CommandWrap, Unreadable> {
        let mut command = Command::new(self.path().unwrap_or_else(|| self.name.as_str().into()));
        command.args(&self.arguments).current_dir(&self.folder).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        for (name, source) in &self.env {
            match source {
                EnvSource::Fixed(value) => command.env(name, value),
                EnvSource::Secret(secret) => command.env(name, secret.read().await?.expose_secret()),
            };
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        command.wrap(ProcessGroup::leader());
        Ok(command)
    }

    /// Finds, without running it, whether the program and its secrets are there.
    pub(crate) async fn check(&self) -> Result<(), StartError> {
        let command = self.command().await?;
        let path = command.command().as_std().get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
        let (places, place) = match (self.path(), path) {
            (Some(file), _) => (vec![file], format!("in {}", self.folder.display())),
            (None, Some(path)) => (
                env::split_paths(path).map(|folder| self.folder.join(folder).join(&self.name)).collect(),
                "in PATH".into(),
            ),
            (None, None) => return Ok(()),
        };
        let files: Vec<_> = places.iter().filter_map(|place| place.metadata().ok()).filter(Metadata::is_file).collect();
        let problem = match &files[..] {
            [] => format!("there is no such program {place}"),
            files if files.iter().any(|file| file.mode() & 0o111 != 0) => return Ok(()),
            _ => "it is not executable; use chmod +x, or name its interpreter first".into(),
        };
        Err(StartError::Spawn(self.name.clone(), io::Error::other(problem)))
    }

    /// The secrets in its environment as they are now, which each start reads anew.
    pub(crate) async fn secrets(&self) -> Result<Vec<SecretString>, Unreadable> {
        let mut values = Vec::new();
        for (_, source) in &self.env {
            if let EnvSource::Secret(secret) = source {
                values.push(secret.read().await?);
            }
        }
        Ok(values)
    }

    /// Starts the program.
    pub(crate) async fn spawn(&self) -> Result<(Child, Pipes), StartError> {
        let refused = |error| StartError::Spawn(self.name.clone(), error);
        let mut child = Child(self.command().await?.spawn().map_err(refused)?);
        match (child.0.stdin().take(), child.0.stdout().take(), child.0.stderr().take()) {
            (Some(input), Some(output), Some(errors)) => Ok((child, (input, output, errors))),
            _ => Err(refused(io::ErrorKind::BrokenPipe.into())),
        }
    }

    /// Where the program is, unless it is to be looked for.
    fn path(&self) -> Option<PathBuf> {
        self.name.contains('/').then(|| self.folder.join(&self.name))
    }
}

impl Child {
    /// Waits for the program to exit, then kills what it left running, which may hold its pipes open.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.0.inner_mut().wait().await;
        self.kill();
        status
    }

    /// Blocks until the program has gone. It has `grace` to exit by itself, and as long again after `SIGTERM`.
    pub(crate) fn see_off(&mut self, grace: Duration) {
        if self.0.id().is_none() {
            return;
        }
        if !self.exits_within(grace) && self.0.signal(SIGTERM).is_ok() {
            self.exits_within(grace);
        }
        self.kill();
    }

    fn exits_within(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        while matches!(self.0.inner_mut().try_wait(), Ok(None)) {
            if Instant::now() >= deadline {
                return false;
            }
            thread::sleep(BETWEEN_LOOKS);
        }
        true
    }

    fn kill(&mut self) {
        // It fails only when the group is empty.
        let _ = self.0.start_kill();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // A child that was waited for has no id, and its group's may be another's by now.
        if self.0.id().is_some() {
            self.kill();
        }
    }
}
