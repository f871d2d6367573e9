use std::path::PathBuf;

use clap::{Args, ValueEnum};
use probative_app::{App, Finished};
use probative_core::Result;
use probative_report::{Document, Format, render};
use serde::Serialize;

use crate::output::{Output, inert_json, print, table, write_to};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct ReportFlags {
    /// Write the report to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// markdown or json [default: by the extension of --output, else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// Leave out wall-clock time, so that two runs of a deterministic agent give the same bytes
    #[arg(long)]
    exclude_latency: bool,
}

impl ReportFlags {
    fn format(&self) -> Result<Format> {
        self.format.map_or_else(|| self.output.as_deref().map_or(Ok(Format::Markdown), Format::of_path), Ok)
    }

    /// Finds out before any work is done whether the report could be written.
    pub fn check(&self) -> Result<()> {
        self.format()?;
        Output::open(self.output.as_deref().filter(|path| path.is_file() || path.is_dir() || !path.exists())).map(drop)
    }

    pub async fn write_run(&self, app: &App, finished: &Finished) -> Result<()> {
        write_to(self.output.as_deref(), &app.rendering(finished, self.format()?, self.exclude_latency).await?)
    }

    pub fn write(&self, document: Document) -> Result<()> {
        let document = if self.exclude_latency { document.without_latency() } else { document };
        write_to(self.output.as_deref(), &render(&document, self.format()?)?)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    #[value(alias = "markdown")]
    Table,
    Json,
}

#[derive(Args)]
pub struct ListFlags {
    /// A table for people, or a JSON list for programs
    #[arg(long, value_enum, default_value = "table")]
    format: ListFormat,
}

impl ListFlags {
    pub fn print<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        match self.format {
            ListFormat::Table => print(&table(header, items.iter().map(row))),
            ListFormat::Json => print(&inert_json(serde_json::to_string_pretty(items)? + "\n")),
        }
    }
}
