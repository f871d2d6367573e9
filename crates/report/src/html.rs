//! One page that works offline and loads nothing. The template escapes every text, and the script only sets text.

use std::collections::HashMap;

use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use probative_core::text::count;
use probative_core::{Error, Result};
use sha2::{Digest, Sha256};

use crate::chart::Chart;
use crate::document::{Block, Cell, Document, Table, on_one_line};
use crate::drawing::draw;
use crate::drawing::shapes::{Anchor, At, Drawing, Ink, NARROW, Shape, TEXT_SIZE, WIDE};
use crate::items::{Item, Items};
use crate::opening::Headline;

const STYLE: &str = include_str!("../templates/report.css");
const SCRIPT: &str = include_str!("../templates/report.js");

/// A table with more rows than this is folded.
const MOST_ROWS: usize = 14;
/// A list with more lines than this is folded.
const MOST_LINES: usize = 30;
/// A cell with more characters than this is prose, which a phone cannot show beside other cells.
const LONGEST_PHRASE: usize = 50;
/// A headline with more characters than this is a reason, and is not set large.
const LONGEST_HEADLINE: usize = 16;

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    document: &'a Document,
    /// The address within the page of each id that has a row or a section.
    links: HashMap<&'a str, String>,
    /// The page may run the one script that has this hash, and no other.
    script_hash: String,
    items_json: String,
}

impl Page<'_> {
    /// Where the id that starts a table's row leads.
    fn link(&self, cell: &Cell, column: usize) -> Option<&String> {
        match cell {
            Cell::Code(id) if column == 0 => self.links.get(id.as_str()),
            _ => None,
        }
    }
}

fn links<'a>(document: &'a Document, rows: &[&'a Item]) -> HashMap<&'a str, String> {
    let mut links = HashMap::new();
    for (position, row) in rows.iter().copied().enumerate() {
        if let Some(id) = row.cells.first() {
            links
                .entry(id.as_str())
                .or_insert_with(|| format!("#row-{position}"));
        }
    }
    for (number, section) in (1..).zip(&document.sections) {
        if let Some(id) = &section.case_id {
            links
                .entry(id.as_str())
                .or_insert_with(|| format!("#s{number}"));
        }
    }
    links
}

/// The label of the control that unfolds so many rows, if they are more than `most`.
fn unfolding(rows: usize, most: usize) -> Option<String> {
    (rows > most).then(|| format!("All {} rows", count(rows as u64)))
}

fn list_unfolding(lines: &[String]) -> Option<String> {
    unfolding(lines.len(), MOST_LINES)
}

impl Table {
    fn unfolding(&self) -> Option<String> {
        unfolding(self.rows.len(), MOST_ROWS)
    }

    /// Whether a phone shows each row as a card. Two columns fit side by side, whatever they hold.
    fn stacks(&self) -> bool {
        let is_prose = |cell: &Cell| match cell {
            Cell::Text(text) | Cell::Code(text) => text.chars().count() > LONGEST_PHRASE,
            Cell::Count(_) | Cell::Figure(..) => false,
        };
        self.header.len() > 2 && self.rows.iter().flatten().any(is_prose)
    }
}

/// A figure's evidence, which must not break between "n =" and its number.
fn unbroken(evidence: &str) -> String {
    evidence.replace("n = ", "n\u{a0}=\u{a0}")
}

impl Headline {
    fn is_long(&self) -> bool {
        self.shown.chars().count() > LONGEST_HEADLINE
    }
}

impl Chart {
    /// A drawing for each width of screen, with the class by which the style chooses it.
    fn drawings(&self) -> [(&'static str, Drawing); 2] {
        [("wide", draw(self, WIDE)), ("narrow", draw(self, NARROW))]
    }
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
    let rows = document.items.as_ref().map(Items::rows).unwrap_or_default();
    // With no `<`, nothing in the JSON can end its script element or open a comment.
    let items_json = serde_json::to_string(&rows)?.replace('<', "\\u003c");
    let page = Page {
        document,
        links: links(document, &rows),
        script_hash: BASE64_STANDARD.encode(Sha256::digest(SCRIPT)),
        items_json,
    };
    page.render()
        .map(|page| page + "\n")
        .map_err(|error| Error::unavailable("the page could not be made").because(error))
}
