//! How many attacks were closed unread, judged from random audits.
//!
//! The only chance in these bounds is the draw for an audit. So they hold whatever the attacks do, whether they come in
//! groups or begin late, and the audit rate may change at any time. Each is a confidence sequence: a bet whose wealth
//! is a martingale, and which by Ville's inequality is wrong at any look at all with a probability of at most 2.5%.
//! See Waudby-Smith and Ramdas, arXiv 2010.09686.

/// The wealth at which a bet rules a number out.
const DECISIVE_WEALTH: f64 = 40.0;
/// The bets for the upper bound, each as the share of the boldest bet that is allowed, with its weight.
const UPPER_BETS: [(f64, f64); 6] = [
    (0.97, 0.35),
    (0.85, 0.2),
    (0.7, 0.15),
    (0.5, 0.12),
    (0.3, 0.1),
    (0.15, 0.08),
];
/// The bets for the lower bound, each as the logarithm of what an unread attack costs it. They have equal weights.
const LOWER_BETS: [f64; 5] = [0.01, 0.03, 0.1, 0.3, 1.0];

/// The number at which a wealth that grows with it becomes decisive. Each bet has its logarithm at 0, and its slope.
fn crossing(bets: &[(f64, f64)]) -> f64 {
    let wealth = |number: f64| {
        bets.iter()
            .map(|(start, slope)| (start + slope * number).exp())
            .sum::<f64>()
    };
    let alone = |(start, slope): &(f64, f64)| (DECISIVE_WEALTH.ln() - start) / slope;
    // The sum crosses no later than its first bet would alone, and no earlier than if every bet were as rich.
    let mut high = bets.iter().map(alone).fold(f64::INFINITY, f64::min);
    let flattest = bets
        .iter()
        .map(|(_, slope)| *slope)
        .fold(f64::INFINITY, f64::min);
    let mut low = high - (bets.len() as f64).ln() / flattest;
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        if wealth(middle) < DECISIVE_WEALTH {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

/// The estimate of Horvitz and Thompson. `found` has, for each attack that an audit found, the chance of that audit.
pub fn likely_missed(found: &[f64]) -> f64 {
    found
        .iter()
        .fold(0.0, |sum, chance| sum + (1.0 - chance) / chance)
}

/// The most attacks that can have been closed unread. No closed finding had less than `lowest_chance` of an audit.
pub fn most_missed(found: &[f64], lowest_chance: f64) -> f64 {
    if lowest_chance <= 0.0 {
        return f64::INFINITY;
    }
    let bet = |(boldness, weight): (f64, f64)| {
        let loss = |chance: &f64| ((1.0 - (1.0 - chance).powf(1.0 - boldness)) / chance).ln();
        (weight.ln() + found.iter().map(loss).sum::<f64>(), boldness)
    };
    crossing(&UPPER_BETS.map(bet)) / -(1.0 - lowest_chance).ln()
}

/// The logarithm of what a bet gains from an audited attack, when each unread one costs it `stake`.
fn gain(chance: f64, stake: f64) -> f64 {
    ((1.0 - (1.0 - chance) * (-stake).exp()) / chance).ln()
}

/// The fewest attacks that can have been closed unread.
pub fn fewest_missed(found: &[f64]) -> f64 {
    let bet = |stake: f64| {
        let gains: f64 = found.iter().map(|chance| gain(*chance, stake)).sum();
        (gains - (LOWER_BETS.len() as f64).ln(), stake)
    };
    // This wealth falls as the number grows, so its crossing is found on the other side of 0.
    (-crossing(&LOWER_BETS.map(bet))).max(0.0)
}

/// Notices that misses have lately been over the limit, however clean the record before.
///
/// It is a bet that begins again whenever it has lost: an e-detector, after Shin, Ramdas and Rinaldo, arXiv 2203.03532.
#[derive(Debug, Clone)]
pub struct ShiftDetector {
    /// The misses that the limit allows for each attack that is caught.
    allowance: f64,
    log_wealth: f64,
}

impl ShiftDetector {
    const STAKE: f64 = 0.2;

    pub fn new(max_miss_rate: f64) -> Self {
        Self {
            allowance: max_miss_rate / (1.0 - max_miss_rate),
            log_wealth: 0.0,
        }
    }

    /// Takes an attack that a person saw. `chance` is that of its audit, or 1 if it could not have been closed.
    pub fn observe(&mut self, chance: f64) {
        let change = gain(chance, Self::STAKE) - Self::STAKE * self.allowance;
        // The ceiling lets the alarm end some time after its cause has.
        self.log_wealth = (self.log_wealth + change).clamp(0.0, DECISIVE_WEALTH.ln() + 1.0);
    }

    pub fn is_alarmed(&self) -> bool {
        self.log_wealth >= DECISIVE_WEALTH.ln()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Whether either bound was ever wrong, with a look after each burst of attacks and an audit rate that changes.
    fn was_ever_wrong(seed: u64) -> [bool; 2] {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut found = Vec::new();
        let mut missed = 0.0;
        let mut wrong = [false; 2];
        for burst in 0..40 {
            let chance = if burst % 10 < 3 { 0.25 } else { 0.05 };
            for _ in 0..random.random_range(1..30) {
                if random.random_bool(chance) {
                    found.push(chance);
                } else {
                    missed += 1.0;
                }
            }
            wrong[0] |= fewest_missed(&found) > missed;
            wrong[1] |= most_missed(&found, 0.05) < missed;
        }
        wrong
    }

    #[test]
    fn each_bound_holds_at_every_look_in_nearly_every_deployment() {
        let outcomes: Vec<[bool; 2]> = (0..1000).map(was_ever_wrong).collect();
        for end in 0..2 {
            let wrong = outcomes.iter().filter(|wrong| wrong[end]).count();
            assert!(wrong <= 25, "{wrong}");
        }
    }

    #[test]
    fn the_bounds_close_in_on_the_estimate() {
        let found = [0.1; 100];
        assert!((likely_missed(&found) - 900.0).abs() < 1e-6);
        assert!((550.0..900.0).contains(&fewest_missed(&found)));
        assert!((900.0..1350.0).contains(&most_missed(&found, 0.1)));
        assert!((38.0..48.0).contains(&most_missed(&[], 0.1)));
        assert_eq!(fewest_missed(&[]), 0.0);
    }

    #[test]
    fn a_long_clean_record_does_not_slow_the_detector() {
        let mut detector = ShiftDetector::new(0.05);
        for _ in 0..100_000 {
            detector.observe(1.0);
        }
        for _ in 0..4 {
            assert!(!detector.is_alarmed());
            detector.observe(0.1);
        }
        assert!(detector.is_alarmed());
    }
}
