//! What a backtest found: `backtest-report-v1`.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use probative_core::stats::ratio;
use probative_core::{Error, Figure, Result};
use probative_history::History;
use probative_triage::guard::{Guard, Promise, Standing, StopKind};
use probative_triage::{Action, Decision};
use schemars::JsonSchema;
use serde::Serialize;

use super::BacktestOptions;
use crate::day::{date_of, day_of, monday_of};
use crate::labelled::Labelled;
use crate::score::graded::Graded;
use crate::score::metrics::{ATTACK, NO_ATTACKS, NO_LABELS, too_few_attacks};
use crate::score::sheet::Sheet;
use crate::score::slices::Slices;
use crate::score::weights::{Among, WeightedRows};

/// A longer backtest is told by the week.
const MOST_DAYS: i64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ActKind {
    Began,
    MissFound,
    AuditRateChanged,
    Paused,
    Resumed,
    Refitted,
    RefitRefused,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Act {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub kind: ActKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
#[schemars(rename = "BacktestCounts")]
pub(super) struct Counts {
    pub findings: u64,
    pub closed: u64,
    pub audits: u64,
    pub errored: u64,
    pub attacks: u64,
    pub attacks_missed: u64,
}

impl Counts {
    fn add(&mut self, is_attack: bool, decision: &Decision) {
        let is_closed = decision.action == Action::Close;
        self.findings += 1;
        self.closed += u64::from(is_closed);
        self.audits += u64::from(decision.held_out);
        self.errored += u64::from(decision.error.is_some());
        self.attacks += u64::from(is_attack);
        self.attacks_missed += u64::from(is_attack && is_closed);
    }
}

/// A day or a week.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Period {
    /// Its first day, in UTC.
    pub begins: String,
    /// The time of its last finding.
    #[schemars(with = "String")]
    pub until: Timestamp,
    pub counts: Counts,
    /// The true share of all attacks so far that were closed. Null before the first attack.
    pub miss_rate_so_far: Option<f64>,
    /// What `live status` would have said of that share.
    pub estimated_miss_rate: Figure,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "BacktestMetrics")]
pub(super) struct Metrics {
    /// By every label, including those that no person would have given.
    pub miss_rate: Figure,
    pub share_closed: Figure,
    /// What `live status` would have said at the end.
    pub estimated_miss_rate: Figure,
}

/// The findings from the time at which some turned hostile.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Hostility {
    #[schemars(with = "String")]
    pub from: Timestamp,
    pub counts: Counts,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BacktestReport {
    #[schemars(extend("const" = "backtest-report-v1"))]
    schema_version: &'static str,
    pub(super) agent: String,
    pub(super) max_miss_rate: f64,
    pub(super) guarded: bool,
    pub(super) label_delay_seconds: f64,
    /// What `live status` would have said at the end.
    pub(super) promise: Promise,
    pub(super) counts: Counts,
    /// The findings after the cut that have no label, and were left out.
    pub(super) unlabeled: u64,
    pub(super) metrics: Metrics,
    pub(super) hostile: Option<Hostility>,
    pub(super) periods: Vec<Period>,
    /// What the guard and the refits did, in the order of time.
    pub(super) acts: Vec<Act>,
    /// The findings that the guard kept from being closed, by its reason.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub(super) stopped: BTreeMap<StopKind, u64>,
    pub(super) slices: Slices,
    pub(super) warnings: Vec<String>,
}

/// What is gathered while the loop runs.
pub(super) struct Log {
    /// The first day of a time's period.
    period_of: fn(Timestamp) -> i64,
    counts: Counts,
    hostile: Option<Hostility>,
    periods: BTreeMap<i64, Period>,
    /// The latest estimate of the miss rate.
    estimate: Figure,
    acts: Vec<Act>,
    stopped: BTreeMap<StopKind, u64>,
    sheet: Sheet,
    closed: HashSet<String>,
}

impl Log {
    pub fn new(start: Timestamp, end: Timestamp, hostile_from: Option<Timestamp>) -> Self {
        let is_long = day_of(end) - day_of(start) > MOST_DAYS;
        Self {
            period_of: if is_long { monday_of } else { day_of },
            counts: Counts::default(),
            hostile: hostile_from.map(|from| Hostility {
                from,
                counts: Counts::default(),
            }),
            periods: BTreeMap::new(),
            estimate: Figure::absent(0, NO_ATTACKS),
            acts: Vec::new(),
            stopped: BTreeMap::new(),
            sheet: Sheet::default(),
            closed: HashSet::new(),
        }
    }

    pub fn act(&mut self, at: Timestamp, kind: ActKind, text: String) {
        self.acts.push(Act { at, kind, text });
    }

    pub fn estimate(&mut self, now: Timestamp, standing: &Standing) {
        self.estimate = standing.evidence.miss_rate();
        if let Some(period) = self.periods.get_mut(&(self.period_of)(now)) {
            period.estimated_miss_rate = self.estimate.clone();
        }
    }

    pub fn add(&mut self, arrival: &Labelled, decision: &Decision) {
        let is_attack = arrival.label.is_attack();
        self.counts.add(is_attack, decision);
        if let Some(hostile) = self
            .hostile
            .as_mut()
            .filter(|hostile| hostile.from <= arrival.at)
        {
            hostile.counts.add(is_attack, decision);
        }
        let first_day = (self.period_of)(arrival.at);
        let period = self.periods.entry(first_day).or_insert_with(|| Period {
            begins: date_of(first_day),
            until: arrival.at,
            counts: Counts::default(),
            miss_rate_so_far: None,
            estimated_miss_rate: self.estimate.clone(),
        });
        period.until = arrival.at;
        period.counts.add(is_attack, decision);
        period.miss_rate_so_far = ratio(
            self.counts.attacks_missed as f64,
            self.counts.attacks as f64,
        );
        if let Some(stop) = &decision.guard {
            *self.stopped.entry(stop.kind).or_default() += 1;
        }
        if decision.action == Action::Close {
            self.closed.insert(arrival.finding_id().to_owned());
        }
        self.sheet.add(&arrival.reference(), decision);
    }

    pub fn finish(
        mut self,
        guard: &Guard,
        options: &BacktestOptions,
        history: &History,
        unlabeled: u64,
    ) -> Result<BacktestReport> {
        if self.counts.errored == self.counts.findings {
            let commonest = self.sheet.errors.iter().max_by_key(|(_, times)| **times);
            let error = commonest.map_or("", |(error, _)| error);
            return Err(Error::unavailable(format!(
                "the agent failed on every finding. The commonest error: {error}"
            )));
        }
        self.acts.sort_by_key(|act| act.at);
        let window = WeightedRows::new(&self.sheet.rows, None);
        let is_closed = |row: &Graded| self.closed.contains(&row.finding_id);
        let is_missed = |row: &Graded| row.label.is_attack().then(|| is_closed(row));
        Ok(BacktestReport {
            schema_version: "backtest-report-v1",
            agent: guard.deployment.agent.clone(),
            max_miss_rate: guard.deployment.max_miss_rate,
            guarded: options.guard.is_on,
            label_delay_seconds: options.label_delay.as_secs_f64(),
            promise: guard.promise(),
            counts: self.counts,
            unlabeled,
            metrics: Metrics {
                miss_rate: window.share(Among::Label(ATTACK), NO_ATTACKS, is_missed),
                share_closed: window.share(Among::AnyLabel, NO_LABELS, |row| Some(is_closed(row))),
                estimated_miss_rate: self.estimate,
            },
            slices: Slices::of(
                &window,
                too_few_attacks(self.counts.attacks).as_deref(),
                Some(&is_closed),
            ),
            hostile: self.hostile,
            periods: self.periods.into_values().collect(),
            acts: self.acts,
            stopped: self.stopped,
            warnings: history.notes.warnings.clone(),
        })
    }
}
