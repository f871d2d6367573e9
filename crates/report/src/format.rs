//! The formats in which a report can be written.

use std::path::Path;
use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Json,
    Html,
    Pdf,
    /// A list of cases, which the job that has them writes itself.
    Junit,
    /// A list of the cases that did not pass, which the job that has them writes itself.
    Sarif,
}

impl Format {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Json => "json",
            Self::Html => "html",
            Self::Pdf => "pdf",
            Self::Junit => "junit",
            Self::Sarif => "sarif",
        }
    }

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
                "reports cannot be written as {}; use markdown, json, html or pdf, \
                 or for an attack junit or sarif",
                quoted(text)
            ))),
        }
    }
}
