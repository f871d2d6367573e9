use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use probative_app::{App, Source};
use probative_connectors::{probe, write_history};
use probative_core::text::{count, plural, printable};
use probative_core::{Error, Label, Result};
use probative_history::ReadOptions;
use serde::Serialize;

use crate::Outcome;
use crate::flags::{ListFlags, ReadFlags, ViewFlags, WindowFlags};
use crate::output::{Output, print, refuse_overwriting, table};

const EXAMPLES: &str = "\
Examples:
  probative connectors test xdr
  probative connectors pull xdr --since 2026-01-01 --until 2026-04-01 --output q1.jsonl";

/// Check the configured SIEMs, and save a window of their closed alerts
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Connectors {
    /// List the connectors of the configuration
    List(ListFlags),
    /// Read a connector's first findings; show their labels, and any permission that is missing
    Test(Box<Reading>),
    /// Write a window to a file that replays to the same figures
    Pull {
        /// JSON Lines, or by its extension CSV or TSV
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        reading: Box<Reading>,
    },
}

#[derive(Args)]
pub struct Reading {
    /// The connector's name in the configuration
    name: String,
    /// How often a request that failed for a passing reason is tried again
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u32,
    #[command(flatten)]
    window: WindowFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    view: ViewFlags,
}

impl Reading {
    fn parts(self) -> Result<(String, ReadOptions, u32)> {
        Ok((
            self.name,
            self.window.on(ReadOptions {
                view: self.view.into(),
                ..self.read.options()
            })?,
            self.retries,
        ))
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    tenant: &'a str,
}

async fn test(app: &App, reading: Reading) -> Result<Outcome> {
    let (name, options, retries) = reading.parts()?;
    let probed = probe(
        app.config.connector(&name)?,
        &options,
        retries,
        &*app.progress,
    )
    .await;
    app.progress.end();
    let (history, refusals) = probed.map_err(|error| error.at(format!("the connector {name}")))?;
    let mut labels: BTreeMap<(Label, &str), u64> = BTreeMap::new();
    history.findings.iter().for_each(|closed| {
        *labels
            .entry((closed.closure.label, &closed.closure.label_text))
            .or_default() += 1
    });
    let rows = labels.iter().map(|((label, text), findings)| {
        [
            if text.is_empty() { "(none)" } else { text }.to_owned(),
            count(*findings),
            label.name().to_owned(),
        ]
    });
    let mut lines = vec![format!(
        "{name} answered. The labels of the {} that were read:\n",
        plural(history.findings.len() as u64, "closed finding")
    )];
    lines.push(table(["LABEL", "FINDINGS", "READ AS"], rows));
    if !history.notes.unmapped_labels.is_empty() {
        lines.push(
            "To grade a label that is read as unlabeled, map it under labels: in the connector's entry.".to_owned(),
        );
    }
    lines.extend(
        history
            .notes
            .approximate_close_times
            .iter()
            .map(|why| format!("Close times are approximate: {why}.")),
    );
    lines.extend(
        history
            .notes
            .warnings
            .iter()
            .chain(&history.notes.caveats)
            .chain(&refusals)
            .cloned(),
    );
    print(&(printable(lines.join("\n").trim_end()) + "\n"))?;
    Ok(if refusals.is_empty() {
        Outcome::Done
    } else {
        Outcome::CheckFailed
    })
}

async fn pull(app: &App, reading: Reading, path: PathBuf) -> Result<()> {
    let (name, options, retries) = reading.parts()?;
    refuse_overwriting(Some(&path), &app.config.connector(&name)?.path)?;
    let separator = match path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .as_str()
    {
        "csv" => Some(b','),
        "tsv" => Some(b'\t'),
        "xlsx" | "xls" | "gz" | "zip" => {
            return Err(Error::input("a history is written as .jsonl, .csv or .tsv"));
        }
        _ => None,
    };
    let mut output = Output::open(Some(&path))?;
    let history = app
        .read_history(&Source::Connector(name), &options, retries)
        .await?;
    if history.findings.is_empty() {
        return Err(Error::input(
            "there are no closed findings in the window; widen it with --since and --until",
        ));
    }
    write_history(history, separator, output.writer())?;
    output.finish()
}

impl Connectors {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::List(list) => {
                let entries = app.config.connectors.iter();
                let listed = entries.map(|(name, entry)| Listed {
                    name,
                    kind: entry.kind.name(),
                    tenant: entry
                        .tenant
                        .as_deref()
                        .unwrap_or(probative_store::DEFAULT_TENANT),
                });
                list.print(
                    &listed.collect::<Vec<_>>(),
                    ["NAME", "TYPE", "TENANT"],
                    |entry| [entry.name, entry.kind, entry.tenant].map(str::to_owned),
                )?;
            }
            Self::Test(reading) => return test(app, *reading).await,
            Self::Pull { output, reading } => pull(app, *reading, output).await?,
        }
        Ok(Outcome::Done)
    }
}
