//! How much of the queue may be closed unread, and at what risk.

use jiff::Timestamp;
use probative_core::stats::trials_needed;
use probative_core::{Disposition, Figure, message, option};
use probative_report::words::percent;
use probative_triage::{Measure, SliceThresholds};
use schemars::JsonSchema;
use serde::Serialize;

use super::attacks::{Attacks, counts_as_attack};
use super::closing::Closing;
use super::graded::Graded;
use super::metrics::{ATTACK, NO_ATTACKS, NO_LABELS};
use super::slice_limits::{never_closed, slice_thresholds};
use super::weights::{Among, WeightedRows};
use crate::plan::Terms;

/// The thresholds that the table of trade-offs always shows.
const TRADE_OFF: [f64; 9] = [0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5];
const ATTACKS_NAMED: usize = 1000;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AutoClose {
    pub max_miss_rate: f64,
    pub safe_threshold: Figure,
    /// What the safe threshold is held against. It is left out when that is the confidence.
    #[serde(skip_serializing_if = "Measure::is_confidence")]
    pub threshold_on: Measure,
    /// The thresholds of the slices that have a limit of their own. Every policy here obeys them too.
    #[serde(skip_serializing_if = "SliceThresholds::is_empty")]
    pub slice_thresholds: SliceThresholds,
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
    /// It is left out when the threshold is on the confidence.
    #[serde(skip_serializing_if = "Measure::is_confidence")]
    pub threshold_on: Measure,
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
    fn step(&self, threshold: f64, closing: Closing<'_>) -> TradeOff {
        let closing = closing.at(Some(threshold));
        TradeOff {
            threshold,
            threshold_on: closing.measure,
            share_closed: self.share_closed(closing),
            attacks_closed: self.attacks.missed(closing).count() as u64,
            miss_rate: self.miss_rate(closing, NO_ATTACKS, |_| true),
            miss_rate_bound: self.attacks.bound_at(closing),
        }
    }

    fn policy(&self, closing: Closing<'_>) -> PolicyScores {
        let bound = self.attacks.bound_at(closing);
        let was_harmless = |row: &Graded| closing.closes(row).then(|| !row.label.is_attack());
        PolicyScores {
            threshold: closing.threshold,
            share_closed: self.share_closed(closing),
            attacks_closed: self.attacks.missed(closing).count() as u64,
            precision: self
                .window
                .share(Among::AnyLabel, "nothing is closed", was_harmless),
            miss_rate: self.miss_rate(closing, NO_ATTACKS, |_| true),
            miss_rate_bound: bound,
            meets_limit: bound.is_some_and(|bound| bound <= self.max_miss_rate),
        }
    }

    fn share_closed(&self, closing: Closing<'_>) -> Figure {
        self.window
            .share(Among::AnyLabel, NO_LABELS, |row| Some(closing.closes(row)))
    }

    fn miss_rate(
        &self,
        closing: Closing<'_>,
        no_attacks: &str,
        is_counted: impl Fn(&Graded) -> bool,
    ) -> Figure {
        let is_missed =
            |row: &Graded| (counts_as_attack(row) && is_counted(row)).then(|| closing.closes(row));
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

    fn miss_rate_in(&self, half: Half, closing: Closing<'_>) -> Figure {
        let Some(middle) = self.middle_time() else {
            return Figure::absent(0, "the findings have no close times");
        };
        let is_in_half = |closed_at: Timestamp| match half {
            Half::Earlier => closed_at <= middle,
            Half::Later => closed_at > middle,
        };
        self.miss_rate(closing, "this half holds no attack", |row| {
            row.closed_at.is_some_and(is_in_half)
        })
    }

    /// The trade-off at the usual confidences and at the `others`, highest first.
    fn trade_off(&self, by_confidence: Closing<'_>, others: [Closing<'_>; 2]) -> Vec<TradeOff> {
        let usual = TRADE_OFF.map(|threshold| self.step(threshold, by_confidence));
        let others = others
            .into_iter()
            .filter_map(|other| Some(self.step(other.threshold?, other)));
        let mut steps: Vec<TradeOff> = usual.into_iter().chain(others).collect();
        steps.sort_by(|a, b| b.threshold.total_cmp(&a.threshold));
        steps.dedup_by_key(|step| (step.threshold, step.threshold_on));
        steps
    }

    fn missed_attacks(&self, closing: Closing<'_>) -> Vec<MissedAttack> {
        let missed = self
            .window
            .rows
            .iter()
            .filter(|row| row.label.is_attack() && closing.closes(row));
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

/// A threshold that the user gave is on the confidence, and the whole report then is.
fn measure_for(window: &WeightedRows<'_>, terms: &Terms) -> Measure {
    let is_allowed = terms.scoring.uses_attack_probability && !terms.scoring.is_threshold_given;
    if is_allowed
        && window
            .rows
            .iter()
            .any(|row| row.attack_probability.is_some())
    {
        Measure::HarmlessProbability
    } else {
        Measure::Confidence
    }
}

impl AutoClose {
    pub(crate) fn new(window: &WeightedRows<'_>, terms: &Terms) -> Self {
        let scoring = terms.scoring;
        let max_miss_rate = scoring.max_miss_rate;
        let mut attacks = Attacks::of(window);
        attacks.why_unbounded = attacks.why_unbounded.or(terms.misses_hidden.as_deref());
        let grader = Grader {
            window,
            attacks,
            max_miss_rate,
        };
        let attacks = &grader.attacks;
        let measure = measure_for(window, terms);
        let gives_confidence = window
            .rows
            .iter()
            .any(|row| measure.of(row.confidence, row.attack_probability).is_some());
        // The slices' thresholds are chosen on these same findings, so the overall one does not lean on them.
        let unaided = Closing {
            threshold: None,
            measure,
            slices: &never_closed(&terms.slice_limits),
        };
        let safe = attacks
            .safe_threshold(unaided, max_miss_rate)
            .filter(|_| gives_confidence);
        let slices = slice_thresholds(window, &terms.slice_limits, measure);
        let closing = Closing {
            slices: &slices,
            ..unaided
        };
        let by_confidence = Closing {
            measure: Measure::Confidence,
            ..closing
        };
        let every_harmless_verdict = grader.policy(closing);
        let has_safe_policy = if gives_confidence {
            safe.is_some()
        } else {
            every_harmless_verdict.meets_limit
        };
        let why_none_is_safe = (!has_safe_policy)
            .then(|| attacks.why_unsafe(unaided, max_miss_rate, gives_confidence));

        let given = scoring.is_threshold_given.then_some(scoring.threshold);
        let chosen = closing.at(given.or(safe));
        let graded = grader.policy(chosen);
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
            None => Some(attacks.why_unsafe(unaided, max_miss_rate, gives_confidence)),
        };
        let earlier = grader.miss_rate_in(Half::Earlier, chosen);
        let later = grader.miss_rate_in(Half::Later, chosen);
        let safe_threshold = match (safe, &why_none_is_safe) {
            (Some(threshold), _) => Figure::measured(threshold, attacks.count),
            (None, Some(reason)) => Figure::absent(attacks.count, reason),
            (None, None) => Figure::absent(attacks.count, "the agent gives no confidence"),
        };
        Self {
            max_miss_rate,
            safe_threshold,
            threshold_on: measure,
            slice_thresholds: slices.clone(),
            given_threshold: given,
            share_closed: graded
                .share_closed
                .withheld_for(why_not_graded.or(why_over_limit.as_deref())),
            miss_rate: graded.miss_rate.withheld_for(why_not_graded),
            miss_rate_earlier_half: earlier.withheld_for(why_not_graded),
            miss_rate_later_half: later.withheld_for(why_not_graded),
            attacks: attacks.count,
            effective_attacks: attacks.effective(),
            attacks_needed: trials_needed(max_miss_rate),
            gives_confidence,
            at_threshold: grader.policy(by_confidence.at(Some(scoring.threshold))),
            every_harmless_verdict,
            trade_off: if gives_confidence {
                grader.trade_off(by_confidence, [closing.at(safe), chosen])
            } else {
                Vec::new()
            },
            missed_attacks: if why_not_graded.is_none() {
                grader.missed_attacks(chosen)
            } else {
                Vec::new()
            },
        }
    }

    /// The policy that `share_closed` and `miss_rate` are of, unless there is none.
    pub(crate) fn graded(&self) -> Option<Closing<'_>> {
        let threshold = self.given_threshold.or(self.safe_threshold.value());
        let is_graded = threshold.is_some() || self.share_closed.value().is_some();
        is_graded.then_some(Closing {
            threshold,
            measure: self.threshold_on,
            slices: &self.slice_thresholds,
        })
    }

    pub(crate) fn is_graded_step(&self, step: &TradeOff) -> bool {
        let threshold = self.given_threshold.or(self.safe_threshold.value());
        Some(step.threshold) == threshold && step.threshold_on == self.threshold_on
    }

    /// The number of attacks of which `missed_attacks` names the first.
    pub(crate) fn attacks_missed(&self) -> u64 {
        let step = self.trade_off.iter().find(|step| self.is_graded_step(step));
        step.map_or(self.every_harmless_verdict.attacks_closed, |step| {
            step.attacks_closed
        })
    }
}
