//! The document that every job builds, and the renderers that turn it into bytes.

mod chart;
mod document;
mod drawing;
mod html;
mod items;
mod markdown;
mod pdf;
pub mod words;

use std::path::Path;
use std::str::FromStr;

use probative_core::text::{inert_json, quoted};
use probative_core::{Error, Result};

pub use chart::{Chart, Point, Series};
pub use document::{Block, Cell, Document, Section, Table, Unit};
pub use html::STYLE;
pub use items::Items;
pub use pdf::Font;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Json,
    Html,
    Pdf,
    /// This and the next list cases, so the job that has them writes them.
    Junit,
    Sarif,
}

impl Format {
    pub fn only_for_attacks() -> Error {
        Error::input(
            "junit and sarif are only for a run of `attack`; use markdown, json, html or pdf",
        )
    }

    /// The format that a file's extension asks for, else Markdown.
    pub fn of_path(path: &Path) -> Self {
        path.extension()
            .and_then(|extension| extension.to_str()?.parse().ok())
            .unwrap_or(Self::Markdown)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "markdown" | "md" => Ok(Self::Markdown),
            "json" => Ok(Self::Json),
            "html" | "htm" => Ok(Self::Html),
            "pdf" => Ok(Self::Pdf),
            "junit" | "xml" => Ok(Self::Junit),
            "sarif" => Ok(Self::Sarif),
            _ => Err(Error::input(format!(
                "reports cannot be written as {}; use markdown, json, html or pdf, or for an attack junit or sarif",
                quoted(text)
            ))),
        }
    }
}

/// Everything besides the document that decides a rendering's bytes.
pub struct Style {
    pub format: Format,
    pub exclude_latency: bool,
    /// For a PDF: tried, in order, for what its own font cannot show.
    pub fonts: Vec<Font>,
}

impl Style {
    /// The name under which the rendering is stored.
    pub fn name(&self) -> String {
        let format = match self.format {
            Format::Markdown => "markdown",
            Format::Json => "json",
            Format::Html => "html",
            Format::Pdf => "pdf",
            Format::Junit => "junit",
            Format::Sarif => "sarif",
        };
        let fonts: String = self
            .fonts
            .iter()
            .map(|font| format!("-{}", font.digest()))
            .collect();
        format!(
            "{format}{}{fonts}",
            if self.exclude_latency {
                "-without-latency"
            } else {
                ""
            }
        )
    }
}

pub struct Rendering {
    pub bytes: Vec<u8>,
    /// What the format could not show.
    pub warning: Option<String>,
}

pub fn render(document: Document, style: &Style) -> Result<Rendering> {
    let document = if style.exclude_latency {
        document.without_latency()
    } else {
        document
    };
    let text = match style.format {
        Format::Markdown => markdown::render(&document),
        Format::Json => inert_json(document.json()?),
        Format::Html => html::render(&document)?,
        Format::Pdf => return pdf::render(&document, &style.fonts),
        Format::Junit | Format::Sarif => return Err(Format::only_for_attacks()),
    };
    Ok(Rendering {
        bytes: text.into_bytes(),
        warning: None,
    })
}
