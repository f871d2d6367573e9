//! `probative connectors`: lists the configured SIEMs, tests one, and saves a window of its alerts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use probative_app::{App, Source};
use probative_connectors::{
    ConnectorSettings, Probed, Queue, describe_open_file, probe, write_history,
};
use probative_core::text::{count, plural, printable};
use probative_core::{Error, Label, Result};
use probative_history::{History, ReadOptions};
use probative_store::DEFAULT_TENANT;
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
    Test {
        /// Exit 1 unless the credentials are shown to allow a watch's comments and closures. Nothing is written
        #[arg(long)]
        write: bool,
        #[command(flatten)]
        flags: Box<ConnectorFlags>,
    },
    /// Write a window to a file that replays to the same figures
    Pull {
        /// JSON Lines, or by its extension CSV or TSV
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        flags: Box<ConnectorFlags>,
    },
}

#[derive(Args)]
pub struct ConnectorFlags {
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

/// What the flags ask for.
struct WindowRequest {
    connector: String,
    options: ReadOptions,
    retries: u32,
}

impl ConnectorFlags {
    fn into_request(self, app: &App) -> Result<WindowRequest> {
        let mut options = app.with_profiles(self.read.options());
        options.view = self.view.into();
        Ok(WindowRequest {
            connector: self.name,
            options: self.window.on(options)?,
            retries: self.retries,
        })
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    tenant: &'a str,
}

fn list(app: &App, flags: ListFlags) -> Result<()> {
    let mut listed = Vec::new();
    for (name, entry) in &app.config.connectors {
        listed.push(Listed {
            name,
            kind: entry.kind_name(),
            tenant: entry.tenant.as_deref().unwrap_or(DEFAULT_TENANT),
        });
    }
    flags.print(&listed, ["NAME", "TYPE", "TENANT"], |entry| {
        [entry.name, entry.kind, entry.tenant].map(str::to_owned)
    })
}

/// A table of each label's text, how many findings have it, and how it is read.
fn label_table(history: &History) -> String {
    let mut counts: BTreeMap<(Label, &str), u64> = BTreeMap::new();
    for card in &history.findings.cards {
        *counts.entry((card.label, &card.label_text)).or_default() += 1;
    }
    let rows = counts.into_iter().map(|((label, text), findings)| {
        let text = if text.is_empty() { "(none)" } else { text };
        [text.to_owned(), count(findings), label.name().to_owned()]
    });
    table(["LABEL", "FINDINGS", "READ AS"], rows)
}

fn describe(name: &str, probed: &Probed) -> String {
    let notes = &probed.history.notes;
    let findings = plural(probed.history.findings.len() as u64, "closed finding");
    let mut lines = vec![
        format!("{name} answered. The labels of the {findings} that were read:\n"),
        label_table(&probed.history),
    ];
    if !notes.unmapped_labels.is_empty() {
        let advice = "To grade a label that is read as unlabeled, \
            map it under labels: in the connector's entry.";
        lines.push(advice.to_owned());
    }
    if let Some(why) = &notes.approximate_close_times {
        lines.push(format!("Close times are approximate: {why}."));
    }
    lines.extend_from_slice(&notes.warnings);
    lines.extend_from_slice(&notes.caveats);
    lines.extend_from_slice(&probed.refusals);
    printable(lines.join("\n").trim_end()) + "\n"
}

/// What is known of the permissions to write, and whether they are all there.
async fn about_writing(settings: &ConnectorSettings, request: &WindowRequest) -> (String, bool) {
    let queue = match Queue::connect(settings, &request.options, request.retries) {
        Ok(queue) => queue,
        Err(error) => return (format!("It cannot be watched: {error}."), false),
    };
    if let Some(reason) = queue.why_no_writes() {
        return (format!("A watch cannot write: {reason}."), false);
    }
    let (mut sentence, may_write) = match queue.missing_rights().await {
        Ok(missing) if missing.is_empty() => (
            "The credentials list the permissions to comment and to close.".to_owned(),
            true,
        ),
        Ok(missing) => (
            format!(
                "To comment and to close, a watch would also need: {}.",
                missing.join(", ")
            ),
            false,
        ),
        Err(error) => (
            format!("Whether a watch may write is not known: {error}."),
            false,
        ),
    };
    if let Some(reason) = queue.why_no_reopening() {
        sentence += &format!(" {reason}.");
    }
    (sentence, may_write)
}

async fn test(app: &App, request: WindowRequest, needs_writing: bool) -> Result<Outcome> {
    let name = &request.connector;
    let settings = app.config.connector(name)?;
    let probed = probe(settings, &request.options, request.retries, &*app.progress).await;
    app.progress.end();
    if probed.is_err()
        && let Some(sentence) = describe_open_file(settings, &request.options).await
    {
        print(&format!("{}: {sentence}.\n", printable(name)))?;
        return Ok(Outcome::Done);
    }
    let probed = probed.map_err(|error| error.at(format!("the connector {name}")))?;
    print(&describe(name, &probed))?;
    let mut may_write = true;
    if !settings.is_file() {
        let sentence;
        (sentence, may_write) = about_writing(settings, &request).await;
        print(&(printable(&sentence) + "\n"))?;
    }
    if probed.refusals.is_empty() && (may_write || !needs_writing) {
        Ok(Outcome::Done)
    } else {
        Ok(Outcome::CheckFailed)
    }
}

/// The separator of the table that a file's extension asks for. JSON Lines has none.
fn separator_for(path: &Path) -> Result<Option<u8>> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    match extension.to_lowercase().as_str() {
        "csv" => Ok(Some(b',')),
        "tsv" => Ok(Some(b'\t')),
        "xlsx" | "xls" | "gz" | "zip" => {
            Err(Error::input("a history is written as .jsonl, .csv or .tsv"))
        }
        _ => Ok(None),
    }
}

async fn pull(app: &App, request: WindowRequest, path: &Path) -> Result<()> {
    let settings = app.config.connector(&request.connector)?;
    refuse_overwriting(Some(path), settings.file())?;
    let separator = separator_for(path)?;
    let mut output = Output::open(Some(path))?;
    let source = Source::Connector(request.connector);
    let history = app
        .read_history(&source, &request.options, request.retries)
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
            Self::List(flags) => list(app, flags)?,
            Self::Test { write, flags } => return test(app, flags.into_request(app)?, write).await,
            Self::Pull { output, flags } => pull(app, flags.into_request(app)?, &output).await?,
        }
        Ok(Outcome::Done)
    }
}
