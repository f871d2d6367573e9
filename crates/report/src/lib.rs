//! The document that every job builds, and the renderers that turn it into bytes.

mod chart;
mod document;
mod markdown;
pub mod words;

use std::path::Path;
use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Result};

pub use chart::{Chart, Point, Series};
pub use document::{Block, Cell, Document, Section, Table, Unit};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Json,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Json => "json",
        }
    }

    /// The format that a file's extension asks for, else Markdown.
    pub fn of_path(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some(extension @ ("json" | "html" | "pdf")) => extension.parse(),
            _ => Ok(Self::Markdown),
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "markdown" | "md" => Ok(Self::Markdown),
            "json" => Ok(Self::Json),
            _ => Err(Error::input(format!("reports cannot be written as {}; use markdown or json", quoted(text)))),
        }
    }
}

pub fn render(document: &Document, format: Format) -> Result<Vec<u8>> {
    Ok(match format {
        Format::Markdown => markdown::render(document),
        Format::Json => serde_json::to_string_pretty(&document.data)? + "\n",
    }
    .into_bytes())
}
