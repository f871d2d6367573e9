//! How much of the queue may be closed unread, and at what risk.

use jiff::Timestamp;
use probative_core::stats::trials_needed;
use probative_core::{Disposition, Figure, message, option};
use probative_report::words::percent;
use schemars::JsonSchema;
use serde::Serialize;

use super::attacks::{Attacks, counts_as_attack, is_closed};
use super::graded::Graded;
use super::metrics::{ATTACK, NO_ATTACKS, NO_LABELS};
use super::weights::{Among, WeightedRows};
use crate::plan::Scoring;

/// The thresholds that the table of trade-offs always shows.
const TRADE_OFF: [f64; 9] = [0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5];
const ATTACKS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AutoClose {
    pub max_miss_rate: f64,
    pub safe_threshold: Figure,
    /// The threshold that was asked for with `--threshold`. Null when none was.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub given_threshold: Option<f64>,
    /// The share closed at the given threshold, else at the safe one, else, for an agent that gives no confidence, by
    /// closing every harmless verdict. Withheld unless that policy is shown to be safe.
    pub share_closed: Figure,
    /// The miss rate of the same policy as `share_closed`, as are the two halves and `missed_attacks`. At a given
    /// threshold they are there whether or not it is safe.
    pub miss_rate: Figure,
    pub miss_rate_earlier_half: Figure,
    pub miss_rate_later_half: Figure,
    /// The attacks that the agent did not fail on.
    pub attacks: u64,
    /// The number of independent attacks that `attacks` are worth.
    pub effective_attacks: f64,
    /// The effective attacks that the limit takes, even with no miss.
    pub attacks_needed: u64,
    pub gives_confidence: bool,
    /// The scores at `--threshold`, else at 0.9.
    pub at_threshold: PolicyScores,
    pub every_harmless_verdict: PolicyScores,
    pub trade_off: Vec<TradeOff>,
    /// The first 1,000 attacks that would have been closed.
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

#[derive(Clone, Copy)]
enum Half {
    Earlier,
    Later,
}

/// Why a given threshold whose miss rate may reach `bound` is not safe.
fn over_limit(threshold: f64, bound: f64, max_miss_rate: f64) -> String {
    format!(
        "a threshold of {threshold} may miss as much as {} of attacks, and the limit is {}",
        percent(bound),
        percent(max_miss_rate)
    )
}

/// Grades policies of closing on one window.
struct Grader<'a> {
    window: &'a WeightedRows<'a>,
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

    /// The close time that divides the findings into an earlier half, which includes it, and a later one.
    fn middle_time(&self) -> Option<Timestamp> {
        let mut times: Vec<_> = self
            .window
            .rows
            .iter()
            .filter_map(|row| row.closed_at)
            .collect();
        let last = times.len().checked_sub(1)?;
        let (_, middle, _) = times.select_nth_unstable(last / 2);
        Some(*middle)
    }

    fn miss_rate_in(&self, half: Half, threshold: Option<f64>) -> Figure {
        let Some(middle) = self.middle_time() else {
            return Figure::absent(0, "the findings have no close times");
        };
        let is_in_half = |closed_at: Timestamp| match half {
            Half::Earlier => closed_at <= middle,
            Half::Later => closed_at > middle,
        };
        self.miss_rate(threshold, "this half holds no attack", |row| {
            row.closed_at.is_some_and(is_in_half)
        })
    }

    /// The trade-off at the usual thresholds and the `others`, highest first.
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
    pub(crate) fn new(window: &WeightedRows<'_>, scoring: Scoring) -> Self {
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
        let no_confidence = message![
            "no verdict has a confidence, so ",
            option("threshold"),
            " cannot be graded"
        ];
        let why_not_graded = match given {
            Some(_) if gives_confidence => None,
            Some(_) => Some(&*no_confidence),
            None => why_none_is_safe.as_deref(),
        };
        let why_over_limit = match given.zip(graded.miss_rate_bound) {
            _ if graded.meets_limit => None,
            Some((threshold, bound)) => Some(over_limit(threshold, bound, max_miss_rate)),
            None => Some(attacks.why_unsafe(max_miss_rate, gives_confidence)),
        };
        let earlier = grader.miss_rate_in(Half::Earlier, graded.threshold);
        let later = grader.miss_rate_in(Half::Later, graded.threshold);
        let safe_threshold = match (safe, &why_none_is_safe) {
            (Some(threshold), _) => Figure::measured(threshold, attacks.count),
            (None, Some(reason)) => Figure::absent(attacks.count, reason),
            (None, None) => Figure::absent(attacks.count, "the agent gives no confidence"),
        };
        Self {
            max_miss_rate,
            safe_threshold,
            given_threshold: given,
            share_closed: graded
                .share_closed
                .withheld_for(why_not_graded.or(why_over_limit.as_deref())),
            miss_rate: graded.miss_rate.withheld_for(why_not_graded),
            miss_rate_earlier_half: earlier.withheld_for(why_not_graded),
            miss_rate_later_half: later.withheld_for(why_not_graded),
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
