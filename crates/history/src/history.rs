//! A team's closed findings, ready to be split and replayed.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use probative_core::text::{fits, plural};
use probative_core::{Error, Finding, Label, Result, message, option};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::faults::{FaultKind, Faults};
use crate::findings::{Card, Findings};
use crate::view::{View, ViewRules, Withheld};

/// The close times for which `since <= closed_at < until`. An absent end is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
}

impl Window {
    pub fn new(since: Option<Timestamp>, until: Option<Timestamp>) -> Result<Self> {
        if let (Some(since), Some(until)) = (since, until)
            && until <= since
        {
            return Err(Error::input(message![
                option("until"),
                format!(" ({until}) must be later than "),
                option("since"),
                format!(" ({since})"),
            ]));
        }
        Ok(Self { since, until })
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
    /// The export profile that the file was read with.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub profile: Option<String>,
    pub window: Window,
    /// A table's alerts that were still open, and were left out.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub findings_open: u64,
    /// A table's incidents that were closed and opened again.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub findings_reopened: u64,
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
        for (label, text) in labels {
            if label == Label::Unlabeled && !matches!(text, "" | "unlabeled") {
                *self.unmapped_labels.entry(text.to_owned()).or_default() += 1;
            }
        }
    }
}

#[derive(Debug)]
pub struct History {
    /// The findings, sorted by close time, then id.
    pub findings: Findings,
    pub notes: SourceNotes,
    /// The rules that made the agent's view of these findings, for making the same view of others.
    pub view: ViewRules,
    /// How the source was read, for the user to check.
    pub remarks: Vec<String>,
    /// The campaign or incident of each finding that names one, by its id.
    pub groups: HashMap<String, String>,
    /// The ids of the findings that live triage closed, and that no person labelled.
    pub own_closures: HashSet<String>,
}

impl History {
    /// A finding as an agent may see it.
    pub fn agents_view(&self, card: &Card) -> Result<Finding> {
        let mut finding = self.findings.whole(card)?.finding;
        self.view.hide_attributes(&mut finding);
        Ok(finding)
    }

    /// Takes the label from each finding that one of these closed, and says so in the notes.
    pub fn drop_automatic_closures(&mut self, closers: &[String]) -> Result<()> {
        if closers.is_empty() {
            return Ok(());
        }
        let is_automatic = |name: &String| closers.iter().any(|closer| fits(closer, name));
        let mut dropped = 0;
        for position in 0..self.findings.len() {
            let closed = self.findings.outline(&self.findings.cards[position])?;
            if closed.closure.closed_by.as_ref().is_some_and(is_automatic) {
                self.findings.cards[position].drop_label();
                dropped += 1;
            }
        }
        let caveat = format!(
            "Closed by automation, and so not labelled: {}.",
            plural(dropped, "finding")
        );
        self.remarks.push(caveat.clone());
        self.notes.caveats.push(caveat);
        Ok(())
    }

    /// Takes findings with distinct ids, whose fields `view` has filtered, and withholds what restates the label.
    pub fn assemble(findings: Findings, view: View, notes: SourceNotes) -> Result<Self> {
        Self::assemble_with(findings, view, notes, &Faults::default())
    }

    pub(crate) fn assemble_with(
        mut findings: Findings,
        mut view: View,
        mut notes: SourceNotes,
        faults: &Faults,
    ) -> Result<Self> {
        let read = findings.len();
        findings
            .cards
            .retain(|card| notes.window.holds(card.closed_at));
        notes.findings_outside_window += (read - findings.len()) as u64;
        findings
            .cards
            .sort_unstable_by(|a, b| order(a).cmp(&order(b)));

        for warning in view.withhold_by_value(&mut findings)? {
            // A history that was pulled has its warnings already.
            if !notes.warnings.contains(&warning) {
                notes.warnings.push(warning);
            }
        }
        faults.unless_fault(FaultKind::FieldName, view.check_names())?;
        let names_a_rule = findings.any(|finding| finding.rule().is_some())?;
        if !names_a_rule {
            let caveat = message![
                "No finding names its rule, so the lookup table is a constant and no interval is \
                 grouped by rule. ",
                option("map"),
                " rule_id=COLUMN names the column.",
            ];
            notes.caveats.push(caveat.into());
        }
        let cards = findings.cards.iter();
        notes.count_unmapped(cards.map(|card| (card.label, &*card.label_text)));
        notes.withheld = view.withheld();
        Ok(Self {
            findings,
            notes,
            view: view.into_rules(),
            remarks: Vec::new(),
            groups: HashMap::new(),
            own_closures: HashSet::new(),
        })
    }
}

fn order(card: &Card) -> (Timestamp, &str) {
    (card.closed_at, &card.finding_id)
}
