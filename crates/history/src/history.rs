//! A team's closed findings, ready to be split and replayed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::{ClosedFinding, Closure, Error, Label, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::view::{View, ViewRules, Withheld};

/// `since <= closed_at < until`. An absent end is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
}

impl Window {
    pub fn new(since: Option<Timestamp>, until: Option<Timestamp>) -> Result<Self> {
        match (since, until) {
            (Some(since), Some(until)) if until <= since => Err(Error::input(format!(
                "--until ({until}) must be later than --since ({since})"
            ))),
            _ => Ok(Self { since, until }),
        }
    }

    pub fn holds(&self, closed_at: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= closed_at)
            && self.until.is_none_or(|until| closed_at < until)
    }
}

/// What a report must say about where its findings came from.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SourceNotes {
    /// `file`, or a connector's type.
    pub kind: String,
    pub window: Window,
    /// Rows that were merged into an earlier row with the same id.
    pub rows_merged: u64,
    pub findings_outside_window: u64,
    /// Each label that could not be named, as written, with its count.
    pub unmapped_labels: BTreeMap<String, u64>,
    /// Why the close times are only approximate, if they are.
    pub approximate_close_times: Option<String>,
    /// Fields that the agent was not given.
    pub withheld: Vec<Withheld>,
    /// What the source could not tell.
    pub caveats: Vec<String>,
    /// What may make the figures misleading. A report says these first.
    pub warnings: Vec<String>,
}

impl SourceNotes {
    /// Notes the labels that could not be named, given each label with its text.
    pub fn count_unmapped<'a>(&mut self, labels: impl Iterator<Item = (Label, &'a str)>) {
        for (_, text) in labels
            .filter(|(label, text)| *label == Label::Unlabeled && !["", "unlabeled"].contains(text))
        {
            *self.unmapped_labels.entry(text.to_owned()).or_default() += 1;
        }
    }
}

#[derive(Debug)]
pub struct History {
    /// Sorted by close time, then id.
    pub findings: Vec<ClosedFinding>,
    pub notes: SourceNotes,
    /// The rules that made the agent's view of these findings, for making the same view of others.
    pub view: ViewRules,
    /// How the source was read, for the user to check.
    pub remarks: Vec<String>,
}

impl History {
    /// Takes findings with distinct ids, whose fields `view` has filtered, and withholds what restates the label.
    pub fn assemble(
        mut findings: Vec<ClosedFinding>,
        mut view: View,
        mut notes: SourceNotes,
    ) -> Result<Self> {
        let read = findings.len();
        findings.retain(|closed| notes.window.holds(closed.closure.closed_at));
        notes.findings_outside_window += (read - findings.len()) as u64;
        findings.sort_unstable_by(|a, b| order(a).cmp(&order(b)));

        notes
            .warnings
            .extend(view.withhold_restatements(&mut findings)?);
        if findings
            .iter()
            .all(|closed| closed.finding.rule().is_none())
        {
            notes.caveats.push(
                "No finding names its rule, so the lookup table is a constant and no interval is grouped by rule. --map rule_id=COLUMN names the column.".to_owned(),
            );
        }
        let closures = findings.iter().map(|closed| &closed.closure);
        notes.count_unmapped(closures.map(
            |Closure {
                 label, label_text, ..
             }| (*label, label_text.as_str()),
        ));
        notes.withheld = view.withheld();
        Ok(Self {
            findings,
            notes,
            view: view.into_checked_rules()?,
            remarks: Vec::new(),
        })
    }
}

fn order(closed: &ClosedFinding) -> (Timestamp, &str) {
    (closed.closure.closed_at, &closed.finding.finding_id)
}
