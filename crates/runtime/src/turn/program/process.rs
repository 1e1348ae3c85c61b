//! One run of a program. Dropping it, as a cancel or a time-out does, kills the program's process group.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::sync::CancellationToken;

use super::masking::Masking;
use super::output::{Fault, Output};
use crate::app::Agent;
use crate::child::{Program, StartError};
use crate::turn::journal::End;
use crate::turn::results;

/// About how much of a failed program's standard error is logged.
const LOGGED: usize = 4096;
/// How long the pipe of a program that has exited may stay open and empty.
const QUIET: Duration = Duration::from_millis(500);

/// Gives `Ok` if the program exited well, or wrote an error for the caller.
pub(super) async fn run(agent: &Agent, program: &Program, input: &[u8], output: &mut Output<'_>) -> Result<(), End> {
    let start = async {
        output.masking = Masking::of(&program.secrets().await?);
        program.spawn().await
    };
    let (mut child, (mut stdin, stdout, stderr)) = start.await.map_err(|cause: StartError| {
        tracing::error!(agent = agent.name, %cause, "a program did not start");
        results::error("The program could not be started.")
    })?;
    let exited = &CancellationToken::new();
    let (stdout, stderr) = (until_quiet(stdout, exited), until_quiet(stderr, exited));
    let feed = async move {
        // A program need not read its input.
        exited.run_until_cancelled(stdin.write_all(input)).await;
        Ok(())
    };
    let mut errors = Vec::new();
    let exit = async { Ok(child.wait().await.inspect(|_| exited.cancel())?) };
    let (end, cause) = match tokio::try_join!(exit, feed, output.read(stdout), keep_tail(stderr, &mut errors)) {
        Ok((status, ..)) if status.success() || output.error.is_some() => return Ok(()),
        Ok((status, ..)) => (results::error(&format!("The program failed ({status}).")), status.to_string()),
        // It is stopped in the middle of its work.
        Err(Fault(what, cause)) => (results::unknown(&what), format!("{what} {cause}")),
    };
    drop(child);
    let cause = output.masking.secrets.mask_error(cause);
    let stderr = output.masking.secrets.mask_error(String::from_utf8_lossy(&errors).into_owned());
    let stderr = stderr[stderr.floor_char_boundary(stderr.len().saturating_sub(LOGGED))..].trim();
    tracing::error!(agent = agent.name, cause, stderr, "a program failed");
    Err(end)
}

/// A daemon that the program has started is outside its group, and may hold the pipe open for good.
fn until_quiet(pipe: impl AsyncRead + Unpin, exited: &CancellationToken) -> impl AsyncRead + Unpin {
    let next = move |mut pieces: ReaderStream<_>| async move {
        let quiet = async {
            exited.cancelled().await;
            tokio::time::sleep(QUIET).await;
        };
        let piece = tokio::select! {
            biased;
            piece = pieces.next() => piece,
            () = quiet => None,
        };
        Some((piece?, pieces))
    };
    StreamReader::new(Box::pin(stream::unfold(ReaderStream::with_capacity(pipe, 1 << 16), next).fuse()))
}

/// Keeps far more than is logged, so that no secret is cut in two before it can be recognised.
async fn keep_tail(mut stderr: impl AsyncRead + Unpin, tail: &mut Vec<u8>) -> Result<(), Fault> {
    while stderr.read_buf(tail).await? > 0 {
        if tail.len() > 32 * LOGGED {
            tail.drain(..tail.len() - 16 * LOGGED);
        }
    }
    Ok(())
}
