//! One page that works offline and loads nothing. The template escapes every text, and the script only sets text.

use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use probative_core::{Error, Result};
use sha2::{Digest, Sha256};

use crate::document::{Block, Cell, Document, on_one_line};
use crate::drawing::draw;
use crate::drawing::shapes::{Anchor, At, Ink, Shape, TEXT_SIZE, WIDTH};

pub const STYLE: &str = include_str!("../templates/report.css");
const SCRIPT: &str = include_str!("../templates/report.js");

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    document: &'a Document,
    /// The page may run the one script that has this hash, and no other.
    script_hash: String,
    items_json: String,
}

impl Ink {
    fn class(&self) -> &'static str {
        match self {
            Self::Text => "ink",
            Self::Muted => "muted",
            Self::Grid => "grid",
            Self::Accent => "accent",
        }
    }
}

impl Anchor {
    fn name(&self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Middle => "middle",
            Self::End => "end",
        }
    }
}

fn svg_points(points: &[At]) -> String {
    points
        .iter()
        .map(|(x, y)| format!("{x:.1},{y:.1}"))
        .collect::<Vec<_>>()
        .join(" ")
}

pub(crate) fn render(document: &Document) -> Result<String> {
    let rows = document
        .items
        .as_ref()
        .map(|items| items.rows())
        .unwrap_or_default();
    // With no `<`, nothing in the JSON can end its script element or open a comment.
    let items_json = serde_json::to_string(&rows)?.replace('<', "\\u003c");
    let page = Page {
        document,
        script_hash: BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        items_json,
    };
    page.render()
        .map(|page| page + "\n")
        .map_err(|error| Error::unavailable("the page could not be made").because(error))
}
