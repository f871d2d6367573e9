//! Among hundreds of series, some always deviate. The same search in earlier windows shows by how much.

use super::compare::{Comparison, Sample, compare};
use super::{LEAST_STRENGTH, between, quantile};
use crate::signal::Mechanism;

const MOST_WINDOWS: usize = 16;
const FEWEST_WINDOWS: usize = 5;
/// The quantile of the earlier windows that counts as ordinary. It is below the top, so
/// that an earlier fault, or this one's beginning, is not taken for ordinary.
const ORDINARY: f64 = 0.7;
const LEAST_CREDIT: f64 = 0.15;

/// The largest deviation of one kind that an ordinary window holds, in any service.
pub(super) struct Background(f64);

/// Holds the `back`th window before the alert's against the rest of the baseline.
fn earlier_deviation(sample: &Sample<'_>, back: usize) -> Option<f64> {
    let before = &sample.before;
    let length = sample.during.len().min(before.len() / FEWEST_WINDOWS);
    let start = before.len().checked_sub(back * length)?;
    let rest = [&before[..start], &before[start + length..]].concat();
    let found = compare(
        &rest,
        &before[start..start + length],
        sample.metric,
        sample.typical,
    )?;
    Some(if found.strength >= LEAST_STRENGTH {
        found.magnitude
    } else {
        0.0
    })
}

impl Background {
    pub fn of(samples: &[Sample<'_>], mechanism: Mechanism) -> Self {
        let alike = || {
            samples
                .iter()
                .filter(|sample| sample.mechanism == mechanism)
        };
        let largest: Vec<f64> = (1..=MOST_WINDOWS)
            .filter_map(|back| {
                alike()
                    .filter_map(|sample| earlier_deviation(sample, back))
                    .reduce(f64::max)
            })
            .collect();
        if largest.len() < FEWEST_WINDOWS {
            return Self(0.0);
        }
        Self(quantile(&largest, ORDINARY).unwrap_or(0.0))
    }

    /// The share of its strength that a deviation keeps.
    pub fn credit(&self, found: &Comparison) -> f64 {
        if self.0 > 0.0 {
            between(found.magnitude / self.0, 0.8, 3.0).max(LEAST_CREDIT)
        } else {
            1.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twenty services idle at 5. In a restless system, each has one spike to 40 at a time of its own.
    fn credit_of(value: f64, is_restless: bool) -> f64 {
        let sample = |service: usize| Sample {
            metric: "cpu",
            mechanism: Mechanism::Cpu,
            before: (0..60)
                .map(|minute| {
                    if is_restless && minute == service * 3 {
                        40.0
                    } else {
                        5.0
                    }
                })
                .collect(),
            during: vec![5.0; 3],
            typical: 5.0,
        };
        let samples: Vec<_> = (0..20).map(sample).collect();
        Background::of(&samples, Mechanism::Cpu)
            .credit(&compare(&[5.0; 60], &[5.0, value, 5.0], "cpu", 5.0).unwrap())
    }

    #[test]
    fn a_spike_counts_in_a_calm_system_and_in_a_restless_one_only_if_it_is_much_larger() {
        assert_eq!(credit_of(40.0, false), 1.0);
        assert!(credit_of(40.0, true) < 0.25);
        assert_eq!(credit_of(400.0, true), 1.0);
    }
}
