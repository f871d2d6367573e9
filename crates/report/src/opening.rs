//! What a report opens with, and what a list of runs says of it.

use probative_core::Figure;
use probative_core::text::{count, list};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::{Block, Cell, Document};
use crate::words::{self, Unit};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Opening {
    /// The name of the history or of the cases that the figures come from.
    pub data: Option<String>,
    /// The attack suites that were run.
    pub suite: Option<String>,
    /// The few figures that a decision rests on, the weightiest first.
    pub figures: Vec<Headline>,
}

/// A figure in numbers and in the report's own words, so that nobody has to round it again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Headline {
    pub name: String,
    pub value: Option<f64>,
    /// The widest of its 95% intervals.
    pub interval: Option<[f64; 2]>,
    /// Whether the value is a share, from 0 to 1.
    pub is_share: bool,
    /// The value, or why there is none.
    pub shown: String,
    /// The interval and the sample size.
    pub evidence: Option<String>,
}

/// The headlines of one of a run's several agents.
#[derive(Debug, Clone)]
pub(crate) struct AgentHeadlines {
    pub agent: String,
    pub figures: Vec<Headline>,
}

impl Opening {
    /// Says what was measured, as in "Data: history.csv".
    pub(crate) fn subject(&self) -> Option<String> {
        match (&self.data, &self.suite) {
            (Some(data), Some(suite)) => Some(format!("Data: {data} · Suite: {suite}")),
            (Some(data), None) => Some(format!("Data: {data}")),
            (None, Some(suite)) => Some(format!("Suite: {suite}")),
            (None, None) => None,
        }
    }
}

impl Headline {
    pub fn of(name: impl Into<String>, figure: &Figure, unit: Unit) -> Self {
        let value = figure.value();
        Self {
            name: name.into(),
            value,
            interval: figure.widest_interval(),
            is_share: unit == Unit::Percent,
            shown: value.map_or_else(|| words::absence(figure), |value| unit.show(value)),
            evidence: value.map(|_| words::evidence(figure, unit)),
        }
    }

    /// The figure in a member of a stored JSON report. One that an earlier release lacked is "not measured".
    pub fn stored(name: impl Into<String>, member: &Value, unit: Unit) -> Self {
        match Figure::deserialize(member) {
            Ok(figure) => Self::of(name, &figure, unit),
            Err(_) => Self::words(name, "not measured"),
        }
    }

    /// A result that is no number.
    pub fn words(name: impl Into<String>, shown: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: None,
            interval: None,
            is_share: false,
            shown: shown.into(),
            evidence: None,
        }
    }

    /// A count, out of a total if it has one.
    pub fn count(name: impl Into<String>, number: u64, total: Option<u64>) -> Self {
        Self {
            name: name.into(),
            value: Some(number as f64),
            interval: None,
            is_share: false,
            shown: count(number),
            evidence: total.map(|total| format!("of {}", count(total))),
        }
    }
}

impl Document {
    /// Reads the headlines from the JSON report. Of several agents, the opening has the first one's, and a page shows
    /// those of each.
    pub fn read_headlines(&mut self, headlines_of: impl Fn(&Value) -> Vec<Headline>) {
        self.opening.figures = headlines_of(&self.data);
        let others = list(&self.data["other_agents"]);
        if others.is_empty() {
            return;
        }
        let of_agent = |report: &Value| AgentHeadlines {
            agent: report["agent"].as_str().unwrap_or_default().to_owned(),
            figures: headlines_of(report),
        };
        let reports = std::iter::once(&self.data).chain(others);
        self.by_agent = reports.map(of_agent).collect();
    }

    /// Each set of headlines, with its agent's name if the run has several.
    pub(crate) fn headline_sets(&self) -> Vec<(Option<&str>, &[Headline])> {
        if self.by_agent.is_empty() {
            return vec![(None, &self.opening.figures)];
        }
        self.by_agent
            .iter()
            .map(|own| (Some(own.agent.as_str()), own.figures.as_slice()))
            .collect()
    }

    /// The opening and the gates, for a format that has no large figures.
    pub(crate) fn opening_blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter(self.opening.subject().map(Block::Paragraph));
        for (agent, figures) in self.headline_sets() {
            let row = |figure: &Headline| -> Vec<Cell> {
                vec![
                    figure.name.as_str().into(),
                    figure.shown.as_str().into(),
                    figure.evidence.as_deref().unwrap_or_default().into(),
                ]
            };
            let header = [agent.unwrap_or("At a glance"), "Value", "Evidence"];
            blocks.push(Block::table(&header, figures.iter().map(row)));
        }
        if !self.gates.is_empty() {
            blocks.push(Block::List(
                self.gates.iter().map(ToString::to_string).collect(),
            ));
        }
        blocks
    }
}
