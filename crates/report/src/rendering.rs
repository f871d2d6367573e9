//! Turns a document into the bytes of a format.

use probative_core::Result;
use probative_core::text::inert_json;

use crate::document::Document;
use crate::format::Format;
use crate::pdf::Font;
use crate::{html, markdown, pdf};

/// Everything besides the document that decides a rendering's bytes.
#[derive(Clone)]
pub struct Style {
    pub format: Format,
    pub exclude_latency: bool,
    /// The fonts that a PDF tries, in order, for what its own font cannot show.
    pub fonts: Vec<Font>,
}

impl Style {
    /// The name under which the rendering is stored. The first release's pages could cut away the passage that decided
    /// a case, so they are made anew.
    pub fn stored_name(&self) -> String {
        match self.format {
            Format::Html => format!("{}-v2", self.name()),
            _ => self.name(),
        }
    }

    /// The format's name, with each choice that changes its bytes.
    pub fn name(&self) -> String {
        let mut name = self.format.name().to_owned();
        if self.exclude_latency {
            name.push_str("-without-latency");
        }
        for font in &self.fonts {
            name.push('-');
            name.push_str(&font.digest());
        }
        name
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
        Format::Pdf => {
            let (bytes, warning) = pdf::render(&document, &style.fonts)?;
            return Ok(Rendering { bytes, warning });
        }
        Format::Junit | Format::Sarif => return Err(Format::only_for_attacks()),
    };
    Ok(Rendering {
        bytes: text.into_bytes(),
        warning: None,
    })
}
