//! The process of an MCP server on stdio: its log, and its end.

use std::future::ready;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use nuncio_a2a::client::Secrets;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::io::{self, AsyncRead, DuplexStream};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::spawn_blocking;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

use crate::child::{Child, Program};

/// How long a server has to exit once its input is closed, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_LOG_LINE: usize = 16 << 10;

/// Starts the processes of one program.
pub(super) struct Launcher {
    pub(super) program: Program,
    /// The most bytes in a line.
    pub(super) limit: usize,
    exit: Mutex<Weak<Exit>>,
}

/// Where servers are sent to stop, all at the same time. A runtime that shuts down waits for them.
type Exit = mpsc::Sender<Server>;

/// Dropping it stops the server, as the specification asks: by closing its input, and only then by signals.
pub(super) struct Process(AbortOnDropHandle<()>);

impl Launcher {
    pub(super) fn new(program: &Program, limit: usize) -> Arc<Self> {
        Arc::new(Self { program: program.clone(), limit, exit: Mutex::default() })
    }

    /// Gives the process, what it writes, and what it reads.
    pub(super) async fn start(
        &self,
        toolset: &str,
        secrets: &[SecretString],
    ) -> Result<(Process, ChildStdout, DuplexStream), String> {
        let (child, (input, output, errors)) = self.program.spawn().await.map_err(|error| error.to_string())?;
        let _outputs = [output.as_fd(), errors.as_fd()].map(|pipe| pipe.try_clone_to_owned().ok());
        tokio::spawn(log(errors, toolset.to_owned(), line_by_line(secrets)));
        // The library gets a stand-in for the input, which must close even when the library's task no longer runs.
        let (ours, theirs) = io::duplex(64 << 10);
        let attendant = Attendant { server: Some(Server { child, input: Some(input), _outputs }), exit: self.exit() };
        let task = tokio::spawn(attendant.attend(ours, toolset.to_owned()));
        Ok((Process(AbortOnDropHandle::new(task)), output, theirs))
    }

    /// Only tasks keep it open, so its thread ends when the runtime has dropped those.
    fn exit(&self) -> Arc<Exit> {
        let mut known = self.exit.lock();
        known.upgrade().unwrap_or_else(|| {
            let (exit, leaving) = mpsc::channel();
            spawn_blocking(|| {
                thread::scope(|scope| leaving.into_iter().for_each(|server| _ = scope.spawn(|| drop(server))));
            });
            let exit = Arc::new(exit);
            *known = Arc::downgrade(&exit);
            exit
        })
    }
}

impl Process {
    pub(super) fn has_ended(&self) -> bool {
        self.0.is_finished()
    }
}

/// Dropping it blocks until the process has gone.
struct Server {
    child: Child,
    input: Option<ChildStdin>,
    /// Last words into a closed pipe would end the server before it has saved its work.
    _outputs: [Option<OwnedFd>; 2],
}

impl Drop for Server {
    fn drop(&mut self) {
        self.input = None;
        self.child.see_off(GRACE);
    }
}

/// Dropping it sends its server to the exit.
struct Attendant {
    server: Option<Server>,
    exit: Arc<Exit>,
}

impl Attendant {
    async fn attend(mut self, mut requests: DuplexStream, toolset: String) {
        let Some(Server { child, input: Some(input), .. }) = &mut self.server else { return };
        tokio::select! {
            biased;
            status = child.wait() => {
                let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
                tracing::warn!(toolset, status, "the MCP server has exited");
            }
            _ = io::copy(&mut requests, input) => {}
        }
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        if let Some(server) = self.server.take() {
            // One that cannot be sent is dropped here.
            let _ = self.exit.send(server);
        }
    }
}

/// No line of the log holds the whole of a secret that has several, such as a private key.
fn line_by_line(values: &[SecretString]) -> Secrets {
    let mut secrets = Secrets::default();
    for value in values.iter().map(ExposeSecret::expose_secret) {
        value.lines().chain([value]).for_each(|text| secrets.add(text));
    }
    secrets
}

/// Reads to the end whatever comes, since a full pipe would stop the program.
async fn log(errors: ChildStderr, toolset: String, secrets: Secrets) {
    let write = |line: Bytes| {
        let line = secrets.mask_error(String::from_utf8_lossy(&line).trim_end().to_owned());
        tracing::info!(toolset, line, "the MCP server says");
        ready(())
    };
    lines(errors).for_each(write).await;
}

/// A line that is too long is left out whole, since half a secret would not be masked.
fn lines(pipe: impl AsyncRead + Unpin) -> impl Stream<Item = Bytes> {
    let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], LONGEST_LOG_LINE);
    stream::unfold(FramedRead::new(pipe, codec), async |mut lines| match lines.next().await? {
        Ok(line) => Some((line, lines)),
        Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
            // After an error the reader gives one `None`, and then goes on.
            lines.next().await;
            Some(("[A long line is left out.]".into(), lines))
        }
        Err(AnyDelimiterCodecError::Io(_)) => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_secret_is_masked() {
        let secrets = line_by_line(&["--BEGIN--\r\nMIIEvQ\r\n--END--".into()]);
        assert_eq!(
            ["bad: --BEGIN--", "MIIEvQ"].map(|line| secrets.mask_error(line.into())),
            ["bad: [secret]", "[secret]"]
        );
    }

    #[tokio::test]
    async fn the_log_goes_on_after_a_long_line() {
        let written = format!("before\n{}\nafter\n", "x".repeat(5 * LONGEST_LOG_LINE));
        assert_eq!(
            lines(written.as_bytes()).collect::<Vec<_>>().await,
            ["before", "[A long line is left out.]", "after"]
        );
    }
}
