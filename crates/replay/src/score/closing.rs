//! Which graded findings a policy would have closed.

use probative_triage::{Measure, Policy, SliceThresholds};

use super::graded::Graded;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Closing<'a> {
    /// Without a threshold, every harmless verdict is closed.
    pub threshold: Option<f64>,
    pub measure: Measure,
    pub slices: &'a SliceThresholds,
}

impl Closing<'_> {
    pub fn at(self, threshold: Option<f64>) -> Self {
        Self { threshold, ..self }
    }

    pub fn closes(self, row: &Graded) -> bool {
        let sureness = self.measure.of(row.confidence, row.attack_probability);
        let is_sure = |threshold| sureness.is_some_and(|sureness| sureness >= threshold);
        row.outcome.is_harmless()
            && self.threshold.is_none_or(is_sure)
            && self.slices.allow(row.place(), sureness)
    }
}

impl From<Closing<'_>> for Policy {
    fn from(closing: Closing<'_>) -> Self {
        Self {
            threshold: closing.threshold,
            hold_out: None,
            measure: closing.measure,
            slices: closing.slices.clone(),
        }
    }
}
