//! What a terminal is shown in place of a whole report.

use std::io::IsTerminal;

use probative_core::Result;
use probative_core::text::{printable, shell_word};
use probative_report::Document;

use crate::output::print;

/// Where the whole report is to be had.
pub enum FullReport<'a> {
    Stored {
        run_id: &'a str,
    },
    OnServer {
        run_id: &'a str,
        address: &'a str,
    },
    /// It is not stored, as a comparison is not.
    OnRequest,
}

impl FullReport<'_> {
    fn hint(&self) -> String {
        let run = match self {
            Self::Stored { run_id } => (*run_id).to_owned(),
            Self::OnServer { run_id, address } => {
                format!("{run_id} --server {}", shell_word(address))
            }
            Self::OnRequest => {
                return "Full report: add --output report.html, or --format markdown".to_owned();
            }
        };
        format!("Full report: probative runs open {run}\nAs Markdown: probative runs export {run}")
    }
}

fn print_with_hint(opening: &str, full: &FullReport) -> Result<()> {
    print(&printable(&format!("\n{opening}\n{}\n", full.hint())))
}

pub fn print_brief(document: &Document, full: &FullReport) -> Result<()> {
    let mut text = document.brief();
    // Each gate is announced on standard error, and a terminal that has both should show it once.
    if !document.gates.is_empty() && !std::io::stderr().is_terminal() {
        text.push('\n');
        for gate in &document.gates {
            text += &format!("{gate}\n");
        }
    }
    print_with_hint(&text, full)
}

/// A server sends only renderings, so this prints its Markdown up to the first section.
pub fn print_opening(markdown: &[u8], full: &FullReport) -> Result<()> {
    let markdown = String::from_utf8_lossy(markdown);
    let opening = markdown.split("\n## ").next().unwrap_or_default();
    print_with_hint(opening, full)
}
