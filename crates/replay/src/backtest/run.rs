//! The loop: decide, guard, audit, receive labels and refit.

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_history::History;
use probative_report::words::percent;
use probative_runner::{CancellationToken, Halt, Progress};
use probative_triage::guard::{
    Deployment, Event, Guard, LedgerEntry, LiveLabel, Recent, Record, Route, Standing, Stop,
    StopKind, Totals,
};
use probative_triage::{Decision, Policy};

use super::BacktestOptions;
use super::arrivals::{in_order_of_raising, turn_hostile};
use super::report::{ActKind, BacktestReport, Log};
use crate::bench::{Bench, Learned, Measured};
use crate::draft::ReplayOptions;
use crate::labelled::Labelled;
use crate::split::Windows;

/// The guard takes the labels that are due at least so many times, which bounds the time of a long history.
const STEPS: usize = 500;

struct Loop<'a> {
    bench: &'a Bench,
    options: &'a BacktestOptions,
    learned: Learned,
    guard: Guard,
    totals: Totals,
    events: Vec<Event>,
    /// The findings that a person was given, oldest first, and beside them the same with their true labels.
    records: Vec<Record>,
    truths: Vec<&'a Labelled>,
    /// How many of the records have their label.
    answered: usize,
    /// All that a person has labelled, the history first.
    known: Vec<Labelled>,
    fitted_at: Timestamp,
    pause: Option<Stop>,
    log: Log,
}

fn deployment(bench: &Bench, options: &BacktestOptions) -> Deployment {
    Deployment {
        schema_version: Deployment::VERSION.to_owned(),
        id: "backtest".to_owned(),
        replay: None,
        agent: bench.agent().name.clone(),
        threshold: None,
        is_threshold_safe: !bench.terms.scoring.is_threshold_given,
        max_miss_rate: bench.terms.scoring.max_miss_rate,
        guard: options.guard,
        baseline: None,
        context: None,
    }
}

impl<'a> Loop<'a> {
    /// Lets the agent close by what was measured. Returns what it then closes, in words.
    fn adopt(&mut self, measured: Measured) -> String {
        match measured {
            Ok(passed) => {
                let policy = &mut self.learned.triage.policy;
                *policy = passed.policy;
                self.guard.deployment.threshold = policy.threshold;
                self.guard.deployment.baseline = Some(passed.baseline);
                format!(
                    "It closes {}.",
                    policy.measure.describe(policy.threshold.unwrap_or(1.0))
                )
            }
            Err(reason) => {
                self.learned.triage.policy = Policy::default();
                format!("It closes nothing: {reason}.")
            }
        }
    }

    fn receive_labels(&mut self, now: Timestamp) {
        while let Some(record) = self.records.get_mut(self.answered) {
            let due = record
                .entry
                .decided_at
                .saturating_add(self.options.label_delay);
            let Some(at) = due.ok().filter(|due| *due <= now) else {
                break;
            };
            let truth = self.truths[self.answered];
            record.label = Some(LiveLabel {
                disposition: Some(truth.label),
                by: None,
                at,
            });
            self.known.extend(
                Labelled::of_live(record, truth.finding.clone()).map(|live| Labelled {
                    group: truth.group.clone(),
                    ..live
                }),
            );
            let entry = &record.entry;
            let is_news = entry
                .stopped_by
                .is_none_or(|kind| kind == StopKind::OrganizationAudited);
            if self.options.guard.is_on && record.missed_at().is_some() && is_news {
                let rule = quoted(entry.rule.as_deref().unwrap_or_default());
                let place = entry
                    .organization
                    .as_deref()
                    .map(|name| format!(" in {}", quoted(name)));
                let text = format!(
                    "An audit found an attack, so the rule {rule}{} is no longer closed.",
                    place.unwrap_or_default()
                );
                self.log.act(at, ActKind::MissFound, text);
            }
            self.answered += 1;
        }
    }

    fn take_stock(&mut self, now: Timestamp) {
        let deployment = &self.guard.deployment;
        let standing = Standing::of(deployment, self.totals, &self.records, &self.events);
        if standing.audit_rate != self.guard.standing.audit_rate {
            let text = format!("The audit rate is {}.", percent(standing.audit_rate));
            self.log.act(now, ActKind::AuditRateChanged, text);
        }
        self.guard.standing = standing;
        let pause = self.guard.pause(now);
        match (&self.pause, &pause) {
            (None, Some(stop)) => self.log.act(
                now,
                ActKind::Paused,
                format!("Nothing is closed: {}.", stop.reason),
            ),
            (Some(_), None) => self
                .log
                .act(now, ActKind::Resumed, "Closing goes on.".to_owned()),
            _ => {}
        }
        self.pause = pause;
    }

    async fn refit_if_due(&mut self, now: Timestamp) -> Result<()> {
        let every = self.options.refit_every;
        let is_due = !every.is_zero() && now.duration_since(self.fitted_at).unsigned_abs() >= every;
        if !is_due || self.bench.why_no_refit().is_some() {
            return Ok(());
        }
        self.fitted_at = now;
        let measured = match self.totals.why_unweighted() {
            Some(reason) => Err(reason.to_owned()),
            None => self.bench.check_refit(&self.known).await?,
        };
        if let Err(reason) = &measured {
            let text = format!("A refit did not take over: {reason}.");
            self.log.act(now, ActKind::RefitRefused, text);
            return Ok(());
        }
        self.learned = self.bench.learn(&self.known).await?;
        let text = format!("A refit took over. {}", self.adopt(measured));
        self.log.act(now, ActKind::Refitted, text);
        Ok(())
    }

    fn review(&mut self, arrival: &'a Labelled, mut decision: Decision) {
        self.events.extend(
            self.guard
                .review(&mut decision, &arrival.finding, arrival.at),
        );
        let entry = LedgerEntry::new(&decision, &arrival.finding, arrival.at);
        self.totals.add_entry(&entry);
        self.log.add(arrival, &decision);
        if entry.route() != Route::Closed {
            self.records.push(Record::new(entry, None));
            self.truths.push(arrival);
        }
    }

    async fn step(&mut self, arrivals: &'a [Labelled]) -> Result<()> {
        let now = arrivals[0].at;
        self.receive_labels(now);
        self.refit_if_due(now).await?;
        self.take_stock(now);
        self.log.estimate(now, &self.guard.standing);
        let decisions = self.learned.decide_all(arrivals).await?;
        for (arrival, decision) in arrivals.iter().zip(decisions) {
            self.review(arrival, decision);
        }
        Ok(())
    }
}

/// Replays the history's training window as a team would have, and deploys the agent over the rest.
pub async fn run(
    bench: &Bench,
    history: &History,
    split: &ReplayOptions,
    options: &BacktestOptions,
    progress: &dyn Progress,
    cancel: &CancellationToken,
) -> Result<BacktestReport> {
    let windows = Windows::of(history, split.train_fraction, split.limit)?;
    let start = windows.split.cut;
    let known = Labelled::all_of(history, windows.train)?;
    let mut arrivals = Labelled::all_of(history, windows.test)?;
    in_order_of_raising(&mut arrivals, start);
    let hostile_from = turn_hostile(&mut arrivals, options)?;
    let Some(end) = arrivals.last().map(|last| last.at) else {
        return Err(Error::input(message![
            "no finding after the cut has a usable label; see ",
            option("label")
        ]));
    };

    progress.begin("fitting", 0, None);
    let replayed = cancel.run_until_cancelled(bench.replay(&known)).await;
    let (learned, measured) = replayed.ok_or(Halt::Cancelled)??;
    let deployment = deployment(bench, options);
    let mut state = Loop {
        bench,
        options,
        learned,
        guard: Guard {
            standing: Standing::of(&deployment, Totals::default(), &[], &[]),
            deployment,
            recent: Recent::default(),
            context_change: None,
            seed: options.seed,
        },
        totals: Totals::default(),
        events: Vec::new(),
        records: Vec::new(),
        truths: Vec::new(),
        answered: 0,
        known,
        fitted_at: start,
        pause: None,
        log: Log::new(start, end, hostile_from),
    };
    let text = format!("The deployment began. {}", state.adopt(measured));
    state.log.act(start, ActKind::Began, text);

    progress.begin("triaging", 0, Some(arrivals.len() as u64));
    for step in arrivals.chunks(arrivals.len().div_ceil(STEPS)) {
        let stepped = cancel.run_until_cancelled(state.step(step)).await;
        stepped.ok_or(Halt::Cancelled)??;
        progress.advance(step.len() as u64);
    }
    progress.end();
    state.receive_labels(end);
    state.take_stock(end);
    state.log.estimate(end, &state.guard.standing);
    let unlabelled = (windows.test.len() - arrivals.len()) as u64;
    state.log.finish(&state.guard, options, history, unlabelled)
}
