//! Finds deviations from a baseline, in metrics, logs and spans. Nothing here does I/O.

mod background;
pub(crate) mod compare;
pub(crate) mod logs;
pub(crate) mod meaning;
pub(crate) mod metrics;
pub(crate) mod spans;

use probative_core::stats::percentile;

/// Weaker deviations are noise, and are not reported.
const LEAST_STRENGTH: f64 = 0.3;

/// Something from before the window, and its counterpart in the window.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sides<T> {
    pub before: T,
    pub during: T,
}

impl<T> Sides<T> {
    fn side_mut(&mut self, is_in_window: bool) -> &mut T {
        if is_in_window {
            &mut self.during
        } else {
            &mut self.before
        }
    }
}

/// The [`percentile`] of values that are in any order.
pub(crate) fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    percentile(&sorted, fraction)
}

/// Places a value on a scale of ratios that is 0 at `low` and 1 at `high`.
fn between(value: f64, low: f64, high: f64) -> f64 {
    if value <= low {
        0.0
    } else {
        ((value / low).ln() / (high / low).ln()).min(1.0)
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
