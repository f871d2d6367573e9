//! `probative inspect`.

use std::path::PathBuf;

use clap::Args;
use probative_app::App;
use probative_core::Result;
use probative_core::text::inert_json;
use probative_history::ReadOptions;

use crate::Outcome;
use crate::flags::{ReadFlags, ViewFlags, WindowFlags};
use crate::inspection::inspection_text;
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative inspect export.csv
  probative inspect export.csv --map closed_at=Done --label 'Not an issue=benign'
  probative inspect export.json --profile cortex-xsoar --format json

It takes replay's flags for reading. It calls nobody and stores nothing, and exits 0 whatever is unsettled.";

/// Show how a file of closed alerts is read, and what would mend it, without a run
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Inspect {
    /// A history: CSV, TSV, xlsx, JSON or JSON Lines; - for standard input
    file: PathBuf,
    /// text or json
    #[arg(long, default_value = "text", value_parser = ["text", "json"])]
    format: String,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    window: WindowFlags,
}

impl Inspect {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let options = self.window.on(ReadOptions {
            view: self.view.into(),
            ..self.read.options()
        })?;
        let inspection = app.inspect_file(self.file.into(), options).await?;
        let shown = if self.format == "json" {
            inert_json(serde_json::to_string_pretty(&inspection)?) + "\n"
        } else {
            inspection_text(&inspection)?
        };
        print(&shown)?;
        Ok(Outcome::Done)
    }
}
