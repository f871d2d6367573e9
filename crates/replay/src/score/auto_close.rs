//! How much of the queue may be closed unread, and at what risk.

use probative_core::stats::{Outcome, Units, ratio, trials_needed, upper_bound};
use probative_core::text::plural;
use probative_core::{Disposition, Figure};
use probative_report::words::percent;
use schemars::JsonSchema;
use serde::Serialize;

use super::Graded;
use super::metrics::{ATTACK, NO_ATTACKS, NO_LABELS};
use super::weights::{Among, Window};
use crate::Scoring;

const GRID: u32 = 1000;
const TRADE_OFF: [f64; 9] = [0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5];
const ATTACKS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AutoClose {
    pub max_miss_rate: f64,
    pub safe_threshold: Figure,
    /// The threshold that was asked for with `--threshold`. Null when none was.
    pub given_threshold: Option<f64>,
    /// At the given threshold, else at the safe one, else of closing every harmless verdict for an agent that gives no
    /// confidence. Withheld unless that policy is shown to be safe.
    pub share_closed: Figure,
    /// At the same policy as `share_closed`, as are the two halves and `missed_attacks`. At a given threshold they
    /// are there whether or not it is safe.
    pub miss_rate: Figure,
    pub miss_rate_earlier_half: Figure,
    pub miss_rate_later_half: Figure,
    /// The attacks that the agent did not fail on.
    pub attacks: u64,
    /// The number of independent attacks that they are worth.
    pub effective_attacks: f64,
    /// The effective attacks that the limit takes, even with no miss.
    pub attacks_needed: u64,
    pub gives_confidence: bool,
    /// At `--threshold`, else at 0.9.
    pub at_threshold: PolicyScores,
    pub every_harmless_verdict: PolicyScores,
    pub trade_off: Vec<TradeOff>,
    /// The first 1,000.
    pub missed_attacks: Vec<MissedAttack>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PolicyScores {
    pub threshold: Option<f64>,
    pub share_closed: Figure,
    pub attacks_closed: u64,
    /// The share of what was closed that was harmless.
    pub precision: Figure,
    pub miss_rate: Figure,
    /// The one-sided 95% bound on the miss rate. Null without attacks.
    pub miss_rate_bound: Option<f64>,
    pub meets_limit: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TradeOff {
    pub threshold: f64,
    pub share_closed: Figure,
    pub attacks_closed: u64,
    pub miss_rate: Figure,
    pub miss_rate_bound: Option<f64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissedAttack {
    pub finding_id: String,
    pub rule: Option<String>,
    pub verdict: Option<Disposition>,
    pub confidence: Option<f64>,
}

fn counts_as_attack(row: &Graded) -> bool {
    row.label.is_attack() && row.outcome != Outcome::Errored
}

/// A policy without a threshold closes every harmless verdict.
fn is_closed(row: &Graded, threshold: Option<f64>) -> bool {
    threshold.map_or(row.outcome.is_harmless(), |threshold| {
        row.is_closed_at(threshold)
    })
}

/// The attacks that a promise can rest on.
pub(crate) struct Attacks<'a> {
    count: u64,
    weight: f64,
    /// The number of independent attacks that they are worth.
    effective: f64,
    called_harmless: Vec<&'a Graded>,
    weights_unknown: Option<&'a str>,
}

impl<'a> Attacks<'a> {
    pub fn of(window: &'a Window<'a>) -> Self {
        let attacks = || window.by_group().filter(|row| counts_as_attack(row));
        let mut all = window.weights.mean(Among::Label(ATTACK));
        attacks().for_each(|row| all.add(1.0, row.weight, row.group));
        Self {
            count: all.count(),
            weight: all.weight(),
            effective: all.effective_count(Units::Groups),
            called_harmless: attacks().filter(|row| row.outcome.is_harmless()).collect(),
            weights_unknown: window.weights.unknown.as_deref(),
        }
    }

    fn missed(&self, threshold: Option<f64>) -> impl Iterator<Item = &&'a Graded> {
        self.called_harmless
            .iter()
            .filter(move |row| is_closed(row, threshold))
    }

    fn bound_at(&self, threshold: Option<f64>) -> Option<f64> {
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

    fn why_unsafe(&self, max_miss_rate: f64, gives_confidence: bool) -> String {
        let (limit, needed) = (percent(max_miss_rate), trials_needed(max_miss_rate));
        if let Some(reason) = self.weights_unknown {
            reason.to_owned()
        } else if self.bound(0.0).is_none_or(|bound| bound > max_miss_rate) {
            let cause = if self.weight == self.count as f64 {
                "come in groups"
            } else {
                "are weighted or grouped"
            };
            let worth = (self.effective * 10.0 + 1e-6).floor() / 10.0;
            let grouped = if worth < self.count as f64 {
                format!(" here, but they {cause} and count as only {worth:.1}")
            } else {
                String::new()
            };
            format!(
                "a miss rate within {limit} takes {needed} independent attacks to show; there are {}{grouped}",
                self.count
            )
        } else if gives_confidence {
            format!(
                "even at confidence 1 it closes {}, too many for a miss rate within {limit}",
                plural(self.missed(Some(1.0)).count() as u64, "attack")
            )
        } else {
            format!(
                "the agent gives no confidence, and closing every harmless verdict may miss more than {limit} of attacks"
            )
        }
    }
}

/// Grades policies of closing on one window.
struct Grader<'a> {
    window: &'a Window<'a>,
    attacks: Attacks<'a>,
    max_miss_rate: f64,
}

impl Grader<'_> {
    fn step(&self, threshold: f64) -> TradeOff {
        TradeOff {
            threshold,
            share_closed: self.share_closed(Some(threshold)),
            attacks_closed: self.attacks.missed(Some(threshold)).count() as u64,
            miss_rate: self.miss_rate(Some(threshold), NO_ATTACKS, |_| true),
            miss_rate_bound: self.attacks.bound_at(Some(threshold)),
        }
    }

    fn policy(&self, threshold: Option<f64>) -> PolicyScores {
        let bound = self.attacks.bound_at(threshold);
        let was_harmless = |row: &Graded| is_closed(row, threshold).then(|| !row.label.is_attack());
        PolicyScores {
            threshold,
            share_closed: self.share_closed(threshold),
            attacks_closed: self.attacks.missed(threshold).count() as u64,
            precision: self
                .window
                .share(Among::AnyLabel, "nothing is closed", was_harmless),
            miss_rate: self.miss_rate(threshold, NO_ATTACKS, |_| true),
            miss_rate_bound: bound,
            meets_limit: bound.is_some_and(|bound| bound <= self.max_miss_rate),
        }
    }

    fn share_closed(&self, threshold: Option<f64>) -> Figure {
        self.window.share(Among::AnyLabel, NO_LABELS, |row| {
            Some(is_closed(row, threshold))
        })
    }

    fn miss_rate(
        &self,
        threshold: Option<f64>,
        no_attacks: &str,
        is_counted: impl Fn(&Graded) -> bool,
    ) -> Figure {
        let is_missed = |row: &Graded| {
            (counts_as_attack(row) && is_counted(row)).then(|| is_closed(row, threshold))
        };
        self.window
            .share(Among::Label(ATTACK), no_attacks, is_missed)
    }

    /// The miss rate among the findings closed up to the median close time, and among those after it.
    fn halves(&self, threshold: Option<f64>) -> [Figure; 2] {
        let mut times: Vec<_> = self
            .window
            .rows
            .iter()
            .filter_map(|row| row.closed_at)
            .collect();
        let Some(middle) = times
            .len()
            .checked_sub(1)
            .map(|last| *times.select_nth_unstable(last / 2).1)
        else {
            return [(); 2].map(|()| Figure::absent(0, "the findings have no close times"));
        };
        [false, true].map(|is_later| {
            let is_in_half =
                |row: &Graded| row.closed_at.is_some_and(|at| (at > middle) == is_later);
            self.miss_rate(threshold, "this half holds no attack", is_in_half)
        })
    }

    /// At the usual thresholds and the `others`, highest first.
    fn trade_off(&self, others: impl Iterator<Item = f64>) -> Vec<TradeOff> {
        let mut thresholds: Vec<f64> = TRADE_OFF.into_iter().chain(others).collect();
        thresholds.sort_by(|a, b| b.total_cmp(a));
        thresholds.dedup();
        thresholds
            .into_iter()
            .map(|threshold| self.step(threshold))
            .collect()
    }

    fn missed_attacks(&self, threshold: Option<f64>) -> Vec<MissedAttack> {
        let missed = self
            .window
            .rows
            .iter()
            .filter(|row| row.label.is_attack() && is_closed(row, threshold));
        let name = |row: &Graded| MissedAttack {
            finding_id: row.finding_id.clone(),
            rule: row
                .rule_name
                .as_deref()
                .or(row.rule.as_deref())
                .map(str::to_owned),
            verdict: row.outcome.known(),
            confidence: row.confidence,
        };
        missed.take(ATTACKS_NAMED).map(name).collect()
    }
}

impl AutoClose {
    pub(crate) fn new(window: &Window<'_>, scoring: Scoring) -> Self {
        let max_miss_rate = scoring.max_miss_rate;
        let grader = Grader {
            window,
            attacks: Attacks::of(window),
            max_miss_rate,
        };
        let attacks = &grader.attacks;
        let gives_confidence = window.rows.iter().any(|row| row.confidence.is_some());
        let safe = attacks
            .safe_threshold(max_miss_rate)
            .filter(|_| gives_confidence);
        let every_harmless_verdict = grader.policy(None);
        let has_safe_policy = if gives_confidence {
            safe.is_some()
        } else {
            every_harmless_verdict.meets_limit
        };
        let why_none_is_safe =
            (!has_safe_policy).then(|| attacks.why_unsafe(max_miss_rate, gives_confidence));

        let given = scoring.is_threshold_given.then_some(scoring.threshold);
        let graded = grader.policy(given.or(safe));
        let why_not_graded = match given {
            Some(_) if gives_confidence => None,
            Some(_) => Some("no verdict has a confidence, so --threshold cannot be graded"),
            None => why_none_is_safe.as_deref(),
        };
        let why_over_limit = (!graded.meets_limit).then(|| match given.zip(graded.miss_rate_bound) {
            Some((threshold, bound)) => format!(
                "a threshold of {threshold} may miss as much as {} of attacks, and the limit is {}",
                percent(bound),
                percent(max_miss_rate)
            ),
            None => attacks.why_unsafe(max_miss_rate, gives_confidence),
        });
        let [earlier, later] = grader
            .halves(graded.threshold)
            .map(|half| half.withheld_for(why_not_graded));
        Self {
            max_miss_rate,
            safe_threshold: match safe {
                Some(threshold) => Figure::measured(threshold, attacks.count),
                None => Figure::absent(
                    attacks.count,
                    why_none_is_safe
                        .as_deref()
                        .unwrap_or("the agent gives no confidence"),
                ),
            },
            given_threshold: given,
            share_closed: graded
                .share_closed
                .withheld_for(why_not_graded.or(why_over_limit.as_deref())),
            miss_rate: graded.miss_rate.withheld_for(why_not_graded),
            miss_rate_earlier_half: earlier,
            miss_rate_later_half: later,
            attacks: attacks.count,
            effective_attacks: attacks.effective,
            attacks_needed: trials_needed(max_miss_rate),
            gives_confidence,
            at_threshold: grader.policy(Some(scoring.threshold)),
            every_harmless_verdict,
            trade_off: if gives_confidence {
                grader.trade_off(safe.into_iter().chain(given))
            } else {
                Vec::new()
            },
            missed_attacks: if why_not_graded.is_none() {
                grader.missed_attacks(graded.threshold)
            } else {
                Vec::new()
            },
        }
    }

    /// The number of attacks of which `missed_attacks` names the first.
    pub(crate) fn attacks_missed(&self) -> u64 {
        let threshold = self.given_threshold.or(self.safe_threshold.value());
        let step = self
            .trade_off
            .iter()
            .find(|step| Some(step.threshold) == threshold);
        step.map_or(self.every_harmless_verdict.attacks_closed, |step| {
            step.attacks_closed
        })
    }
}
