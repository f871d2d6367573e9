//! How many attacks a policy of closing may miss, at 95% confidence.

use probative_core::stats::{Outcome, Units, ratio, trials_needed, upper_bound};
use probative_core::text::plural;
use probative_report::words::percent;

use super::graded::Graded;
use super::metrics::ATTACK;
use super::weights::{Among, WeightedRows};

/// The safe threshold is looked for in this many steps from 1 down to 0.
const GRID: u32 = 1000;

pub(super) fn counts_as_attack(row: &Graded) -> bool {
    row.label.is_attack() && row.outcome != Outcome::Errored
}

/// A policy without a threshold closes every harmless verdict.
pub(super) fn is_closed(row: &Graded, threshold: Option<f64>) -> bool {
    threshold.map_or(row.outcome.is_harmless(), |threshold| {
        row.is_closed_at(threshold)
    })
}

/// The attacks that a promise can rest on.
pub(crate) struct Attacks<'a> {
    pub count: u64,
    weight: f64,
    /// The number of independent attacks that they are worth.
    pub effective: f64,
    called_harmless: Vec<&'a Graded>,
    weights_unknown: Option<&'a str>,
}

impl<'a> Attacks<'a> {
    pub fn of(window: &'a WeightedRows<'a>) -> Self {
        let attacks = || window.by_group().filter(|row| counts_as_attack(row));
        let mut all = window.weights.mean(Among::Label(ATTACK));
        for row in attacks() {
            all.add(1.0, row.weight, row.group);
        }
        Self {
            count: all.count(),
            weight: all.weight(),
            effective: all.effective_count(Units::Groups),
            called_harmless: attacks().filter(|row| row.outcome.is_harmless()).collect(),
            weights_unknown: window.weights.unknown.as_deref(),
        }
    }

    pub fn missed(&self, threshold: Option<f64>) -> impl Iterator<Item = &&'a Graded> {
        self.called_harmless
            .iter()
            .filter(move |row| is_closed(row, threshold))
    }

    pub fn bound_at(&self, threshold: Option<f64>) -> Option<f64> {
        self.bound(self.missed(threshold).map(|row| row.weight).sum())
    }

    fn bound(&self, missed_weight: f64) -> Option<f64> {
        let rate = ratio(missed_weight, self.weight).filter(|_| self.weights_unknown.is_none())?;
        Some(upper_bound(rate * self.effective, self.effective))
    }

    /// The bound only grows as the threshold falls, so the walk down the grid ends where bisection does.
    pub fn safe_threshold(&self, max_miss_rate: f64) -> Option<f64> {
        let grid: Vec<f64> = (0..=GRID)
            .rev()
            .map(|step| f64::from(step) / f64::from(GRID))
            .collect();
        let passed = grid.partition_point(|threshold| {
            self.bound_at(Some(*threshold))
                .is_some_and(|bound| bound <= max_miss_rate)
        });
        passed.checked_sub(1).map(|last| grid[last])
    }

    /// Why no policy is shown to keep the miss rate within the limit.
    pub fn why_unsafe(&self, max_miss_rate: f64, gives_confidence: bool) -> String {
        if let Some(reason) = self.weights_unknown {
            return reason.to_owned();
        }
        if self.bound(0.0).is_none_or(|bound| bound > max_miss_rate) {
            return self.why_too_few(max_miss_rate);
        }
        let limit = percent(max_miss_rate);
        if gives_confidence {
            let missed = plural(self.missed(Some(1.0)).count() as u64, "attack");
            format!(
                "even at confidence 1 it closes {missed}, too many for a miss rate within {limit}"
            )
        } else {
            format!(
                "the agent gives no confidence, and closing every harmless verdict may miss more \
                 than {limit} of attacks"
            )
        }
    }

    fn why_too_few(&self, max_miss_rate: f64) -> String {
        let reason = format!(
            "a miss rate within {} takes {} independent attacks to show; there are {}",
            percent(max_miss_rate),
            trials_needed(max_miss_rate),
            self.count
        );
        let worth = (self.effective * 10.0 + 1e-6).floor() / 10.0;
        if worth >= self.count as f64 {
            return reason;
        }
        let cause = if self.weight == self.count as f64 {
            "come in groups"
        } else {
            "are weighted or grouped"
        };
        format!("{reason} here, but they {cause} and count as only {worth:.1}")
    }
}
