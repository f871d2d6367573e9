//! Measures how far a series deviates in a window, and finds when that began.

use probative_telemetry::{Measure, Period};

use super::meaning::bad_signs;
use super::{TOGETHER, beyond, quantile};

const FEWEST_BEFORE: usize = 3;
/// A deviation of so many spreads begins to count.
pub(crate) const LEAST_SPREADS: f64 = 3.0;
/// A move to so many times the usual begins to count.
const LEAST_RATIO: f64 = 1.25;
/// The share of its strength that a deviation keeps when it is brief, and again when its baseline is short.
const WITH_DOUBT: f64 = 0.7;
/// A share of failed requests below this is as good as none.
const FEW_FAILURES: f64 = 0.005;

/// A series as it is compared. Its points may go on after the window.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub points: &'a [(f64, f64)],
    pub measure: Measure,
    /// The size of this metric in other services. It keeps a constant or idle series from seeming to deviate without
    /// bound.
    pub typical: f64,
}

/// How far some values lie from a baseline.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Size {
    pub shift: f64,
    pub spreads: f64,
    /// Whether it is a large part of the usual, whatever the noise.
    pub is_large: bool,
    pub strength: f64,
    /// Unlike the strength it has no ceiling, so two deviations can be held against each other.
    pub magnitude: f64,
}

pub(crate) struct Comparison {
    pub usual: f64,
    pub observed: f64,
    pub size: Size,
    /// When it first reached half its shift and stayed there.
    pub began: f64,
    /// When it first reached a quarter, on the way to that.
    pub stirred: f64,
    /// The seconds between its points.
    pub step: f64,
    pub is_growing: bool,
    pub points_before: usize,
}

/// The usual level and noise of a series, for moves of one sign.
pub(super) struct Baseline {
    sign: f64,
    measure: Measure,
    median: f64,
    noise: f64,
    scale: f64,
    is_short: bool,
}

fn values(points: &[(f64, f64)]) -> impl Iterator<Item = f64> {
    points.iter().map(|(_, value)| *value)
}

/// The shift that the values hold. In a long window one spike is no deviation, unless it is a restart.
fn held_shift(shifts: impl Iterator<Item = f64>, measure: Measure) -> Option<(f64, Option<f64>)> {
    let mut shifts: Vec<f64> = shifts.collect();
    shifts.sort_by(|a, b| b.total_cmp(a));
    let spikes_ignored = match measure {
        Measure::Restarts => 0,
        _ => (shifts.len() / 4).clamp(1, 3) - 1,
    };
    Some((*shifts.get(spikes_ignored)?, shifts.get(1).copied()))
}

impl Baseline {
    pub fn of(sample: Sample<'_>, points: &[(f64, f64)], sign: f64) -> Option<Self> {
        let median = quantile(values(points), 0.5)?;
        let distances = values(points).map(|value| (value - median).abs());
        let shifts = values(points).map(|value| (value - median) * sign);
        // For normal noise, each of these is the standard deviation.
        let noise = (1.48 * quantile(distances, 0.5)?).max(quantile(shifts, 0.9)? / 1.28);
        let whole = whole_of(sample.points);
        let (noise, scale) = match sample.measure {
            Measure::SuccessShare => (noise.max(whole * FEW_FAILURES / 5.0), whole - median),
            Measure::ErrorShare => (noise.max(whole * FEW_FAILURES / 5.0), median),
            _ => (noise, median.abs().max(sample.typical / 2.0)),
        };
        let is_share = matches!(sample.measure, Measure::SuccessShare | Measure::ErrorShare);
        let least_scale = if is_share { whole * FEW_FAILURES } else { 0.0 };
        Some(Self {
            sign,
            measure: sample.measure,
            median,
            noise,
            scale: scale.max(least_scale),
            is_short: points.len() < 8,
        })
    }

    /// How much a move counts. A small one matters in a level that is normally steady.
    fn sensitivity(&self) -> f64 {
        match self.measure {
            Measure::Up => 10.0,
            Measure::Memory | Measure::FreeMemory | Measure::Disk | Measure::FreeDisk => 3.0,
            _ => 1.0,
        }
    }

    pub fn size_of(&self, points: &[(f64, f64)]) -> Option<Size> {
        let shifts = values(points).map(|value| (value - self.median) * self.sign);
        let (shift, second) = held_shift(shifts, self.measure)?;
        if shift <= 0.0 {
            return Some(Size::default());
        }
        let scale = self.scale.max(shift / 100.0);
        let sensitivity = self.sensitivity();
        let spread = self.noise.max(0.05 * scale / sensitivity);
        let is_running_out = self.sign < 0.0 && self.measure != Measure::SuccessShare;
        let ratio = if is_running_out {
            shift / (scale - shift).max(scale / 100.0)
        } else {
            shift / scale
        };
        let spreads = shift / spread;
        let by_size = beyond(1.0 + sensitivity * ratio, LEAST_RATIO);
        let mut trust = 1.0;
        let is_brief = second.is_none_or(|second| second < LEAST_SPREADS * spread);
        if is_brief && self.measure != Measure::Restarts {
            trust *= WITH_DOUBT;
        }
        if self.is_short {
            trust *= WITH_DOUBT;
        }
        Some(Size {
            shift,
            spreads,
            is_large: by_size > 0.0,
            strength: (clarity(spreads) * by_size).sqrt() * trust,
            magnitude: (spreads * sensitivity * ratio).sqrt() * trust,
        })
    }
}

/// How far so many spreads lie outside the noise, from 0 to 1.
pub(crate) fn clarity(spreads: f64) -> f64 {
    beyond(spreads, LEAST_SPREADS)
}

/// What stands for all requests in a series of shares: 100 or 1.
pub(crate) fn whole_of(points: &[(f64, f64)]) -> f64 {
    if values(points).any(|value| value > 1.001) {
        100.0
    } else {
        1.0
    }
}

impl Sample<'_> {
    pub fn position_of(&self, time: f64) -> usize {
        self.points.partition_point(|(own, _)| *own < time)
    }

    /// Compares the window with the time before the deviation. Returns `None` when there are too few points to say.
    pub fn compare(&self, window: &Period) -> Option<Comparison> {
        let start = self.position_of(window.start);
        let end = self.position_of(window.end);
        if start < FEWEST_BEFORE || end <= start {
            return None;
        }
        let against = |earlier: &[(f64, f64)]| {
            let level = quantile(values(earlier), 0.5)?;
            let signs = bad_signs(self.measure).iter();
            let found = signs.filter_map(|sign| self.against(level, *sign, start..end));
            found.max_by(|a, b| a.size.spreads.total_cmp(&b.size.spreads))
        };
        let plain = against(&self.points[..start])?;
        if plain.size.spreads >= LEAST_SPREADS {
            return Some(plain);
        }
        // When an alert is late, the trouble may fill most of what came before. The oldest part then shows the usual.
        let oldest = &self.points[..(start / 4).max(FEWEST_BEFORE)];
        let late = against(oldest).filter(|late| late.size.spreads >= 2.0 * LEAST_SPREADS);
        Some(late.unwrap_or(plain))
    }

    /// Whether not even one point stands out, in the window or just before it, against all of the past or its oldest part.
    pub fn is_calm(&self, window: &Period) -> bool {
        let start = self.position_of(window.start);
        let recent =
            &self.points[self.position_of(window.start - TOGETHER)..self.position_of(window.end)];
        let stands_out = |baseline: Baseline| {
            let mut sizes = recent.chunks(1).filter_map(|point| baseline.size_of(point));
            sizes.any(|size| size.is_large && size.spreads >= 2.0 * LEAST_SPREADS)
        };
        let pasts =
            [start, (start / 20).max(FEWEST_BEFORE).min(start)].map(|end| &self.points[..end]);
        let against = |past| {
            bad_signs(self.measure)
                .iter()
                .filter_map(move |sign| Baseline::of(*self, past, *sign))
        };
        !pasts.into_iter().flat_map(against).any(stands_out)
    }

    /// Compares the window with the points before the run that leads into it, taking `level` for the usual at first.
    fn against(&self, level: f64, sign: f64, window: std::ops::Range<usize>) -> Option<Comparison> {
        let points = self.points;
        let shift_at = |position: usize| (points[position].1 - level) * sign;
        let (shift, _) = held_shift(window.clone().map(shift_at), self.measure)?;
        let run_start = |mut position: usize, least: f64| {
            while position > FEWEST_BEFORE && shift > 0.0 && shift_at(position - 1) >= least {
                position -= 1;
            }
            position
        };
        let first = window.clone().find(|at| shift_at(*at) >= shift / 2.0);
        let began = run_start(first.unwrap_or(window.start), shift / 2.0);
        let stirred = run_start(began, shift / 4.0);
        let before = &points[..stirred.min(window.start)];
        let baseline = Baseline::of(*self, before, sign)?;
        let size = baseline.size_of(&points[window.clone()])?;
        let gaps = points[window.start - FEWEST_BEFORE..window.end].windows(2);
        let growth = shift_at(window.end - 1) - shift_at(began);
        Some(Comparison {
            usual: baseline.median,
            observed: baseline.median + size.shift * sign,
            size,
            began: points[began].0,
            stirred: points[stirred].0,
            step: quantile(gaps.map(|pair| pair[1].0 - pair[0].0), 0.5)?,
            is_growing: growth > shift / 3.0,
            points_before: before.len(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares `during` with ten rounds of `before` and then `lead_in`, at a point each minute.
    fn compared(before: &[f64], lead_in: &[f64], during: &[f64], measure: Measure) -> Comparison {
        let values = [&before.repeat(10), lead_in, during].concat();
        let start = (values.len() - during.len()) as f64;
        let minutes = (0..).map(|minute| (f64::from(minute) - start) * 60.0);
        let points: Vec<_> = minutes.zip(values).collect();
        let sample = Sample {
            points: &points,
            measure,
            typical: before[0],
        };
        sample.compare(&(0.0..3600.0)).unwrap()
    }

    fn strength(before: &[f64], during: &[f64], measure: Measure) -> f64 {
        compared(before, &[], during, measure).size.strength
    }

    #[test]
    fn a_surge_counts_and_a_wobble_in_a_constant_or_sparse_series_does_not() {
        assert!(strength(&[10.0, 12.0], &[90.0, 95.0], Measure::Cpu) > 0.9);
        assert_eq!(strength(&[5.0, 5.0], &[5.01, 5.02], Measure::Cpu), 0.0);
        let sparse = [0.0, 0.0, 0.0, 3.0];
        assert_eq!(strength(&sparse, &[3.0, 0.0], Measure::Errors), 0.0);
        assert_eq!(
            strength(&[90.0, 95.0], &[10.0, 12.0], Measure::Latency),
            0.0
        );
        assert!(strength(&[1.0], &[0.0, 0.0], Measure::Up) > 0.9);
        assert!(strength(&[0.0], &[0.0, 1.0], Measure::Restarts) > 0.9);
    }

    #[test]
    fn a_hundredfold_surge_does_not_tie_with_a_fivefold_one() {
        let size = |usual, now| compared(&[usual], &[], &[now, now], Measure::Cpu).size;
        let (large, small) = (size(1.0, 100.0), size(0.5, 2.6));
        assert!(large.strength > small.strength);
        assert!(large.magnitude > 10.0 * small.magnitude);
    }

    #[test]
    fn the_onset_is_found_however_much_of_the_baseline_the_trouble_fills() {
        for minutes in [0, 5, 25] {
            let lead_in = vec![90.0; minutes];
            let found = compared(&[10.0, 12.0], &lead_in, &[90.0, 95.0], Measure::Latency);
            assert_eq!(found.began, -60.0 * minutes as f64);
            assert!(found.size.strength > 0.9, "{minutes}");
        }
    }
}
