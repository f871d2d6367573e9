//! From a verdict to an action.

use probative_core::digest;
use serde::{Deserialize, Serialize};

use crate::{Action, Decision};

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
    /// Drawn from the id, so that a finding is treated alike after a restart.
    fn takes(&self, finding_id: &str) -> bool {
        let draw = u32::from_str_radix(&digest(&[&self.seed.to_string(), finding_id])[..8], 16)
            .unwrap_or_default();
        f64::from(draw) < self.share * 2f64.powi(32)
    }
}

impl Policy {
    pub(crate) fn apply(&self, decision: &mut Decision) {
        let is_sure = decision
            .confidence
            .zip(self.threshold)
            .is_some_and(|(confidence, threshold)| confidence >= threshold);
        let is_harmless = decision.outcome().is_harmless();
        let is_drawn =
            |hold_out: HoldOut| hold_out.takes(decision.finding_id.as_deref().unwrap_or_default());
        decision.held_out = is_harmless && is_sure && self.hold_out.is_some_and(is_drawn);
        decision.action = match is_harmless {
            false => Action::Escalate,
            true if is_sure && !decision.held_out => Action::Close,
            true => Action::QueueForApproval,
        };
    }
}
