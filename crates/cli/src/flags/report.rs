//! The flags that say where a report or a list goes, and in what form.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use probative_app::{App, Finished};
use probative_core::text::inert_json;
use probative_core::{Error, Result};
use probative_report::{Document, Font, Format, Rendering, Style, render};
use serde::Serialize;

use crate::brief::{FullReport, print_brief, print_opening};
use crate::output::{Output, print, table, write_to};
use crate::progress::say;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct ReportFlags {
    /// Write the report to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// markdown, json, html or pdf; for an attack also junit or sarif [default: by the extension of --output, else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// Leave out wall-clock time, so that two runs of a deterministic agent give the same bytes
    #[arg(long)]
    exclude_latency: bool,
    /// A TrueType or OpenType font, for text that the PDF's own font cannot show
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,
}

impl ReportFlags {
    fn style(&self) -> Result<Style> {
        let format = self
            .format
            .or(self.output.as_deref().map(Format::of_path))
            .unwrap_or(Format::Markdown);
        if format == Format::Pdf && self.output.is_none() {
            return Err(Error::input("a PDF needs --output FILE"));
        } else if format != Format::Pdf && !self.font.is_empty() {
            return Err(Error::input("--font is only for a PDF"));
        }
        Ok(Style {
            format,
            exclude_latency: self.exclude_latency,
            fonts: self
                .font
                .iter()
                .map(|path| Font::load(path))
                .collect::<Result<_>>()?,
        })
    }

    /// Finds out before any work is done whether the report could be written.
    pub fn check(&self) -> Result<()> {
        match self.style()?.format {
            Format::Junit | Format::Sarif => Err(Format::only_for_attacks()),
            _ => self.check_with_cases(),
        }
    }

    /// The same, where the formats that list cases are allowed.
    pub fn check_with_cases(&self) -> Result<()> {
        self.style()?;
        Output::open(
            self.output
                .as_deref()
                .filter(|path| path.is_file() || path.is_dir() || !path.exists()),
        )
        .map(drop)
    }

    /// The same choices, as a server is told them.
    pub fn as_query(&self) -> Result<Vec<(&'static str, String)>> {
        let format = Style {
            exclude_latency: false,
            ..self.style()?
        }
        .name();
        Ok(vec![
            ("format", format),
            ("exclude_latency", self.exclude_latency.to_string()),
        ])
    }

    fn deliver(&self, rendering: Rendering) -> Result<()> {
        if let Some(warning) = &rendering.warning {
            say(&format!("warning: {warning}"));
        }
        write_to(self.output.as_deref(), &rendering.bytes)
    }

    /// Whether a person is reading, and has not asked for the report in any form.
    fn wants_brief(&self) -> bool {
        self.output.is_none() && self.format.is_none() && std::io::stdout().is_terminal()
    }

    /// Writes the report of a run that has just ended. A terminal gets only its opening.
    pub async fn write_run(&self, app: &App, finished: &Finished) -> Result<()> {
        if self.wants_brief() {
            let run_id = &finished.run.id;
            return print_brief(&finished.document, &FullReport::Stored { run_id });
        }
        self.export_run(app, finished).await
    }

    /// The same for a comparison, which is not stored.
    pub fn write_comparison(&self, document: Document) -> Result<()> {
        if self.wants_brief() {
            return print_brief(&document, &FullReport::OnRequest);
        }
        self.write(document)
    }

    /// The same for what a server has rendered.
    pub fn write_rendered(&self, rendering: &[u8], full: &FullReport) -> Result<()> {
        if self.wants_brief() {
            return print_opening(rendering, full);
        }
        write_to(self.output.as_deref(), rendering)
    }

    /// Writes a run's whole report.
    pub async fn export_run(&self, app: &App, finished: &Finished) -> Result<()> {
        self.deliver(app.rendering(finished, &self.style()?).await?)?;
        if let Some(path) = self.output.as_ref().filter(|path| path.is_file()) {
            for line in &finished.document.summary {
                app.progress.note(line);
            }
            app.progress.note(&format!("wrote {}", path.display()));
        }
        Ok(())
    }

    pub fn write(&self, document: Document) -> Result<()> {
        self.deliver(render(document, &self.style()?)?)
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
