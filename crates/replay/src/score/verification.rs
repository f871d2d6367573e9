//! What verifying did to the doubtful verdicts.

use probative_core::Figure;
use schemars::JsonSchema;
use serde::Serialize;

use super::graded::{Graded, VerifyEffect};
use super::weights::{Among, WeightedRows};

/// Counts of the labelled findings that were asked about, never weighted.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Verified {
    pub sent: u64,
    pub insufficient_context: u64,
    /// Verdicts that were wrong or undecided before, and right afterwards.
    pub mended: u64,
    /// Verdicts that were right before, and wrong afterwards.
    pub broken: u64,
    /// Verdicts that changed, and were wrong both before and afterwards.
    pub changed_in_vain: u64,
    /// Attacks that verifying turned into harmless verdicts.
    pub attacks_lost: u64,
    pub probes: u64,
    pub model_calls: u64,
    #[serde(skip)]
    pub(crate) shares: VerifiedShares,
}

/// Each count's share of the verdicts that were sent, weighted and grouped like the report's other shares.
#[derive(Debug, Clone)]
pub(crate) struct VerifiedShares {
    pub insufficient_context: Figure,
    pub mended: Figure,
    pub broken: Figure,
    pub changed_in_vain: Figure,
    pub attacks_lost: Figure,
}

impl Verified {
    pub(crate) fn of(window: &WeightedRows<'_>) -> Self {
        let effects = || window.rows.iter().filter_map(|row| row.verified);
        let count = |is_counted: fn(VerifyEffect) -> bool| {
            effects().filter(|effect| is_counted(*effect)).count() as u64
        };
        let share = |is_counted: fn(VerifyEffect) -> bool| {
            let is_hit = |row: &Graded| row.verified.map(is_counted);
            window.share(Among::AnyLabel, "none was sent", is_hit)
        };
        Self {
            sent: effects().count() as u64,
            insufficient_context: count(|effect| effect.insufficient_context),
            mended: count(|effect| effect.mended),
            broken: count(|effect| effect.broken),
            changed_in_vain: count(|effect| effect.changed_in_vain),
            attacks_lost: count(|effect| effect.attack_lost),
            probes: effects().map(|effect| u64::from(effect.probes)).sum(),
            model_calls: effects().map(|effect| u64::from(effect.model_calls)).sum(),
            shares: VerifiedShares {
                insufficient_context: share(|effect| effect.insufficient_context),
                mended: share(|effect| effect.mended),
                broken: share(|effect| effect.broken),
                changed_in_vain: share(|effect| effect.changed_in_vain),
                attacks_lost: share(|effect| effect.attack_lost),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use probative_core::Disposition;

    use super::*;

    #[test]
    fn twenty_mended_verdicts_of_two_groups_are_not_twenty_independent_ones() {
        let label = Disposition::FalsePositive;
        let effect = VerifyEffect {
            mended: true,
            broken: false,
            changed_in_vain: false,
            attack_lost: false,
            insufficient_context: false,
            probes: 1,
            model_calls: 0,
        };
        let row = |number: u32| Graded {
            verified: Some(effect),
            ..Graded::new(number.to_string(), label, label.into(), number / 10)
        };
        let rows: Vec<Graded> = (0..20).map(row).collect();

        let verified = Verified::of(&WeightedRows::new(&rows, None));
        assert_eq!(verified.mended, 20);
        // Wilson's lower end is 0.84 for twenty of twenty, and 0.34 for two of two.
        let [lower, _] = verified.shares.mended.widest_interval().unwrap();
        assert!((lower - 0.342).abs() < 0.001, "{lower}");
    }
}
