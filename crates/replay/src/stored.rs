//! Reads a stored report back.
//!
//! These types hold only the parts of a [`Report`](crate::report::Report) that are needed after its run has ended,
//! all of which every `replay-report-v1` has. A field that is added to the report cannot make an older one unreadable.

use std::collections::BTreeSet;

use probative_agent::Egress;
use probative_core::{Error, Figure, Result};
use probative_report::Document;
use probative_triage::{Measure, Policy, SliceThresholds};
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
    #[serde(default)]
    threshold_on: Measure,
    #[serde(default)]
    slice_thresholds: SliceThresholds,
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

/// What a replay found to be safe to close.
pub struct SafePolicy {
    /// The threshold, or the reason for there being none.
    pub threshold: Figure,
    pub policy: Policy,
}

/// The safe policy of the agent at this position in a replay's plan, even when the run was given another threshold.
pub fn safe_policy_of(document: &Document, agent: usize) -> Result<SafePolicy> {
    let report = StoredReport::deserialize(&document.data)?;
    match report.by_agent().nth(agent) {
        Some(StoredReport { auto_close, .. }) => Ok(SafePolicy {
            threshold: auto_close.safe_threshold.clone(),
            policy: Policy {
                threshold: auto_close.safe_threshold.value(),
                hold_out: None,
                measure: auto_close.threshold_on,
                slices: auto_close.slice_thresholds.clone(),
            },
        }),
        None => Err(Error::unavailable(format!(
            "the stored report has no agent number {}",
            agent + 1
        ))),
    }
}
