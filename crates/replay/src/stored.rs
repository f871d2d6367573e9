//! Reads a stored report back.
//!
//! These types hold only the parts of a [`Report`](crate::report::Report) that are needed after its run has ended,
//! all of which every `replay-report-v1` has. A field that is added to the report cannot make an older one unreadable.

use std::collections::BTreeSet;

use probative_agent::Egress;
use probative_core::{Error, Figure, Result};
use probative_report::Document;
use serde::Deserialize;

use crate::labels::LabelStudy;

#[derive(Deserialize)]
pub(crate) struct StoredReport {
    pub agent: String,
    pub auto_close: StoredAutoClose,
    pub labels: LabelStudy,
    pub cost: StoredCost,
    pub method: StoredMethod,
    #[serde(default)]
    other_agents: Vec<StoredReport>,
}

#[derive(Deserialize)]
pub(crate) struct StoredAutoClose {
    pub safe_threshold: Figure,
}

#[derive(Deserialize)]
pub(crate) struct StoredCost {
    pub models: BTreeSet<String>,
}

#[derive(Deserialize)]
pub(crate) struct StoredMethod {
    pub egress: Egress,
}

impl StoredReport {
    /// Each agent's report, in the order of the plan's agents.
    pub fn by_agent(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.other_agents)
    }
}

/// The safe threshold that a replay found for the agent at this position in its plan, or the reason for there being
/// none. It is the safe one even when the run was given another threshold to grade.
pub fn safe_threshold_of(document: &Document, agent: usize) -> Result<Figure> {
    let report = StoredReport::deserialize(&document.data)?;
    match report.by_agent().nth(agent) {
        Some(report) => Ok(report.auto_close.safe_threshold.clone()),
        None => Err(Error::unavailable(format!(
            "the stored report has no agent number {}",
            agent + 1
        ))),
    }
}
