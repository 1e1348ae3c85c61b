//! What the peers' echo agents share with `nuncio serve --echo`.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};

pub const ARTIFACT: &str = "echo";
/// On this text the task never ends.
pub const HOLD: &str = "stay working 3600";
pub const CHUNK: &str = "0123456789abcdefghij";

/// The N of a message that reads `stream N`.
pub fn chunks_asked(text: Option<&str>) -> Option<usize> {
    text?.strip_prefix("stream ")?.parse().ok()
}

/// Loopback, on the port that is the first argument.
pub fn address() -> Result<SocketAddr> {
    let port = std::env::args().nth(1).context("the first argument must be a port")?;
    Ok((Ipv4Addr::LOCALHOST, port.parse()?).into())
}
