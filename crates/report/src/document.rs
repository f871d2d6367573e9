//! A report, before it is given a format. Every text in it is plain: renderers escape it.

use std::collections::BTreeMap;

use probative_core::text::{count, printable};
use probative_core::{Error, Figure, GateOutcome, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::chart::Chart;
use crate::items::Items;
use crate::opening::{AgentHeadlines, Opening};
use crate::words::{self, Unit};

const VERSION: &str = "document-v1";
const LATENCY_NOTE: &str = "Latency is left out of this report.";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Document {
    schema_version: String,
    pub title: String,
    /// A few sentences that a reader can act on.
    pub summary: Vec<String>,
    /// The one picture that stands under the summary.
    pub lead: Option<Chart>,
    pub sections: Vec<Section>,
    /// The JSON report.
    pub data: Value,
    /// It is read from the JSON report when the run is opened, so a run of any release has one.
    #[serde(skip)]
    pub opening: Opening,
    /// The headlines of each agent, if the run has several.
    #[serde(skip)]
    pub(crate) by_agent: Vec<AgentHeadlines>,
    /// The gates of the command that asks for the report, each with its result.
    #[serde(skip)]
    pub gates: Vec<GateOutcome>,
    /// The rows for a format that can browse them. They are read from the run when it is rendered.
    #[serde(skip)]
    pub items: Option<Items>,
    /// A long list that ends the JSON report, under its key. It is read from the run.
    #[serde(skip)]
    pub listed: Option<(&'static str, Vec<Box<RawValue>>)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
    /// The id of the one case that it tells. A page links that id to it, and folds all but its first block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    /// A picture of figures that a table beside it also gives, so a format without pictures leaves it out.
    Chart(Chart),
    /// A paragraph about wall-clock time, which differs from run to run.
    Latency(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Text(String),
    /// A name or a flag, to be shown and copied exactly.
    Code(String),
    Count(u64),
    /// A figure, shown with its sample size and its widest interval.
    Figure(Figure, Unit),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl Cell {
    /// What it says, and in smaller type a figure's interval and sample size.
    pub(crate) fn lines(&self) -> (String, Option<String>) {
        match self {
            Self::Text(text) | Self::Code(text) => (on_one_line(text), None),
            Self::Count(n) => (count(*n), None),
            Self::Figure(figure, unit) => match figure.value() {
                Some(value) => (unit.show(value), Some(words::evidence(figure, *unit))),
                None => (words::absence(figure), None),
            },
        }
    }

    pub fn percent(figure: &Figure) -> Self {
        Self::Figure(figure.clone(), Unit::Percent)
    }

    pub fn decimal(figure: &Figure) -> Self {
        Self::Figure(figure.clone(), Unit::Decimal)
    }
}

impl Block {
    pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self::Table(Table {
            header: header.iter().map(|name| (*name).to_owned()).collect(),
            rows: rows.into_iter().collect(),
        })
    }

    /// A table of named figures, with each of their two intervals in a column of its own.
    pub fn figures(figures: &[(&str, &Figure, Unit)]) -> Self {
        let row = |(name, figure, unit): &(&str, &Figure, Unit)| {
            let range = |interval: Option<[f64; 2]>| {
                interval.map_or("none".to_owned(), |interval| unit.range(interval))
            };
            let value = figure
                .value()
                .map_or_else(|| words::absence(figure), |value| unit.show(value));
            vec![
                (*name).into(),
                value.into(),
                figure.n().into(),
                range(figure.interval()).into(),
                range(figure.clustered_interval()).into(),
            ]
        };
        Self::table(
            &["Figure", "Value", "n", "95% interval", "By group"],
            figures.iter().map(row),
        )
    }
}

impl Section {
    pub fn new(title: impl Into<String>, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self {
            title: title.into(),
            blocks: blocks.into_iter().collect(),
            case_id: None,
        }
    }
}

impl Document {
    pub fn new(
        title: String,
        summary: Vec<String>,
        sections: Vec<Section>,
        data: &impl Serialize,
    ) -> Result<Self> {
        Ok(Self {
            schema_version: VERSION.to_owned(),
            title,
            summary,
            sections,
            data: serde_json::to_value(data)?,
            lead: None,
            opening: Opening::default(),
            by_agent: Vec::new(),
            gates: Vec::new(),
            items: None,
            listed: None,
        })
    }

    /// Moves the first chart up, to stand under the summary.
    #[must_use]
    pub fn led_by_first_chart(mut self) -> Self {
        for section in &mut self.sections {
            let mut charts = section
                .blocks
                .extract_if(.., |block| matches!(block, Block::Chart(_)));
            if let Some(Block::Chart(chart)) = charts.next() {
                self.lead = Some(chart);
                break;
            }
        }
        self
    }

    pub(crate) fn json(&self) -> Result<String> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            data: &'a Value,
            #[serde(flatten)]
            listed: BTreeMap<&'a str, &'a Vec<Box<RawValue>>>,
        }
        let listed = self.listed.iter().map(|(key, rows)| (*key, rows)).collect();
        let whole = Whole {
            data: &self.data,
            listed,
        };
        Ok(serde_json::to_string_pretty(&whole)? + "\n")
    }

    pub fn from_stored(json: &str) -> Result<Self> {
        let document: Self = serde_json::from_str(json)?;
        if document.schema_version != VERSION {
            return Err(Error::unavailable(
                "this report was made by a newer Probative; upgrade this one",
            ));
        }
        Ok(document)
    }

    /// Leaves wall-clock time out, so that two runs of a deterministic agent give the same bytes.
    #[must_use]
    pub fn without_latency(mut self) -> Self {
        blank_latency(&mut self.data);
        for block in self
            .sections
            .iter_mut()
            .flat_map(|section| &mut section.blocks)
        {
            if let Block::Latency(text) = block {
                LATENCY_NOTE.clone_into(text);
            }
        }
        self
    }
}

/// In a JSON report, everything about wall-clock time stands under keys named `latency_ms`.
fn blank_latency(value: &mut Value) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                if key == "latency_ms" && member.is_object() {
                    *member = Value::Null;
                } else {
                    blank_latency(member);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                blank_latency(item);
            }
        }
        _ => {}
    }
}

impl Table {
    pub(crate) fn is_counts(&self, column: usize) -> bool {
        self.rows
            .iter()
            .all(|row| matches!(row.get(column), Some(Cell::Count(_))))
    }
}

pub(crate) fn on_one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\r', '\t'], " "))
}
