//! Splits the time of each request into a service's own work and the way to it, and finds where requests fail.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_core::text::{number, plural};
use probative_telemetry::{Measure, Operation, Period, Run, Series, Traces};

use super::deviation::{Deviation, Effect, Grounds, Harm, Volume};
use super::shift::Shift;
use super::slowdown::{FEWEST, Slowdown, Timing};
use super::{LEAST_STRENGTH, excess_of_failures, quantile, steps};
use crate::picture::Picture;
use crate::signal::{Layer, Mechanism, Signal};

/// A service's entry spans become a series with so many points in the window.
const POINTS_IN_A_WINDOW: f64 = 8.0;

#[derive(Default)]
pub(crate) struct Findings {
    pub deviations: Vec<Deviation>,
    /// The number of each service's spans in the window.
    pub counts: BTreeMap<String, usize>,
    /// The services that also have spans before the window.
    pub with_baseline: BTreeSet<String>,
}

/// The traces of the window and of the time before it.
pub(crate) struct Excerpt<'a> {
    pub traces: &'a Traces,
    pub window: &'a Period,
    /// The time from the baseline's start to the window's end.
    pub whole: Period,
}

/// How many of the calls from one service, or to one, have become slow.
#[derive(Default)]
struct SlowCalls {
    slow: usize,
    all: usize,
}

fn in_order<T>(mut things: Vec<T>, time: impl Fn(&T) -> f64) -> Vec<T> {
    things.sort_by(|a, b| time(a).total_cmp(&time(b)));
    things
}

impl Excerpt<'_> {
    pub(super) fn runs<'a>(&self, operation: &'a Operation) -> &'a [Run] {
        operation.runs_in(&self.whole)
    }

    fn runs_of(&self, service: &str) -> impl Iterator<Item = &Run> {
        let operations = self.traces.operations.iter();
        let own = operations.filter(move |operation| &*operation.service == service);
        own.flat_map(|operation| self.runs(operation))
    }

    /// The spans each second, from a time to the window's end. The size of a sample says nothing.
    pub fn volume(&self, count: usize, since: f64) -> Option<Volume> {
        let volume = Volume {
            counted_by: "spans".to_owned(),
            amount: count as f64 / (self.window.end - since.min(self.window.start)),
        };
        Some(volume).filter(|_| !self.traces.is_sample)
    }

    pub(super) fn signal(&self, service: &str, mechanism: Mechanism, strength: f64) -> Signal {
        Signal {
            source: self.traces.source.clone(),
            ..Signal::new(service, Layer::Traces, mechanism, strength)
        }
    }

    /// The mean time and the share of failures of the requests that entered a service, with their number in the window.
    pub fn responses_of(&self, service: &str) -> ([Series; 2], usize) {
        let step = (self.window.end - self.window.start) / POINTS_IN_A_WINDOW;
        let mut slots: BTreeMap<i64, Vec<&Run>> = BTreeMap::new();
        for run in self.runs_of(service).filter(|run| run.is_entry) {
            let slot = ((run.time - self.window.start) / step).floor() as i64;
            slots.entry(slot).or_default().push(run);
        }
        let series = |metric: &str, measure, value: fn(&Run) -> f64| {
            let mean = |(slot, runs): (&i64, &Vec<&Run>)| {
                let sum: f64 = runs.iter().map(|run| value(run)).sum();
                (
                    self.window.start + *slot as f64 * step,
                    sum / runs.len() as f64,
                )
            };
            Series {
                service: service.to_owned(),
                metric: metric.to_owned(),
                host: None,
                points: slots.iter().map(mean).collect(),
                measure: Some(measure),
                derivation: None,
            }
        };
        let both = [
            series("mean span ms", Measure::Latency, |run| run.millis.into()),
            series("failed spans", Measure::ErrorShare, |run| {
                run.has_failed.into()
            }),
        ];
        (both, slots.range(0..).map(|(_, runs)| runs.len()).sum())
    }

    fn slow(&self, signal: Signal, kin: &str, found: &Slowdown, timings: &[Timing]) -> Deviation {
        let Shift {
            before,
            after,
            began,
        } = found.shift;
        let grounds = if found.has_own_baseline {
            Grounds::Baseline(plural(before.all as u64, "earlier span"))
        } else {
            Grounds::Baseline("earlier calls between other services".to_owned())
        };
        let effect = Effect {
            harm: Harm::Slowness,
            added: found.now - found.usual,
            unit: "ms".to_owned(),
            tail: Some(1.0),
            volume: self.volume(after.all, began),
        };
        let chart = Picture::around(format!("{kin}, in ms"), timings, self.window);
        let signal = Signal {
            figure: number(found.now),
            ..signal.since(began).charted(chart)
        };
        Deviation {
            magnitude: effect.added,
            effect: Some(effect),
            ..Deviation::new(signal, grounds, "slow spans")
        }
    }

    /// For each caller and callee, the time that each call spent on the way.
    fn transit_times(&self) -> BTreeMap<(&str, &str), Vec<Timing>> {
        let mut times: BTreeMap<_, Vec<Timing>> = BTreeMap::new();
        for operation in &self.traces.operations {
            for run in self.runs(operation) {
                if let Some(callee) = &run.wraps_call_to {
                    let own = times.entry((&*operation.service, &**callee)).or_default();
                    own.push((run.time, run.own_millis.into()));
                }
            }
        }
        let sorted = |(call, timings)| (call, in_order(timings, |timing: &Timing| timing.0));
        times.into_iter().map(sorted).collect()
    }

    /// Finds delay on the way, which belongs to the end that all the slow calls share.
    fn transit(&self) -> Vec<Deviation> {
        let times = self.transit_times();
        let earlier = times
            .values()
            .flatten()
            .filter(|(time, _)| *time < self.window.start);
        let usual_anywhere = quantile(earlier.map(|(_, millis)| *millis), 0.5);
        let mut slowdowns = Vec::new();
        let mut by_caller: HashMap<&str, SlowCalls> = HashMap::new();
        let mut by_callee: HashMap<&str, SlowCalls> = HashMap::new();
        for (&(caller, callee), timings) in &times {
            let in_window = timings
                .iter()
                .filter(|(time, _)| *time >= self.window.start);
            if in_window.count() < FEWEST {
                continue;
            }
            let found = Slowdown::of(timings, self.window, usual_anywhere);
            let found = found.filter(|found| found.strength >= LEAST_STRENGTH);
            for calls in [by_caller.entry(caller), by_callee.entry(callee)] {
                let calls = calls.or_default();
                calls.all += 1;
                calls.slow += usize::from(found.is_some());
            }
            slowdowns.extend(found.map(|found| (caller, callee, timings, found)));
        }
        let mut deviations = Vec::new();
        for (caller, callee, timings, found) in slowdowns {
            let what = format!("calls from {caller} to {callee}");
            let text = format!(
                "{what} spent {} ms on the way, against a usual {} ms",
                number(found.now),
                number(found.usual)
            );
            let mut add = |service: &str, mechanism, strength| {
                let mut signal = self.signal(service, mechanism, strength);
                signal.text.clone_from(&text);
                deviations.push(self.slow(signal, &what, &found, timings));
            };
            let (outward, inward) = (&by_caller[caller], &by_callee[callee]);
            let are_most_slow = outward.slow >= 2 && outward.slow * 3 >= outward.all * 2;
            if are_most_slow && outward.slow > inward.slow {
                add(caller, Mechanism::SlowWork, found.strength);
            } else {
                let share_of_callers = inward.slow as f64 / inward.all as f64;
                add(
                    callee,
                    Mechanism::Network,
                    found.strength * share_of_callers,
                );
                add(caller, Mechanism::Waiting, found.strength);
            }
        }
        deviations
    }

    fn own_work(&self, operation: &Operation) -> Option<Deviation> {
        let own = self
            .runs(operation)
            .iter()
            .filter(|run| run.wraps_call_to.is_none());
        let timings: Vec<Timing> = own.map(|run| (run.time, run.own_millis.into())).collect();
        let found = Slowdown::of(&timings, self.window, None)?;
        let Operation { service, name, .. } = operation;
        // A call that nobody answered has no span below it, and the wait for it is no work.
        let mechanism = match steps::sole_callee(operation, self.runs(operation)) {
            Some(_) => Mechanism::Waiting,
            None => Mechanism::SlowWork,
        };
        let mut signal = self.signal(service, mechanism, found.strength);
        signal.text = format!(
            "{service} spent {} ms of its own in {name}, against a usual {} ms",
            number(found.now),
            number(found.usual)
        );
        let what = format!("own time of {service} in {name}");
        Some(self.slow(signal, &what, &found, &timings))
    }

    /// `runs` are all the spans of the service.
    fn failures(&self, service: &str, runs: Vec<&Run>) -> Option<Deviation> {
        if !runs.iter().any(|run| run.failed_itself) {
            return None;
        }
        let runs = in_order(runs, |run| run.time);
        let shift = Shift::find(&runs, self.window, |run| run.time, |run| run.failed_itself)?;
        let Shift {
            before,
            after,
            began,
        } = shift;
        let failed = after.bad as f64;
        let load = after.all as f64 / before.all.max(after.all / 4).max(1) as f64;
        let expected = (before.bad as f64 + 0.25) * load;
        let strength = excess_of_failures(failed, expected);
        let text = format!(
            "{} of {} spans of {service} failed with no failure below them, against {} of {} before",
            after.bad, after.all, before.bad, before.all
        );
        let counts = runs
            .iter()
            .map(|run| (run.time, f64::from(run.failed_itself)));
        let chart = Picture::of_counts(&format!("failed spans of {service}"), counts, self.window);
        let signal = self.signal(service, Mechanism::Errors, strength);
        let signal = signal.told(&self.traces.source, text, after.bad.to_string());
        let grounds = match before.all {
            0..FEWEST => Grounds::Nothing,
            count => Grounds::Baseline(plural(count as u64, "earlier span")),
        };
        let effect = Effect {
            harm: Harm::Failures,
            added: after.share() - before.share(),
            unit: "share".to_owned(),
            tail: Some(1.0),
            volume: self.volume(after.all, began),
        };
        Some(Deviation {
            magnitude: failed,
            effect: Some(effect),
            ..Deviation::new(signal.since(began).charted(chart), grounds, "failed spans")
        })
    }

    pub fn analyse(&self) -> Findings {
        let mut findings = Findings {
            deviations: self.transit(),
            ..Findings::default()
        };
        let operations = &self.traces.operations;
        for operation in operations {
            findings.deviations.extend(self.own_work(operation));
            findings.deviations.extend(steps::skipped(self, operation));
        }
        for own in operations.chunk_by(|a, b| a.service == b.service) {
            let service = &own[0].service;
            let runs: Vec<&Run> = own.iter().flat_map(|own| self.runs(own)).collect();
            let during = runs
                .iter()
                .filter(|run| run.time >= self.window.start)
                .count();
            findings.counts.insert(service.to_string(), during);
            if runs.len() - during >= FEWEST {
                findings.with_baseline.insert(service.to_string());
            }
            findings.deviations.extend(self.failures(service, runs));
        }
        findings.deviations.retain(Deviation::is_notable);
        findings
    }
}
