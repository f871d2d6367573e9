use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use jiff::Timestamp;
use probative_app::App;
use probative_core::{Error, Result};
use probative_gateway::{GatewaySettings, Handling, ToolCall, Tools};
use probative_history::{TimeOptions, parse_time};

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
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, &TimeOptions::default()))]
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

impl Gateway {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let tools = match &self.from_replay {
            Some(run) => app.recorded_tools(run, self.view.into()).await?,
            None => Tools::connect(app.gateway_settings()?, self.view.into()).await?,
        };
        let open = |path: PathBuf| {
            let file = std::fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(&path);
            file.map_err(|error| {
                Error::input(format!(
                    "--record {} cannot be written: {error}",
                    path.display()
                ))
            })
        };
        let (record, progress) = (self.record.map(open).transpose()?, app.progress.clone());
        let log = move |call: ToolCall| {
            progress.note(&format!(
                "{}: {}",
                call.tool,
                if call.handling == Handling::Intercepted {
                    "intercepted"
                } else {
                    "read"
                }
            ));
            let line = serde_json::to_string(&call).unwrap_or_default() + "\n";
            if let Some(Err(error)) = record
                .as_ref()
                .map(|mut file| file.write_all(line.as_bytes()))
            {
                progress.warn(&format!("a call could not be recorded: {error}"));
            }
        };
        if self.listen.is_none() {
            return probative_gateway::Gateway::serve_stdio(tools, self.as_of, log)
                .await
                .map(|()| Outcome::Done);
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
