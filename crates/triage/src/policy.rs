//! Chooses the action that follows from a verdict.

use probative_core::digest;
use serde::{Deserialize, Serialize};

use crate::decision::{Action, Decision};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Policy {
    /// The confidence from which a harmless verdict closes a finding. Without one, nothing is closed.
    pub threshold: Option<f64>,
    pub hold_out: Option<HoldOut>,
}

/// A share of what would be closed goes to a person, so that the miss rate can still be measured.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct HoldOut {
    pub share: f64,
    pub seed: u64,
}

impl HoldOut {
    /// Whether the finding is held out. The draw comes from its id, so that it is the same after a restart.
    pub(crate) fn takes(&self, finding_id: &str) -> bool {
        let hash = digest(&[&self.seed.to_string(), finding_id]);
        let draw = u32::from_str_radix(&hash[..8], 16).unwrap_or_default();
        f64::from(draw) < self.share * 2f64.powi(32)
    }
}

impl Policy {
    pub(crate) fn apply(&self, decision: &mut Decision) {
        let is_sure = match (decision.confidence, self.threshold) {
            (Some(confidence), Some(threshold)) => confidence >= threshold,
            _ => false,
        };
        let is_harmless = decision.outcome().is_harmless();
        let finding_id = decision.finding_id.as_deref().unwrap_or_default();
        decision.held_out = is_harmless
            && is_sure
            && self
                .hold_out
                .is_some_and(|hold_out| hold_out.takes(finding_id));
        decision.action = if !is_harmless {
            Action::Escalate
        } else if is_sure && !decision.held_out {
            Action::Close
        } else {
            Action::QueueForApproval
        };
    }
}
