//! How much of the queue may be closed unread, and at what risk.

use probative_core::stats::{Outcome, effective_count, ratio, trials_needed, upper_bound};
use probative_core::text::plural;
use probative_core::{Disposition, Figure};
use probative_report::words::percent;
use schemars::JsonSchema;
use serde::Serialize;

use super::Graded;
use super::metrics::{ATTACK, NO_ATTACKS, NO_LABELS};
use super::tally::{Closed, Tally};
use super::weights::{Estimates, Share};
use crate::Scoring;

const GRID: u32 = 1000;
const TRADE_OFF: [f64; 9] = [0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5];
const ATTACKS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AutoClose {
    pub max_miss_rate: f64,
    pub safe_threshold: Figure,
    /// At the safe threshold. For an agent that gives no confidence, of closing every harmless verdict, if that is safe.
    pub share_closed: Figure,
    /// At the same policy as `share_closed`, as are the two halves and `missed_attacks`.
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
    /// At `--threshold`.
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

/// The attacks that a promise can rest on.
pub(crate) struct Attacks {
    count: u64,
    effective: f64,
    /// The confidences with which attacks were called harmless, highest first.
    missed_at: Vec<f64>,
}

impl Attacks {
    pub fn of(rows: &[Graded]) -> Self {
        let attacks = || rows.iter().filter(|row| counts_as_attack(row));
        let mut missed_at: Vec<f64> =
            attacks().filter(|row| row.outcome.is_harmless()).filter_map(|row| row.confidence).collect();
        missed_at.sort_unstable_by(|a, b| b.total_cmp(a));
        Self { count: attacks().count() as u64, effective: effective_count(attacks().map(|row| row.group)), missed_at }
    }

    fn misses_at(&self, threshold: f64) -> u64 {
        self.missed_at.partition_point(|confidence| *confidence >= threshold) as u64
    }

    fn bound(&self, misses: u64) -> Option<f64> {
        ratio(misses as f64, self.count as f64).map(|rate| upper_bound(rate * self.effective, self.effective))
    }

    /// The bound only grows as the threshold falls, so the walk down the grid ends where bisection does.
    pub fn safe_threshold(&self, max_miss_rate: f64) -> Option<f64> {
        let grid: Vec<f64> = (0..=GRID).rev().map(|step| f64::from(step) / f64::from(GRID)).collect();
        let passed = grid.partition_point(|threshold| {
            self.bound(self.misses_at(*threshold)).is_some_and(|bound| bound <= max_miss_rate)
        });
        passed.checked_sub(1).map(|last| grid[last])
    }

    fn why_unsafe(&self, max_miss_rate: f64, gives_confidence: bool) -> String {
        let (limit, needed) = (percent(max_miss_rate), trials_needed(max_miss_rate));
        if self.bound(0).is_none_or(|bound| bound > max_miss_rate) {
            let grouped = match self.effective < self.count as f64 {
                true => format!(
                    " here, but they come in groups and count as only {:.1}",
                    (self.effective * 10.0).floor() / 10.0
                ),
                false => String::new(),
            };
            format!(
                "a miss rate within {limit} takes {needed} independent attacks to show; there are {}{grouped}",
                self.count
            )
        } else if gives_confidence {
            format!(
                "even at confidence 1 it closes {}, too many for a miss rate within {limit}",
                plural(self.misses_at(1.0), "attack")
            )
        } else {
            format!(
                "the agent gives no confidence, and closing every harmless verdict may miss more than {limit} of attacks"
            )
        }
    }
}

impl AutoClose {
    pub(crate) fn new(
        rows: &[Graded],
        attacks: &Attacks,
        safe: Option<f64>,
        estimates: &Estimates<Tally>,
        scoring: Scoring,
    ) -> Self {
        let max_miss_rate = scoring.max_miss_rate;
        let policy = |threshold: Option<f64>, of: fn(&Tally) -> Closed| {
            let attacks_closed = of(&estimates.unweighted).attacks as u64;
            let bound = attacks.bound(attacks_closed);
            let counted = |tally: &Tally| tally.agent.support(ATTACK) - tally.agent.cell(ATTACK, Outcome::Errored);
            PolicyScores {
                threshold,
                share_closed: estimates.share(NO_LABELS, |tally| (of(tally).findings, tally.agent.labelled())),
                attacks_closed,
                precision: estimates
                    .share("nothing is closed", |tally| (of(tally).findings - of(tally).attacks, of(tally).findings)),
                miss_rate: estimates.share_of_label(NO_ATTACKS, |tally| (of(tally).attacks, counted(tally))),
                miss_rate_bound: bound,
                meets_limit: bound.is_some_and(|bound| bound <= max_miss_rate),
            }
        };
        let gives_confidence = rows.iter().any(|row| row.confidence.is_some());
        let every_harmless_verdict = policy(None, |tally| tally.every_harmless);
        let chosen = if gives_confidence {
            policy(safe, |tally| tally.at_safe_threshold)
        } else {
            every_harmless_verdict.clone()
        };
        let is_safe = if gives_confidence { safe.is_some() } else { chosen.meets_limit };
        let why_not = (!is_safe).then(|| attacks.why_unsafe(max_miss_rate, gives_confidence));
        let why_not = why_not.as_deref();
        let closes = |row: &Graded| is_safe && safe.map_or(row.outcome.is_harmless(), |safe| row.is_closed_at(safe));

        let [earlier, later] = halves(rows, closes).map(|half| half.withheld_for(why_not));
        let missed = rows.iter().filter(|row| row.label.is_attack() && closes(row)).take(ATTACKS_NAMED);
        let name = |row: &Graded| MissedAttack {
            finding_id: row.finding_id.clone(),
            rule: row.rule_name.as_deref().or(row.rule.as_deref()).map(str::to_owned),
            verdict: row.outcome.known(),
            confidence: row.confidence,
        };
        Self {
            max_miss_rate,
            safe_threshold: match safe {
                Some(threshold) => Figure::measured(threshold, attacks.count),
                None => Figure::absent(attacks.count, why_not.unwrap_or("the agent gives no confidence")),
            },
            share_closed: chosen.share_closed.withheld_for(why_not),
            miss_rate: chosen.miss_rate.withheld_for(why_not),
            miss_rate_earlier_half: earlier,
            miss_rate_later_half: later,
            attacks: attacks.count,
            effective_attacks: attacks.effective,
            attacks_needed: trials_needed(max_miss_rate),
            gives_confidence,
            at_threshold: policy(Some(scoring.threshold), |tally| tally.at_threshold),
            every_harmless_verdict,
            trade_off: if gives_confidence { trade_off(rows, attacks, safe, estimates.weights) } else { Vec::new() },
            missed_attacks: missed.map(name).collect(),
        }
    }
}

/// The miss rate among the findings closed up to the median close time, and among those after it.
fn halves(rows: &[Graded], closes: impl Fn(&Graded) -> bool) -> [Figure; 2] {
    let mut times: Vec<_> = rows.iter().filter_map(|row| row.closed_at).collect();
    let Some(middle) = times.len().checked_sub(1).map(|last| *times.select_nth_unstable(last / 2).1) else {
        return [(); 2].map(|()| Figure::absent(0, "the findings have no close times"));
    };
    [false, true].map(|is_later| {
        let half = rows
            .iter()
            .filter(|row| counts_as_attack(row) && row.closed_at.is_some_and(|at| (at > middle) == is_later));
        half.map(|row| (closes(row), 1.0)).collect::<Share>().figure("this half holds no attack")
    })
}

fn trade_off(rows: &[Graded], attacks: &Attacks, safe: Option<f64>, weights: [f64; 4]) -> Vec<TradeOff> {
    let mut thresholds: Vec<f64> = TRADE_OFF.into_iter().chain(safe).collect();
    thresholds.sort_by(|a, b| b.total_cmp(a));
    thresholds.dedup();
    let at = |threshold: f64| {
        let closed: Share = rows.iter().map(|row| (row.is_closed_at(threshold), weights[row.label.index()])).collect();
        let misses = attacks.misses_at(threshold);
        TradeOff {
            threshold,
            share_closed: closed.figure(NO_LABELS),
            attacks_closed: misses,
            miss_rate: Figure::proportion(misses, attacks.count, NO_ATTACKS),
            miss_rate_bound: attacks.bound(misses),
        }
    };
    thresholds.into_iter().map(at).collect()
}
