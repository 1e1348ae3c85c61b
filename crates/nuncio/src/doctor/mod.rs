//! `nuncio doctor`.

mod explain;
mod probe;
pub(crate) mod tool;

use std::fmt::Display;
use std::io::{self, Write};

use clap::Args;
use futures_util::future::join_all;
use nuncio_a2a::{AgentInterface, Client, Message, TaskState};
use nuncio_runtime::remote::Reply;

use self::probe::{Finding, Patient, Way};
use crate::Failure;
use crate::client::card::{describe_interface, flaws};
use crate::client::connection::{Connection, Target, without_query};
use crate::client::credentials::{describe, wanted};
use crate::client::reach::{Found, Reach};
use crate::terminal::{Spinner, one_line, printable};

/// A card cannot make the doctor dial without end.
const MOST_INTERFACES: usize = 16;

// The hidden two stay accepted, since their variables may be set for other commands.
#[derive(Args)]
#[command(after_help = "It tries every interface, so `--transport` and `--a2a-version` do not apply.")]
#[command(mut_arg("transport", |flag| flag.hide(true)), mut_arg("a2a_version", |flag| flag.hide(true)))]
pub(crate) struct Doctor {
    #[command(flatten)]
    target: Target,
    /// Also send this message, once, which makes the agent do work
    #[arg(long, value_name = "TEXT")]
    send: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Fine,
    Doubtful,
    Broken,
}

#[derive(Default)]
struct Report {
    failed: Vec<String>,
}

impl Report {
    fn add(&mut self, verdict: Verdict, subject: impl Display, details: &[String]) -> io::Result<()> {
        let (mut out, subject) = (io::stdout().lock(), one_line(&subject.to_string()));
        let mark = match verdict {
            Verdict::Fine => "ok",
            Verdict::Doubtful => "note",
            Verdict::Broken => "FAIL",
        };
        writeln!(out, "{mark:<5} {subject}")?;
        self.failed.extend((verdict == Verdict::Broken).then_some(subject));
        details.iter().try_for_each(|line| writeln!(out, "      {}", one_line(line)))
    }

    /// Neighbours that have the same fault at the same address share a line.
    fn add_interfaces(&mut self, interfaces: &[AgentInterface], findings: &[Finding]) -> io::Result<()> {
        let all = Vec::from_iter(interfaces.iter().zip(findings));
        let alike = all.chunk_by(|(one, found), (next, found_next)| {
            found.verdict != Verdict::Fine
                && (&one.url, &one.tenant, &found.details) == (&next.url, &next.tenant, &found_next.details)
        });
        for group in alike {
            let [others @ .., (last, finding)] = group else { continue };
            let others = others.iter().map(|(one, _)| format!("{} {}, ", one.protocol_binding, one.protocol_version));
            self.add(finding.verdict, String::from_iter(others) + &describe_interface(last), &finding.details)?;
        }
        Ok(())
    }
}

impl Doctor {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        self.connection.install_tls()?;
        let (reference, mut report) = (self.target.reference()?, Report::default());
        let reach = self.connection.reach(reference)?.signed_in().await?;
        match reach.find_unverified().await {
            Ok(found) => self.examine(&reach, &found, &mut report).await?,
            Err(trouble) => {
                let details = [trouble.message.clone(), explain::no_card(&trouble, &reach)];
                report.add(Verdict::Broken, format_args!("The card of {}", without_query(reference)), &details)?;
            }
        }
        if report.failed.is_empty() { Ok(()) } else { Err(format!("Failed: {}", report.failed.join("; ")).into()) }
    }

    async fn examine(&self, reach: &Reach, found: &Found, report: &mut Report) -> Result<(), Failure> {
        read_card(reach, found, report)?;
        let (patient, interfaces) = (Patient { reach, found }, &found.card.supported_interfaces);
        let spinner = Spinner::start("trying each interface");
        let mut findings = join_all(interfaces.iter().take(MOST_INTERFACES).map(|one| patient.examine(one))).await;
        drop(spinner);
        report.add_interfaces(interfaces, &findings)?;
        if interfaces.len() > MOST_INTERFACES {
            report.add(
                Verdict::Doubtful,
                format_args!("Only the first {MOST_INTERFACES} interfaces were tried"),
                &[],
            )?;
        }

        // A tool chooses as the client does, so that choice comes first among equals.
        let usual = reach.through(found, interfaces.clone(), self.connection.settings(None)).await.ok();
        let usual = if let Some(client) = usual { client.endpoint().await.ok() } else { None };
        let is_usual = |way: &Way| Some(&way.endpoint) == usual.as_ref();
        findings.sort_by_key(|finding| finding.way.as_ref().map(|way| (way.is_locked, !way.is_proven, !is_usual(way))));
        let Some(way) = findings.into_iter().find_map(|finding| finding.way) else {
            return Ok(report.add(Verdict::Broken, "No way to call this agent was found", &[])?);
        };
        if let Some(text) = &self.send {
            let spinner = Spinner::start("waiting for the answer");
            let (verdict, detail) =
                send(&way.client, text).await.unwrap_or_else(|error| (Verdict::Broken, error.to_string()));
            drop(spinner);
            report.add(
                verdict,
                format_args!("A message to {}", without_query(way.endpoint.url.as_str())),
                &[detail],
            )?;
        }
        let lead = match (way.is_locked, way.is_proven) {
            (true, _) => "This tool should work once it has the credential",
            (false, false) => "This tool should work",
            (false, true) => "This tool calls the agent",
        };
        let tool = tool::definition(reach, found, &way, is_usual(&way));
        Ok(write!(
            io::stdout(),
            "\n{lead}. Add it to your app's tools, and its name to an agent's:\n\n{}",
            printable(&tool)
        )?)
    }
}

fn read_card(reach: &Reach, found: &Found, report: &mut Report) -> io::Result<()> {
    let card = &found.card;
    match &found.original {
        None => report.add(Verdict::Doubtful, "No card, but the address is that of a CX Agent Studio app", &[])?,
        Some((place, json)) => {
            report.add(Verdict::Fine, format_args!("The card of {:?} at {place}", card.name), &[])?;
            let flaws = flaws(json);
            if !flaws.is_empty() {
                let detail = "Nuncio reads it all the same; stricter clients may refuse it.".into();
                report.add(Verdict::Doubtful, format_args!("The card lacks {}", flaws.join(", ")), &[detail])?;
            }
        }
    }
    match reach.signature(found) {
        Ok(outcome) if reach.verifier.is_none() && !card.signatures.is_empty() => {
            report.add(Verdict::Doubtful, format_args!("Signature: {outcome}"), &[])?;
        }
        Ok(outcome) => report.add(Verdict::Fine, format_args!("Signature: {outcome}"), &[])?,
        Err(problem) => {
            let cure = "Check that the key is the agent's, and that no proxy rewrites the card after it is signed.";
            report.add(Verdict::Broken, "Signature", &[problem, cure.into()])?;
        }
    }
    if let Some(credential) = wanted(card).next() {
        report.add(Verdict::Fine, format_args!("The card asks for {}", describe(credential)), &[])?;
    }
    for extension in card.capabilities.extensions.iter().filter(|extension| extension.required) {
        let detail = "The agent may refuse a client that does not ask for it, as --extension does.".into();
        report.add(Verdict::Doubtful, format_args!("The extension {} is required", extension.uri), &[detail])?;
    }
    Ok(())
}

async fn send(client: &Client, text: &str) -> Result<(Verdict, String), Failure> {
    let (mut events, mut reply) = (client.stream(Message::user(text)).await?, Reply::default());
    while let Some(event) = events.next().await.transpose()? {
        reply.read(event);
        if reply.state().is_interrupted() {
            break;
        }
    }
    reply.end();
    if let Some(task) = reply.task().filter(|task| task.state().is_interrupted()) {
        // Nobody will answer it.
        _ = client.cancel(task.id.clone()).await;
    }
    Ok(match reply.state() {
        TaskState::Completed => (Verdict::Fine, format!("The agent answered: {}", reply.answer().text)),
        state if state.is_interrupted() => (Verdict::Fine, format!("The agent asked: {}", reply.question().text())),
        state => (Verdict::Broken, format!("The message arrived, but its task is {state}: {}", reply.reason())),
    })
}
