//! One labelled finding, as scoring sees it.

use std::sync::Arc;

use jiff::Timestamp;
use probative_core::Disposition;
use probative_core::stats::Outcome;
use probative_triage::{Decision, Place, Tier};

/// What `verify` did to one doubtful verdict.
#[derive(Debug, Clone, Copy)]
pub(crate) struct VerifyEffect {
    pub mended: bool,
    pub broken: bool,
    pub changed_in_vain: bool,
    pub attack_lost: bool,
    pub insufficient_context: bool,
    pub probes: u32,
    pub model_calls: u32,
}

impl VerifyEffect {
    /// `None` when the decision did not go through `verify`.
    pub fn of(label: Disposition, decision: &Decision) -> Option<Self> {
        let verification = decision.verification.as_ref()?;
        let before = verification.first_verdict;
        let after = decision.verdict?;
        let was_right = before.known() == Some(label);
        let is_right = after.known() == Some(label);
        Some(Self {
            mended: !was_right && is_right,
            broken: was_right && !is_right,
            changed_in_vain: !was_right && !is_right && before != after,
            attack_lost: label.is_attack() && !before.is_harmless() && after.is_harmless(),
            insufficient_context: verification.result == "insufficient_context",
            probes: verification.probes,
            model_calls: verification.model_calls,
        })
    }
}

/// One labelled finding, and what the agent first said of it.
#[derive(Debug, Clone)]
pub struct Graded {
    pub finding_id: String,
    pub label: Disposition,
    pub outcome: Outcome,
    /// The words of a verdict outside the table.
    pub other_verdict: Option<Arc<str>>,
    pub confidence: Option<f64>,
    pub attack_probability: Option<f64>,
    pub tier: Tier,
    pub lookup: Option<Disposition>,
    /// A number that is shared by the findings of one campaign, or else of one organization, rule and day.
    pub group: u32,
    /// The number of findings that it stands for.
    pub weight: f64,
    pub held_out: bool,
    pub closed_at: Option<Timestamp>,
    pub seconds_open: Option<f64>,
    pub rule: Option<Arc<str>>,
    pub rule_name: Option<Arc<str>>,
    pub rule_seen: Option<bool>,
    pub source: Option<Arc<str>>,
    pub severity: Option<Arc<str>>,
    pub organization: Option<Arc<str>>,
    /// What the agent said when it was asked again.
    pub repeats: Vec<Outcome>,
    pub(crate) verified: Option<VerifyEffect>,
}

impl Graded {
    /// A row of which nothing else is known.
    pub(crate) fn new(
        finding_id: String,
        label: Disposition,
        outcome: Outcome,
        group: u32,
    ) -> Self {
        Self {
            finding_id,
            label,
            outcome,
            other_verdict: None,
            confidence: None,
            attack_probability: None,
            tier: Tier::Agent,
            lookup: None,
            group,
            weight: 1.0,
            held_out: false,
            closed_at: None,
            seconds_open: None,
            rule: None,
            rule_name: None,
            rule_seen: None,
            source: None,
            severity: None,
            organization: None,
            repeats: Vec::new(),
            verified: None,
        }
    }

    pub(crate) fn is_right(&self) -> bool {
        self.outcome.known() == Some(self.label)
    }

    pub(crate) fn place(&self) -> Place<'_> {
        Place {
            organization: self.organization.as_deref(),
            severity: self.severity.as_deref(),
        }
    }
}
