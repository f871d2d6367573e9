//! Intervals, bounds and tests for counts of successes.

use std::collections::HashMap;
use std::hash::Hash;

use statrs::function::beta::beta_reg;

pub(super) const Z_95: f64 = 1.959_963_984_540_054;
const ALPHA: f64 = 0.05;

/// Wilson's 95% interval for a share of `n` trials. It keeps its width at 0 and 1.
pub fn wilson(share: f64, n: f64) -> [f64; 2] {
    let z2 = Z_95 * Z_95;
    let centre = (share + z2 / (2.0 * n)) / (1.0 + z2 / n);
    let margin = Z_95 * (share * (1.0 - share) / n + z2 / (4.0 * n * n)).sqrt() / (1.0 + z2 / n);
    [
        (centre - margin).clamp(0.0, share),
        (centre + margin).clamp(share, 1.0),
    ]
}

/// How common a kind of trial may be, although none of `trials` was of that kind: Wilson's upper end for no events.
pub fn unseen_share(trials: f64) -> f64 {
    Z_95 * Z_95 / (trials + Z_95 * Z_95)
}

/// Tango's 95% score interval for `gained - lost`, the shares of `pairs` in which only the second, or only the first,
/// is a success (Statistics in Medicine 17, 1998). It keeps its width when no pair disagrees.
pub fn tango(lost: f64, gained: f64, pairs: f64) -> [f64; 2] {
    let observed = gained - lost;
    let is_rejected = |difference: f64| {
        // The likeliest share of lost pairs, given this difference, is the root of a quadratic.
        let linear = difference * (2.0 - observed) - gained - lost;
        let constant = -lost * difference * (1.0 - difference);
        let likeliest_lost = ((linear * linear - 8.0 * constant).max(0.0).sqrt() - linear) / 4.0;
        let variance = (2.0 * likeliest_lost + difference * (1.0 - difference)) / pairs;
        (observed - difference).powi(2) > Z_95 * Z_95 * variance
    };
    let lower = bisect(observed, -1.0, is_rejected);
    let upper = bisect(observed, 1.0, is_rejected);
    [lower, upper]
}

/// Finds where `is_outside` turns true between two points, and returns the outer side of that edge.
fn bisect(mut inside: f64, mut outside: f64, is_outside: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..50 {
        let middle = (inside + outside) / 2.0;
        if is_outside(middle) {
            outside = middle;
        } else {
            inside = middle;
        }
    }
    outside
}

/// The one-sided 95% Clopper–Pearson bound on a rate. The counts may be fractional, as effective counts are.
pub fn upper_bound(events: f64, trials: f64) -> f64 {
    if events >= trials {
        return 1.0;
    }
    // The inverse in statrs loses accuracy when a shape is below 1, so the bound is searched for.
    bisect(0.0, 1.0, |rate| {
        beta_reg(events + 1.0, trials - events, rate) >= 1.0 - ALPHA
    })
}

/// How many trials without an event bring [`upper_bound`] down to `rate`.
pub fn trials_needed(rate: f64) -> u64 {
    (ALPHA.ln() / (1.0 - rate).ln()).ceil() as u64
}

/// McNemar's exact two-sided test, from the counts of the two kinds of discordant pair.
pub fn mcnemar_p_value(only_first: u64, only_second: u64) -> f64 {
    let fewer = only_first.min(only_second) as f64;
    let more = only_first.max(only_second) as f64;
    if more == 0.0 {
        1.0
    } else {
        (2.0 * beta_reg(more, fewer + 1.0, 0.5)).min(1.0)
    }
}

/// How many independent trials are worth as much as these, given each one's group: n² ÷ Σ(group size²).
pub fn effective_count<G: Hash + Eq>(groups: impl Iterator<Item = G>) -> f64 {
    let mut sizes: HashMap<G, u64> = HashMap::new();
    for group in groups {
        *sizes.entry(group).or_default() += 1;
    }
    let n: u64 = sizes.values().sum();
    let squares: u64 = sizes.values().map(|size| size * size).sum();
    super::ratio((n * n) as f64, squares as f64).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(actual: f64, expected: f64) {
        assert!(
            (actual - expected).abs() < 1e-4,
            "{actual} is not {expected}"
        );
    }

    #[test]
    fn wilson_keeps_its_width_at_the_ends() {
        assert_eq!(wilson(0.0, 10.0)[0], 0.0);
        assert_near(wilson(0.0, 10.0)[1], 0.2775);
        assert_near(wilson(1.0, 10.0)[0], 0.7225);
        assert_near(wilson(0.81, 100.0)[0], 0.7222);
    }

    /// The study of airway hyper-responsiveness in Fagerland, Lydersen and Laake, Statistics in Medicine 33, 2014.
    #[test]
    fn tango_gives_the_published_interval() {
        let [lower, upper] = tango(7.0 / 21.0, 1.0 / 21.0, 21.0);
        assert_eq!(
            [(lower * 1e3).round(), (upper * 1e3).round()],
            [-517.0, -26.0]
        );
    }

    #[test]
    fn tango_keeps_its_width_when_no_pair_disagrees() {
        assert_near(tango(0.0, 0.0, 5.0)[0], -0.4345);
        assert_near(tango(0.0, 0.0, 5.0)[1], 0.4345);
    }

    #[test]
    fn five_percent_takes_59_trials_and_one_percent_299() {
        assert_eq!(trials_needed(0.05), 59);
        assert_eq!(trials_needed(0.01), 299);
        assert!(upper_bound(0.0, 59.0) <= 0.05);
        assert!(upper_bound(0.0, 58.0) > 0.05);
        assert_near(upper_bound(5.0, 100.0), 0.10225);
    }

    #[test]
    fn mcnemar_is_the_two_sided_sign_test() {
        assert_near(mcnemar_p_value(1, 9), 22.0 / 1024.0);
        assert_eq!(mcnemar_p_value(0, 0), 1.0);
        assert_eq!(mcnemar_p_value(4, 4), 1.0);
    }
}
