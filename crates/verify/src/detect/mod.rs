//! Finds deviations in metrics, logs, spans and the state of a cluster. Nothing here does I/O, or knows the alert.

mod background;
pub(crate) mod cluster;
pub(crate) mod compare;
pub(crate) mod deviation;
pub(crate) mod logs;
pub(crate) mod meaning;
pub(crate) mod metrics;
mod patterns;
pub(crate) mod reading;
mod routing;
mod shift;
mod slowdown;
pub(crate) mod spans;
mod steps;

/// Weaker deviations are noise, unless they account for the alert's symptom.
pub(crate) const LEAST_STRENGTH: f64 = 0.3;
/// An alert may fire so many seconds after its symptom began.
pub(crate) const LATEST_ALERT: f64 = 30.0 * 60.0;
/// Two things that are fewer seconds apart than this happened together.
pub(crate) const TOGETHER: f64 = 5.0 * 60.0;

/// The value below which that fraction of the values lies. They may be in any order.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let position = values.len().checked_sub(1)? as f64 * fraction;
    let (_, lower, higher) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let next = higher.iter().copied().reduce(f64::min).unwrap_or(*lower);
    Some(*lower + (next - *lower) * position.fract())
}

/// Places a value on a scale of ratios that is 0 at `low` and 1 at `high`.
fn between(value: f64, low: f64, high: f64) -> f64 {
    if value <= low {
        0.0
    } else {
        ((value / low).ln() / (high / low).ln()).min(1.0)
    }
}

/// How far a count of failures exceeds the expected one. It must do so both as a ratio and in number.
fn excess_of_failures(seen: f64, expected: f64) -> f64 {
    let as_a_ratio = between(seen / expected, 2.5, 8.0);
    let in_number = between(seen - expected, 1.0, 8.0);
    as_a_ratio.min(in_number)
}

/// Is 0 up to `low`, and then nears 1 without reaching it, so that a larger value always counts for more.
fn beyond(value: f64, low: f64) -> f64 {
    if value <= low {
        0.0
    } else {
        1.0 - (low / value).powf(1.5)
    }
}

/// How strongly `kept` of `now` executions taking a step says that it is being skipped, when all `before` took it.
fn skipping(before: usize, kept: usize, now: usize) -> f64 {
    // Fisher's exact test. Many steps are tested at once, so it takes long odds to count.
    let odds: f64 = (1..=before)
        .map(|run| (now + run) as f64 / (kept.min(now) + run) as f64)
        .product();
    let skipped_share = now.saturating_sub(kept) as f64 / now.max(1) as f64;
    between(odds, 30.0, 1e4).min(between(skipped_share, 0.3, 0.85))
}
