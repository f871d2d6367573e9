//! Measures how far the values in a window deviate from those before it.

use super::meaning::{Direction, bad_directions, mechanism_of};
use super::{between, quantile};
use crate::signal::Mechanism;

const FEWEST_BEFORE: usize = 3;
/// A deviation of so many spreads begins to count.
const LEAST_SPREADS: f64 = 3.0;
/// A deviation of so many spreads counts in full.
const FULL_SPREADS: f64 = 12.0;
/// The share of its strength that a deviation keeps when it is brief, and again when its baseline is short.
const WITH_DOUBT: f64 = 0.7;

/// A series, split at the window.
pub(super) struct Sample<'a> {
    pub metric: &'a str,
    pub mechanism: Mechanism,
    pub before: Vec<f64>,
    pub during: Vec<f64>,
    /// The size of this metric in other services.
    pub typical: f64,
}

pub(crate) struct Comparison {
    pub usual: f64,
    pub observed: f64,
    pub strength: f64,
    /// The size of the deviation. Unlike the strength it has no ceiling, so two deviations can be held against each other.
    pub magnitude: f64,
}

/// The values of a series before the window.
struct Baseline<'a> {
    values: &'a [f64],
    mechanism: Mechanism,
    median: f64,
    median_deviation: f64,
    typical: f64,
}

/// Compares a metric in the window with before. Returns `None` when there are too few points to say.
///
/// `typical` is the size of this metric in other services. It keeps a constant or sparse series from seeming to
/// deviate without bound.
pub(crate) fn compare(
    before: &[f64],
    during: &[f64],
    metric: &str,
    typical: f64,
) -> Option<Comparison> {
    if before.len() < FEWEST_BEFORE || during.is_empty() {
        return None;
    }
    let median = quantile(before, 0.5)?;
    let deviations: Vec<f64> = before.iter().map(|value| (value - median).abs()).collect();
    let baseline = Baseline {
        values: before,
        mechanism: mechanism_of(metric),
        median,
        median_deviation: quantile(&deviations, 0.5)?,
        typical,
    };
    bad_directions(metric, baseline.mechanism)
        .iter()
        .filter_map(|direction| baseline.compare(during, *direction))
        .max_by(|a, b| a.strength.total_cmp(&b.strength))
}

impl Baseline<'_> {
    /// How far each value lies from the median, in one direction.
    fn shifts(&self, values: &[f64], direction: Direction) -> Vec<f64> {
        values
            .iter()
            .map(|value| (value - self.median) * direction.sign())
            .collect()
    }

    /// How much a move counts. A small one matters in a level that is normally steady.
    fn sensitivity(&self) -> f64 {
        match self.mechanism {
            Mechanism::Unavailable => 10.0,
            Mechanism::Memory | Mechanism::Disk => 3.0,
            _ => 1.0,
        }
    }

    fn compare(&self, during: &[f64], direction: Direction) -> Option<Comparison> {
        let mut shifts = self.shifts(during, direction);
        shifts.sort_by(|a, b| b.total_cmp(a));
        // In a long window one spike is no deviation, unless it is a restart.
        let is_restart = self.mechanism == Mechanism::Restart;
        let spikes_ignored = if is_restart {
            0
        } else {
            (shifts.len() / 4).clamp(1, 3) - 1
        };
        let shift = shifts[spikes_ignored];
        let past = self.shifts(self.values, direction);
        let size = self
            .median
            .abs()
            .max(self.typical / 2.0)
            .max(quantile(&past, 1.0)? / 4.0)
            .max(shift.abs() / 50.0);
        let sensitivity = self.sensitivity();
        // For normal noise, each of the first two is the standard deviation.
        let spread = (1.48 * self.median_deviation)
            .max(quantile(&past, 0.95)? / 1.64)
            .max(0.05 * size / sensitivity);
        let ratio = match direction {
            Direction::Up => shift / size,
            Direction::Down if shift < size => size / (size - shift) - 1.0,
            Direction::Down => 10.0,
        };
        let by_spread = between(shift / spread, LEAST_SPREADS, FULL_SPREADS);
        let by_size = between(1.0 + sensitivity * ratio, 1.25, 4.0);
        let strength = (by_spread * by_size).sqrt();

        let is_brief = shifts
            .get(1)
            .is_none_or(|second| *second < LEAST_SPREADS * spread);
        let mut trust = 1.0;
        if is_brief && !is_restart {
            trust *= WITH_DOUBT;
        }
        if self.values.len() < 8 {
            trust *= WITH_DOUBT;
        }
        Some(Comparison {
            usual: self.median,
            observed: self.median + shift * direction.sign(),
            strength: if shift > 0.0 { strength * trust } else { 0.0 },
            magnitude: (shift / spread * sensitivity * ratio).sqrt() * trust,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strength(before: &[f64], during: &[f64], metric: &str, typical: f64) -> f64 {
        compare(&before.repeat(10), during, metric, typical)
            .unwrap()
            .strength
    }

    #[test]
    fn a_surge_counts_and_a_wobble_in_a_constant_or_sparse_series_does_not() {
        assert!(strength(&[10.0, 12.0], &[90.0, 95.0], "cpu", 12.0) > 0.9);
        assert_eq!(strength(&[5.0, 5.0], &[5.01, 5.02], "cpu", 5.0), 0.0);
        assert_eq!(strength(&[0.0, 0.0], &[0.01, 0.01], "cpu", 12.0), 0.0);
        assert_eq!(
            strength(&[0.0, 0.0, 0.0, 3.0], &[3.0, 0.0], "errors", 0.0),
            0.0
        );
        assert_eq!(strength(&[90.0, 95.0], &[10.0, 12.0], "cpu", 12.0), 0.0);
        assert!(strength(&[1.0], &[0.0, 0.0], "up", 1.0) > 0.9);
        assert!(strength(&[0.0], &[0.0, 1.0], "restarts", 0.0) > 0.9);
    }
}
