//! `probative gateway`.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use jiff::Timestamp;
use probative_app::App;
use probative_core::{Error, Result};
use probative_gateway::{GatewaySettings, Handling, ToolCall, Tools};
use probative_runner::Progress;

use super::time;
use crate::Outcome;
use crate::flags::ViewFlags;
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative gateway --as-of 2026-03-01 --record calls.jsonl
  probative gateway --listen 127.0.0.1:8471
  probative gateway --from-replay latest

`replay` and `triage` start a gateway themselves when the configuration has one. Use this command to try yours,
or for an agent that is run by other means.";

/// Serve your MCP servers' reads to an agent, without the answers, and drop every other call
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Gateway {
    /// Serve streamable HTTP here and print the URL [default: standard input and output]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The latest time that a tool may be asked about [default: now]
    #[arg(long, value_name = "TIME", value_parser = time)]
    as_of: Option<Timestamp>,
    /// Answer from what this run recorded, with no server
    #[arg(long, value_name = "RUN", conflicts_with = "as_of")]
    from_replay: Option<String>,
    /// Append each call and its result to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    view: ViewFlags,
}

fn open_record(path: &Path) -> Result<File> {
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.map_err(|error| {
        Error::input(format!("--record {} cannot be written", path.display())).because(error)
    })
}

/// Tells the user of a call, and appends it to the record if there is one.
fn log_call(call: &ToolCall, record: Option<&File>, progress: &dyn Progress) {
    let handling = if call.handling == Handling::Intercepted {
        "intercepted"
    } else {
        "read"
    };
    progress.note(&format!("{}: {handling}", call.tool));
    if let Some(mut file) = record {
        let line = serde_json::to_string(call).unwrap_or_default() + "\n";
        if let Err(error) = file.write_all(line.as_bytes()) {
            progress.warn(&format!("a call could not be recorded: {error}"));
        }
    }
}

impl Gateway {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let tools = match &self.from_replay {
            Some(run) => app.recorded_tools(run, self.view.into()).await?,
            None => Tools::connect(app.gateway_settings()?, self.view.into()).await?,
        };
        let record = self.record.as_deref().map(open_record).transpose()?;
        let progress = app.progress.clone();
        let log = move |call: ToolCall| log_call(&call, record.as_ref(), &*progress);
        if self.listen.is_none() {
            probative_gateway::Gateway::serve_stdio(tools, self.as_of, log).await?;
            return Ok(Outcome::Done);
        }
        let settings = GatewaySettings {
            listen: self.listen,
            ..app.config.gateway.clone().unwrap_or_default()
        };
        let gateway = probative_gateway::Gateway::listen(tools, &settings).await?;
        let session = gateway.open_standing(self.as_of, log);
        app.stop_on_signal();
        print(&(session.url() + "\n"))?;
        app.cancel.cancelled().await;
        Ok(Outcome::Done)
    }
}
