//! Finds requests that stop midway, and calls that nobody answers.

use std::collections::BTreeMap;

use probative_core::text::plural;
use probative_telemetry::{Operation, Run};

use super::deviation::{Deviation, Grounds};
use super::shift::Shift;
use super::spans::Excerpt;
use super::{between, skipping};
use crate::picture::Picture;
use crate::signal::Mechanism;
use crate::words::Words;

/// The evidence that a fall needs in a step that only some runs took. The mix of requests drifts, so it is high.
const LEAST_EVIDENCE: f64 = 25.0;
const FULL_EVIDENCE: f64 = 100.0;

/// The service to which an operation is nothing but a call.
pub(super) fn sole_callee<'a>(operation: &'a Operation, runs: &[Run]) -> Option<&'a str> {
    let [step] = operation.steps.as_slice() else {
        return None;
    };
    let is_a_call = step.is_remote && runs.iter().any(|run| run.wraps_call_to.is_some());
    is_a_call.then_some(&*step.name)
}

/// How strongly the runs that lack a step say that it is being skipped.
fn strength_of(shift: &Shift) -> f64 {
    let Shift { before, after, .. } = *shift;
    if before.bad == 0 {
        return skipping(before.all, after.all - after.bad, after.all);
    }
    let taken_before = 1.0 - before.share();
    let lost = (after.share() - before.share()) / taken_before.max(0.25);
    between(shift.evidence(), LEAST_EVIDENCE, FULL_EVIDENCE).min(between(lost, 0.3, 0.7))
}

/// The callee whose answer has most often become the last thing that a run gets.
fn new_last_callee(runs: &[Run], split: usize) -> Option<String> {
    let mut growth: BTreeMap<Option<&str>, f64> = BTreeMap::new();
    let (before, after) = runs.split_at(split);
    for (runs, sign) in [(before, -1.0), (after, 1.0)] {
        for run in runs {
            *growth.entry(run.last_callee.as_deref()).or_default() += sign / runs.len() as f64;
        }
    }
    let (callee, _) = growth.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    callee.map(str::to_owned)
}

/// The step that an operation most clearly stopped taking.
pub(super) fn skipped(excerpt: &Excerpt<'_>, operation: &Operation) -> Option<Deviation> {
    let runs = excerpt.runs(operation);
    let mut found = Vec::new();
    for (bit, step) in operation.steps.iter().enumerate() {
        let lacks_it = |run: &Run| run.steps & (1 << bit) == 0;
        let shift = Shift::find(runs, excerpt.window, |run| run.time, lacks_it);
        // A handler of errors that is no longer needed is no fault.
        let shift = shift.filter(|_| !Words::of(&step.name).has_any("error* exception*"));
        found.extend(shift.map(|shift| (strength_of(&shift), bit, shift)));
    }
    let (strength, bit, shift) = found.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    if strength == 0.0 {
        return None;
    }
    let Operation { service, name, .. } = operation;
    let step = &operation.steps[bit].name;
    let Shift { before, after, .. } = shift;
    let kept = after.all - after.bad;
    let counts = format!(
        "{kept} of {}, against {} of {} before",
        after.all,
        before.all - before.bad,
        before.all
    );
    let unanswered = sole_callee(operation, runs);
    let mut signal = match unanswered {
        Some(callee) => excerpt.signal(callee, Mechanism::Unavailable, strength),
        None => excerpt.signal(service, Mechanism::Interrupted, strength),
    };
    signal.text = match unanswered {
        Some(callee) => format!("of the calls from {service}, {callee} answered {counts}"),
        None => {
            format!("of the runs of {service} {name}, those that went on to {step} were {counts}")
        }
    };
    signal.figure = kept.to_string();
    let lacking = runs
        .iter()
        .map(|run| (run.time, f64::from(run.steps & (1 << bit) == 0)));
    let label = format!("runs of {service} {name} without {step}");
    let chart = Picture::of_counts(&label, lacking, excerpt.window);
    let grounds = Grounds::Baseline(plural(before.all as u64, "earlier span"));
    let signal = signal.since(shift.began).charted(chart);
    Some(Deviation {
        is_of_some_requests: before.bad > 0,
        points_to: new_last_callee(runs, before.all).filter(|_| unanswered.is_none()),
        ..Deviation::new(signal, grounds, format!("skipped {step}"))
    })
}
