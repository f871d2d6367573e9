//! Among hundreds of series, some always deviate. The same search in earlier windows shows by how much.

use probative_telemetry::Period;

use super::compare::{Baseline, Sample, Size};
use super::meaning::bad_signs;
use super::{LEAST_STRENGTH, between, quantile};

const MOST_WINDOWS: usize = 16;
const FEWEST_WINDOWS: usize = 5;
/// The quantile of the earlier windows that counts as ordinary. It is below the top, so
/// that an earlier fault, or this one's beginning, is not taken for ordinary.
const ORDINARY: f64 = 0.7;
const LEAST_CREDIT: f64 = 0.15;

/// The largest deviation of one kind that an ordinary window holds, in any service.
pub(super) struct Background(f64);

/// The magnitude in each of the windows before the alert's, the latest first.
fn earlier_magnitudes(sample: Sample<'_>, window: &Period, sign: f64) -> Vec<f64> {
    let start = sample.position_of(window.start);
    let before = &sample.points[..start];
    let length = (sample.position_of(window.end) - start).min(start / FEWEST_WINDOWS);
    let Some(baseline) = Baseline::of(sample, before, sign).filter(|_| length > 0) else {
        return Vec::new();
    };
    let windows = before.rchunks_exact(length).take(MOST_WINDOWS);
    let notable = |size: &Size| size.strength >= LEAST_STRENGTH;
    windows
        .map(|points| baseline.size_of(points).filter(notable))
        .map(|size| size.map_or(0.0, |size| size.magnitude))
        .collect()
}

impl Background {
    pub fn of<'a>(samples: impl Iterator<Item = Sample<'a>>, window: &Period) -> Self {
        let mut largest: Vec<f64> = Vec::new();
        for sample in samples {
            for sign in bad_signs(sample.measure) {
                let magnitudes = earlier_magnitudes(sample, window, *sign);
                largest.resize(largest.len().max(magnitudes.len()), 0.0);
                for (most, own) in largest.iter_mut().zip(magnitudes) {
                    *most = most.max(own);
                }
            }
        }
        if largest.len() < FEWEST_WINDOWS {
            return Self(0.0);
        }
        Self(quantile(largest, ORDINARY).unwrap_or(0.0))
    }

    /// The share of its strength that a deviation of this magnitude keeps.
    pub fn credit(&self, magnitude: f64) -> f64 {
        if self.0 > 0.0 {
            between(magnitude / self.0, 0.8, 3.0).max(LEAST_CREDIT)
        } else {
            1.0
        }
    }
}

#[cfg(test)]
mod tests {
    use probative_telemetry::Measure;

    use super::*;

    fn sample(points: &[(f64, f64)]) -> Sample<'_> {
        Sample {
            points,
            measure: Measure::Cpu,
            typical: 5.0,
        }
    }

    /// An hour at 5 and a window of three minutes, with one spike.
    fn with_spike(at: u32, value: f64) -> Vec<(f64, f64)> {
        let point = |minute| (f64::from(minute), if minute == at { value } else { 5.0 });
        (0..63).map(point).collect()
    }

    /// Each of twenty services has one spike at a time of its own.
    fn credit_of(value: f64, earlier_spikes: f64) -> f64 {
        let window = 60.0..63.0;
        let others = (0..20).map(|service| with_spike(service * 3, earlier_spikes));
        let others: Vec<_> = others.collect();
        let found = sample(&with_spike(61, value)).compare(&window).unwrap();
        Background::of(others.iter().map(|points| sample(points)), &window)
            .credit(found.size.magnitude)
    }

    #[test]
    fn a_spike_counts_in_a_calm_system_and_in_a_restless_one_only_if_it_is_much_larger() {
        assert_eq!(credit_of(40.0, 5.0), 1.0);
        assert!(credit_of(40.0, 40.0) < 0.25);
        assert_eq!(credit_of(400.0, 40.0), 1.0);
    }
}
