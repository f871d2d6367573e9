//! Measures how much slower a row of spans has become.

use super::shift::Shift;
use super::{between, quantile};
use probative_telemetry::Period;

pub(super) const FEWEST: usize = 3;
/// So many added milliseconds begin to count.
const LEAST_ADDED_MILLIS: f64 = 20.0;
/// So many added milliseconds count in full.
const FULL_ADDED_MILLIS: f64 = 400.0;
/// A span that takes so many times its usual begins to count.
const LEAST_RATIO: f64 = 2.5;
/// A time, and the milliseconds that something took then.
pub(super) type Timing = (f64, f64);

/// How much slower something has become. The times are in milliseconds.
pub(super) struct Slowdown {
    pub(super) strength: f64,
    pub(super) usual: f64,
    pub(super) now: f64,
    pub(super) shift: Shift,
    pub(super) has_own_baseline: bool,
}

fn millis_at(timings: &[Timing], fraction: f64) -> Option<f64> {
    let enough = Some(timings).filter(|timings| timings.len() >= FEWEST)?;
    quantile(enough.iter().map(|(_, millis)| *millis), fraction)
}

impl Slowdown {
    /// `fallback` stands in for the usual time where too little was seen before.
    pub(super) fn of(timings: &[Timing], window: &Period, fallback: Option<f64>) -> Option<Self> {
        let start = timings.partition_point(|(time, _)| *time < window.start);
        // When an alert is late, the trouble may fill most of what came before, so the oldest part counts too.
        let levels = [start, start / 4].map(|end| millis_at(&timings[..end], 0.5));
        let level = levels.into_iter().flatten().reduce(f64::min).or(fallback)?;
        let high = millis_at(&timings[start..], 0.9)?;
        if high < level * LEAST_RATIO || high - level < LEAST_ADDED_MILLIS {
            return None;
        }
        let is_slow = |(_, millis): &Timing| *millis >= (level * high).sqrt().max(high / 4.0);
        let shift = Shift::find(timings, window, |(time, _)| *time, is_slow)?;
        let (before, after) = timings.split_at(shift.before.all);
        let own_usual = millis_at(before, 0.5);
        let usual = own_usual.or(fallback)?;
        let now = millis_at(after, 0.7)?;
        let by_ratio = between(now / usual.max(1.0), LEAST_RATIO, 15.0);
        let by_time = between(now - usual, LEAST_ADDED_MILLIS, FULL_ADDED_MILLIS);
        // One or two slow calls happen everywhere, and so does a share of them that was always there.
        let by_count = between(shift.after.bad as f64, 1.0, 5.0);
        let by_rise = between(
            shift.after.share() / shift.before.share().max(0.01),
            1.5,
            4.0,
        );
        Some(Self {
            strength: (by_ratio * by_time).sqrt() * by_count.min(by_rise),
            usual,
            now,
            shift,
            has_own_baseline: own_usual.is_some(),
        })
    }
}
