//! The process of an MCP server on stdio: its log, and its end.

use std::future::ready;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use nuncio_a2a::client::Secrets;
use tokio::io::{self, AsyncRead, DuplexStream};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::runtime::Handle;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

use crate::child::{Child, Program};

/// How long a server has to exit once its input is closed, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_LOG_LINE: usize = 16 << 10;

/// Dropping it stops the server, as the specification asks: by closing its input, and only then by signals.
pub(super) struct Process(AbortOnDropHandle<()>);

impl Process {
    /// Gives the process, what it writes, and what it reads.
    pub(super) async fn start(
        program: &Program,
        toolset: &str,
        secrets: Secrets,
    ) -> Result<(Self, ChildStdout, DuplexStream), String> {
        let (child, (input, output, errors)) = program.spawn().await.map_err(|error| error.to_string())?;
        let _outputs = [output.as_fd(), errors.as_fd()].map(|pipe| pipe.try_clone_to_owned().ok());
        tokio::spawn(log(errors, toolset.to_owned(), secrets));
        // The library gets a stand-in for the input, which must close even when the library's task no longer runs.
        let (ours, theirs) = io::duplex(64 << 10);
        let attendant = Attendant(Some(Server { child, input: Some(input), _outputs }));
        let task = tokio::spawn(attendant.attend(ours, toolset.to_owned()));
        Ok((Self(AbortOnDropHandle::new(task)), output, theirs))
    }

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

/// Drops its server on a thread that may block. A runtime that is shutting down waits for that, or does it itself.
struct Attendant(Option<Server>);

impl Attendant {
    async fn attend(mut self, mut requests: DuplexStream, toolset: String) {
        let Some(Server { child, input: Some(input), .. }) = &mut self.0 else { return };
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
        if let (Ok(runtime), server) = (Handle::try_current(), self.0.take()) {
            runtime.spawn_blocking(|| drop(server));
        }
    }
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

    #[tokio::test]
    async fn the_log_goes_on_after_a_long_line() {
        let written = format!("before\n{}\nafter\n", "x".repeat(5 * LONGEST_LOG_LINE));
        assert_eq!(
            lines(written.as_bytes()).collect::<Vec<_>>().await,
            ["before", "[A long line is left out.]", "after"]
        );
    }
}
