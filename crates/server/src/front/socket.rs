//! A socket whose small writes go out together.
//!
//! HTTP/2 flushes between a gRPC reply and its trailers, and between the replies of one connection. A write to the
//! kernel costs about as much as a whole task, so the flush is put off until the connection has nothing more to do.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// A write that would take the gathered bytes past this goes straight to the kernel.
const GATHERED: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Socket(Arc<Mutex<Gathering>>);

/// Unlike a `BufWriter`, it has no buffer while it has nothing to write, so an idle stream holds none.
struct Gathering {
    stream: TcpStream,
    unsent: Vec<u8>,
}

impl Gathering {
    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            let sent = ready!(Pin::new(&mut self.stream).poll_write(cx, &self.unsent))?;
            self.unsent.drain(..sent);
        }
        self.unsent = Vec::new();
        Poll::Ready(Ok(()))
    }
}

impl Socket {
    pub(super) fn new(stream: TcpStream) -> Self {
        Self(Arc::new(Mutex::new(Gathering { stream, unsent: Vec::new() })))
    }

    /// Runs a connection on this socket to its end, and flushes each time that it pauses.
    pub(super) async fn drive(&self, mut connection: Pin<&mut impl Future>) {
        let flush = |cx: &mut Context<'_>| self.0.lock().poll_send(cx);
        let run = poll_fn(|cx| match (connection.as_mut().poll(cx), flush(cx)) {
            (Poll::Ready(_), _) | (_, Poll::Ready(Err(_))) => Poll::Ready(()),
            _ => Poll::Pending,
        });
        run.await;
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.lock().stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let (socket, length) = (&mut *self.0.lock(), slices.iter().map(|slice| slice.len()).sum());
        if socket.unsent.len() + length > GATHERED {
            ready!(socket.poll_send(cx))?;
            return Pin::new(&mut socket.stream).poll_write_vectored(cx, slices);
        }
        socket.unsent.reserve(length);
        slices.iter().for_each(|slice| socket.unsent.extend_from_slice(slice));
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// This does flush, so a connection that ends well loses nothing.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let socket = &mut *self.0.lock();
        ready!(socket.poll_send(cx))?;
        Pin::new(&mut socket.stream).poll_shutdown(cx)
    }
}
