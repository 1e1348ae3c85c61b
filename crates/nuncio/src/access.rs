//! The flags of `nuncio serve` for TLS and limits.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use jiff::SignedDuration;
use nuncio_a2a::client;
use nuncio_server::{Limits, Server, StartError, Tls};

#[derive(Args)]
#[command(next_help_heading = "TLS and limits")]
pub(crate) struct Access {
    /// Serve TLS with this certificate and its chain, in PEM
    #[arg(long, env = "NUNCIO_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "NUNCIO_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take only clients that have a certificate from an authority in this file
    #[arg(long, env = "NUNCIO_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// The largest request, and the largest reply of a remote agent, a tool or a program
    #[arg(long, env = "NUNCIO_MAX_BODY", value_name = "SIZE", value_parser = size, default_value = "32MiB")]
    max_body: usize,
    /// The deepest nesting of JSON in a request or a reply, from 8 to 100
    #[arg(long, env = "NUNCIO_MAX_DEPTH", value_name = "N", value_parser = count(8, 100), default_value = "64")]
    max_depth: usize,
    /// The memory for request bodies that are being read, and again for large ones whose tasks run
    #[arg(long, env = "NUNCIO_MAX_BODY_MEMORY", value_name = "SIZE", value_parser = size, default_value = "512MiB")]
    max_body_memory: usize,
    /// The most that one task's messages and output add up to
    #[arg(long, env = "NUNCIO_MAX_TASK", value_name = "SIZE", value_parser = size, default_value = "280MiB")]
    max_task: usize,
    /// The most connections. The system's limit on open files must allow as many
    #[arg(long, env = "NUNCIO_MAX_CONNECTIONS", value_name = "N", value_parser = count(1, MOST), default_value = "50000")]
    max_connections: usize,
    /// The most open streams, of all callers together
    #[arg(long, env = "NUNCIO_MAX_STREAMS", value_name = "N", value_parser = count(1, MOST), default_value = "40000")]
    max_streams: usize,
    /// The most open streams of one caller to one app
    #[arg(long, env = "NUNCIO_MAX_STREAMS_PER_CALLER", value_name = "N", value_parser = count(1, MOST), default_value = "20000")]
    max_streams_per_caller: usize,
    /// The most tasks that run or wait for their turn. Those that wait for an answer do not count
    #[arg(long, env = "NUNCIO_MAX_RUNNING_TASKS", value_name = "N", value_parser = count(1, MOST), default_value = "50000")]
    max_running_tasks: usize,
    /// The most turns that wait in one session, and messages that wait for one task
    #[arg(long, env = "NUNCIO_MAX_QUEUED_TURNS", value_name = "N", value_parser = count(1, MOST), default_value = "100")]
    max_queued_turns: usize,
    /// The most push configs whose tasks run or whose events are yet to be delivered
    #[arg(long, env = "NUNCIO_MAX_WEBHOOKS", value_name = "N", value_parser = count(1, MOST), default_value = "50000")]
    max_webhooks: usize,
    /// The most requests in a second from one caller to one app
    #[arg(long, env = "NUNCIO_MAX_RATE", value_name = "N", value_parser = count(1, MOST), default_value = "200000")]
    max_rate: usize,
    /// How long a client may stall in sending a request or reading a reply
    #[arg(long, env = "NUNCIO_CLIENT_TIMEOUT", value_name = "TIME", value_parser = time, default_value = "30s")]
    client_timeout: Duration,
    /// How long a connection stays open between requests
    #[arg(long, env = "NUNCIO_IDLE_TIMEOUT", value_name = "TIME", value_parser = time, default_value = "620s")]
    idle_timeout: Duration,
}

const MOST: u64 = 1_000_000_000;

impl Access {
    pub(crate) fn apply(&self, server: Server) -> Result<Server, StartError> {
        let server = server.limits(self.limits());
        let Some((certificate, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) else { return Ok(server) };
        Ok(server.tls(Tls::from_files(certificate, key, self.tls_client_ca.as_deref())?))
    }

    /// Remote agents' replies are held to the size and depth of requests.
    pub(crate) fn client_limits(&self) -> client::Limits {
        let (mut outbound, inbound) = (client::Limits::default(), self.limits());
        (outbound.reply_size, outbound.json_depth) = (inbound.body_size, inbound.json_depth);
        outbound
    }

    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.body_size = self.max_body;
        limits.json_depth = self.max_depth;
        limits.body_memory = self.max_body_memory;
        limits.task_size = self.max_task;
        limits.connections = self.max_connections;
        limits.streams = self.max_streams;
        limits.streams_per_caller = self.max_streams_per_caller;
        limits.running_tasks = self.max_running_tasks;
        limits.queued_turns = self.max_queued_turns;
        limits.webhooks = self.max_webhooks;
        limits.requests_per_second = self.max_rate as u32;
        limits.client_timeout = self.client_timeout;
        limits.idle_timeout = self.idle_timeout;
        limits
    }
}

fn count(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

fn size(text: &str) -> Result<usize, &'static str> {
    const UNITS: [(&str, usize); 8] = [
        ("", 1),
        ("b", 1),
        ("kb", 1000),
        ("mb", 1_000_000),
        ("gb", 1_000_000_000),
        ("kib", 1 << 10),
        ("mib", 1 << 20),
        ("gib", 1 << 30),
    ];
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
    let bytes = number.parse::<usize>().ok().zip(unit).and_then(|(number, (_, unit))| number.checked_mul(*unit));
    bytes
        .filter(|bytes| *bytes > 0)
        .ok_or("write a whole number above zero, of bytes or with a unit: 512KiB, 32MiB, 1GB")
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = text.trim().to_lowercase().parse::<SignedDuration>().ok().and_then(|time| time.try_into().ok());
    let range = Duration::from_millis(100)..=Duration::from_hours(24);
    time.filter(|time| range.contains(time)).ok_or("write a time with its unit, from 100ms to 24h, such as 30s")
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::{Access, Limits, size};

    #[test]
    fn the_defaults_are_the_librarys() {
        let command = Access::augment_args(Command::new("serve")).mut_args(|flag| flag.env(None));
        let access = Access::from_arg_matches(&command.get_matches_from(["serve"])).unwrap();
        assert_eq!(access.limits(), Limits::default());
    }

    #[test]
    fn a_size_has_a_unit_that_leaves_no_doubt() {
        assert_eq!(["1024", " 2 kib", "32MiB", "1MB"].map(size), [1024, 2048, 32 << 20, 1_000_000].map(Ok));
        assert!(["", "0", "1M", "1.5MiB", "-1", "99999999999999GiB"].into_iter().all(|text| size(text).is_err()));
    }
}
