//! `nuncio usage`.

use std::io::Write;

use clap::Args;
use jiff::Timestamp;
use nuncio_runtime::USAGE;
use serde_json::{Map, Value};

use crate::Failure;
use crate::client::printer::Format;
use crate::store::StoreChoice;

#[derive(Args)]
pub(crate) struct Usage {
    #[command(flatten)]
    store: StoreChoice,
    /// How to print the figures
    #[arg(short, long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    output: Format,
}

impl Usage {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let mut rows = Vec::new();
        for figures in self.store.usage().await?.chunk_by(|one, next| (one.day, &one.app) == (next.day, &next.app)) {
            let day = Timestamp::from_second(figures[0].day.saturating_mul(86_400))?.strftime("%F").to_string();
            let count = |name| figures.iter().find(|figure| figure.name == name).map_or(0, |figure| figure.count);
            let labels = [Value::from(day), Value::from(figures[0].app.as_str())];
            rows.push(Vec::from_iter(labels.into_iter().chain(USAGE.map(|name| count(name).into()))));
        }
        let columns = Vec::from_iter(["day", "app"].into_iter().chain(USAGE));
        let text = match self.output {
            Format::Text => table(&columns, &rows),
            Format::Json => {
                let object = |row: Vec<Value>| Map::from_iter(columns.iter().map(|name| name.to_string()).zip(row));
                format!("{:#}", Value::from_iter(rows.into_iter().map(object)))
            }
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}

/// Text to the left and numbers to the right.
fn table(columns: &[&str], rows: &[Vec<Value>]) -> String {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let heading = columns.iter().map(|name| name.to_string()).collect();
    let lines: Vec<Vec<String>> =
        std::iter::once(heading).chain(rows.iter().map(|row| row.iter().map(cell).collect())).collect();
    let widths: Vec<_> =
        (0..columns.len()).map(|at| lines.iter().map(|line| line[at].len()).max().unwrap_or(0)).collect();
    let pad = |(at, (text, &width)): (usize, (&String, &usize))| {
        if at < 2 { format!("{text:width$}") } else { format!("{text:>width$}") }
    };
    let line = |cells: &Vec<String>| cells.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ");
    lines.iter().map(line).collect::<Vec<_>>().join("\n")
}
