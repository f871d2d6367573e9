//! What is stored for each finding. The plan's version covers these.

use jiff::Timestamp;
use probative_agent::Lookup;
use probative_core::{ClosedFinding, Disposition, Finding, Label};
use probative_history::History;
pub use probative_triage::ShadowResult as Attempt;
use serde::{Deserialize, Serialize};

/// What a verdict is held against, and what it is sliced by. No agent is given this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub finding_id: String,
    pub label: Label,
    pub label_text: String,
    pub closed_at: Option<Timestamp>,
    pub created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// The lookup baseline's answer.
    pub lookup: Option<Disposition>,
    /// Whether the training window held a labelled finding of this rule.
    pub rule_seen: Option<bool>,
    /// The number of findings that a recorded verdict stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// Triage would have closed it, and drew it for a person to check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    /// Its campaign or incident.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Reference {
    pub fn new(
        finding: &Finding,
        label: Label,
        label_text: &str,
        closed_at: Option<Timestamp>,
    ) -> Self {
        Self {
            finding_id: finding.finding_id.clone(),
            label,
            label_text: label_text.to_owned(),
            closed_at,
            created_at: finding.created_at,
            closed_by: None,
            reason: None,
            rule: finding.rule().map(str::to_owned),
            rule_name: finding.rule_name.clone(),
            title: finding.title.clone(),
            source: finding.source.clone(),
            severity: finding.severity.clone(),
            organization: finding.organization.clone(),
            lookup: None,
            rule_seen: None,
            weight: None,
            held_out: false,
            group: None,
        }
    }

    pub fn of_test_finding(
        ClosedFinding { finding, closure }: &ClosedFinding,
        history: &History,
        lookup: &Lookup,
    ) -> Self {
        Self {
            closed_by: closure.closed_by.clone(),
            reason: closure.reason.clone(),
            group: history.groups.get(&finding.finding_id).cloned(),
            lookup: lookup.verdict(finding),
            rule_seen: finding.rule().map(|_| lookup.knows_rule(finding)),
            ..Self::new(
                finding,
                closure.label,
                &closure.label_text,
                Some(closure.closed_at),
            )
        }
    }
}
