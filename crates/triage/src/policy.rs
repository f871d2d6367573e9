//! Chooses the action that follows from a verdict.

use probative_core::{Finding, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decision::{Action, Decision};
use crate::guard::StopKind;
use crate::slice_limits::{Place, SliceThresholds};

/// What a threshold is held against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    #[default]
    Confidence,
    /// One less the probability of an attack, or the confidence where the agent gives no such probability.
    HarmlessProbability,
}

impl Measure {
    /// How sure a harmless verdict is.
    pub fn of(self, confidence: Option<f64>, attack_probability: Option<f64>) -> Option<f64> {
        match (self, attack_probability) {
            (Self::HarmlessProbability, Some(attack)) => Some(1.0 - attack),
            _ => confidence,
        }
    }

    pub fn is_confidence(&self) -> bool {
        *self == Self::Confidence
    }

    /// The verdicts that a threshold closes, in words.
    pub fn describe(self, threshold: f64) -> String {
        match self {
            Self::Confidence => format!("harmless verdicts with confidence {threshold} or more"),
            Self::HarmlessProbability => {
                format!(
                    "harmless verdicts whose probability of being no attack is {threshold} or more"
                )
            }
        }
    }
}

/// A decision's id is made from this as JSON, so a field that has its default is left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Policy {
    /// How sure a harmless verdict must be to close a finding. Without one, nothing is closed.
    pub threshold: Option<f64>,
    pub hold_out: Option<HoldOut>,
    #[serde(default, skip_serializing_if = "Measure::is_confidence")]
    pub measure: Measure,
    #[serde(default, skip_serializing_if = "SliceThresholds::is_empty")]
    pub slices: SliceThresholds,
}

/// A share of what would be closed goes to a person, so that the miss rate can still be measured.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct HoldOut {
    pub share: f64,
    pub seed: u64,
}

impl HoldOut {
    /// Whether the finding is held out. The draw comes from its id, so that it is the same after a restart.
    pub fn takes(&self, finding_id: &str) -> bool {
        let hash = digest(&[&self.seed.to_string(), finding_id]);
        let draw = u32::from_str_radix(&hash[..8], 16).unwrap_or_default();
        f64::from(draw) < self.share * 2f64.powi(32)
    }
}

impl Policy {
    fn sureness(&self, decision: &Decision) -> Option<f64> {
        self.measure
            .of(decision.confidence, decision.attack_probability)
    }

    /// Whether a harmless verdict that is so sure is closed in this place, unless it is audited.
    pub fn closes(&self, place: Place<'_>, sureness: Option<f64>) -> bool {
        self.reaches_threshold(sureness) && self.slices.allow(place, sureness)
    }

    fn reaches_threshold(&self, sureness: Option<f64>) -> bool {
        self.threshold
            .zip(sureness)
            .is_some_and(|(threshold, sureness)| sureness >= threshold)
    }

    pub(crate) fn apply(&self, decision: &mut Decision, finding: &Finding) {
        if !decision.outcome().is_harmless() {
            decision.action = Action::Escalate;
            return;
        }
        let sureness = self.sureness(decision);
        let closes = self.closes(Place::from(finding), sureness);
        if !closes && self.reaches_threshold(sureness) {
            decision.guard = Some(StopKind::SliceLimit.into());
        }
        decision.held_out = closes
            && self
                .hold_out
                .is_some_and(|hold_out| hold_out.takes(&finding.finding_id));
        decision.action = if closes && !decision.held_out {
            Action::Close
        } else {
            Action::QueueForApproval
        };
    }
}
