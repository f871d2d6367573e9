//! Splits the time of each request into a service's own work and the way to it, and finds where requests stop.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_core::text::number;
use probative_telemetry::{Period, Read, Span};

use super::{LEAST_STRENGTH, Sides, between, quantile, skipping};
use crate::signal::{Layer, Mechanism, Signal};

const FEWEST: usize = 3;
/// So many added milliseconds begin to count.
const LEAST_ADDED_MILLIS: f64 = 20.0;
/// So many added milliseconds count in full.
const FULL_ADDED_MILLIS: f64 = 400.0;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call<Name> {
    pub caller: Name,
    pub callee: Name,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Operation<'a> {
    service: &'a str,
    name: &'a str,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub signals: Vec<Signal>,
    /// The number of each service's spans in the window.
    pub counts: BTreeMap<String, usize>,
    /// The services that also have spans before the window.
    pub with_baseline: BTreeSet<String>,
    pub calls: BTreeSet<Call<String>>,
}

/// How much slower something has become. The times are in milliseconds.
struct Slowdown {
    strength: f64,
    usual: f64,
    now: f64,
}

impl Slowdown {
    /// `fallback` stands in for the usual time where too little was seen before.
    fn of(times: &Sides<Vec<f64>>, fallback: Option<f64>) -> Option<Self> {
        if times.during.len() < FEWEST {
            return None;
        }
        let usual = if times.before.len() >= FEWEST {
            quantile(&times.before, 0.5)?
        } else {
            fallback?
        };
        let now = quantile(&times.during, 0.7)?;
        let by_ratio = between(now / usual.max(1.0), 2.5, 15.0);
        let by_time = between(now - usual, LEAST_ADDED_MILLIS, FULL_ADDED_MILLIS);
        // One or two slow calls happen everywhere.
        let slow = times
            .during
            .iter()
            .filter(|millis| **millis >= (usual + now) / 2.0)
            .count();
        let strength = (by_ratio * by_time).sqrt() * between(slow as f64, 1.0, 5.0);
        Some(Self {
            strength,
            usual,
            now,
        })
    }
}

/// How many of the calls from one service, or to one, have become slow.
#[derive(Default)]
struct SlowCalls {
    slow: usize,
    all: usize,
}

impl SlowCalls {
    fn add(&mut self, slowdown: &Slowdown) {
        self.all += 1;
        if slowdown.strength >= LEAST_STRENGTH {
            self.slow += 1;
        }
    }
}

/// What the spans measure, before the window and in it.
#[derive(Default)]
struct Measures<'a> {
    /// The time that each call spent on the way.
    transit_times: BTreeMap<Call<&'a str>, Sides<Vec<f64>>>,
    own_times: BTreeMap<Operation<'a>, Sides<Vec<f64>>>,
    /// For each span of a service, whether it failed with no failure below it.
    failures: BTreeMap<&'a str, Sides<Vec<bool>>>,
    /// The steps that each run of an operation took.
    steps: BTreeMap<Operation<'a>, Sides<Vec<BTreeSet<&'a str>>>>,
    calls: BTreeSet<Call<String>>,
}

impl<'a> Measures<'a> {
    fn of(spans: &[&'a Span], window: &Period) -> Self {
        let mut children: HashMap<&str, Vec<&Span>> = HashMap::new();
        let mut services: HashMap<&str, &str> = HashMap::new();
        for &span in spans {
            services.insert(&span.id, &span.service);
            if let Some(parent) = &span.parent {
                children.entry(parent).or_default().push(span);
            }
        }
        let mut measures = Self::default();
        for &span in spans {
            let below = children
                .get(span.id.as_str())
                .map_or(&[][..], Vec::as_slice);
            let parents_service = span.parent.as_deref().and_then(|id| services.get(id));
            let is_inner = parents_service == Some(&span.service.as_str());
            measures.add(span, below, is_inner, span.time >= window.start);
        }
        measures
    }

    fn add(&mut self, span: &'a Span, below: &[&'a Span], is_inner: bool, is_in_window: bool) {
        let service = span.service.as_str();
        let operation = Operation {
            service,
            name: &span.operation,
        };
        let time_below: f64 = below.iter().map(|child| child.millis).sum();
        let own_time = (span.millis - time_below).max(0.0);
        let times = match *below {
            // A span that only wraps one remote call, under another of its own service, measures the way there.
            [child] if child.service != service && is_inner => {
                let call = Call {
                    caller: service,
                    callee: child.service.as_str(),
                };
                self.transit_times.entry(call).or_default()
            }
            _ => self.own_times.entry(operation).or_default(),
        };
        times.side_mut(is_in_window).push(own_time);

        let failed_itself = span.has_failed && below.iter().all(|child| !child.has_failed);
        let failures = self.failures.entry(service).or_default();
        failures.side_mut(is_in_window).push(failed_itself);

        let mut steps = BTreeSet::new();
        for &child in below {
            if child.service == service {
                steps.insert(child.operation.as_str());
            } else {
                steps.insert(child.service.as_str());
                self.calls.insert(Call {
                    caller: service.to_owned(),
                    callee: child.service.clone(),
                });
            }
        }
        let runs = self.steps.entry(operation).or_default();
        runs.side_mut(is_in_window).push(steps);
    }
}

struct Analysis<'a> {
    source: &'a str,
    signals: Vec<Signal>,
}

impl Analysis<'_> {
    fn add(
        &mut self,
        object: &str,
        mechanism: Mechanism,
        strength: f64,
        figure: String,
        text: String,
    ) {
        let signal = Signal {
            object: object.to_owned(),
            layer: Layer::Traces,
            mechanism,
            strength,
            source: self.source.to_owned(),
            text,
            figure,
        };
        if strength >= LEAST_STRENGTH {
            self.signals.push(signal);
        }
    }

    /// Finds delay on the way, which belongs to the end that all the slow calls share.
    fn transit(&mut self, times: &BTreeMap<Call<&str>, Sides<Vec<f64>>>) {
        let all_before: Vec<f64> = times
            .values()
            .flat_map(|sides| &sides.before)
            .copied()
            .collect();
        let usual_anywhere = quantile(&all_before, 0.5);
        let mut slowdowns = Vec::new();
        let mut by_caller: HashMap<&str, SlowCalls> = HashMap::new();
        let mut by_callee: HashMap<&str, SlowCalls> = HashMap::new();
        for (call, sides) in times {
            if let Some(slowdown) = Slowdown::of(sides, usual_anywhere) {
                by_caller.entry(call.caller).or_default().add(&slowdown);
                by_callee.entry(call.callee).or_default().add(&slowdown);
                slowdowns.push((call, slowdown));
            }
        }
        for (&Call { caller, callee }, slowdown) in slowdowns {
            let outward = &by_caller[caller];
            let inward = &by_callee[callee];
            let strength = slowdown.strength;
            let now = number(slowdown.now);
            let text = format!(
                "calls from {caller} to {callee} spent {now} ms on the way, against a usual {} ms",
                number(slowdown.usual)
            );
            let are_most_slow = outward.slow >= 2 && outward.slow * 3 >= outward.all * 2;
            if are_most_slow && outward.slow > inward.slow {
                self.add(caller, Mechanism::SlowWork, strength, now, text);
            } else {
                let at_callee = strength * inward.slow as f64 / inward.all as f64;
                self.add(
                    callee,
                    Mechanism::Network,
                    at_callee,
                    now.clone(),
                    text.clone(),
                );
                self.add(caller, Mechanism::Waiting, strength, now, text);
            }
        }
    }

    fn own_work(&mut self, operation: Operation<'_>, times: &Sides<Vec<f64>>) {
        let Some(slowdown) = Slowdown::of(times, None) else {
            return;
        };
        let Operation { service, name } = operation;
        let now = number(slowdown.now);
        let text = format!(
            "{service} spent {now} ms of its own in {name}, against a usual {} ms",
            number(slowdown.usual)
        );
        self.add(service, Mechanism::SlowWork, slowdown.strength, now, text);
    }

    fn failures(&mut self, service: &str, outcomes: &Sides<Vec<bool>>) {
        let count_failed = |spans: &[bool]| spans.iter().filter(|has_failed| **has_failed).count();
        let earlier = count_failed(&outcomes.before);
        let failed = count_failed(&outcomes.during);
        let before = outcomes.before.len();
        let during = outcomes.during.len();
        let expected =
            (earlier as f64 + 0.25) * during as f64 / before.max(during / 4).max(1) as f64;
        let by_ratio = between(failed as f64 / expected, 2.5, 8.0);
        let by_count = between(failed as f64 - expected, 1.0, 8.0);
        let text = format!(
            "{failed} of {during} spans of {service} failed with no failure below them, \
             against {earlier} of {before} before"
        );
        let strength = by_ratio.min(by_count);
        self.add(
            service,
            Mechanism::Errors,
            strength,
            failed.to_string(),
            text,
        );
    }

    fn skipped_steps(&mut self, operation: Operation<'_>, runs: &Sides<Vec<BTreeSet<&str>>>) {
        let Sides { before, during } = runs;
        let Some(first) = before.first() else { return };
        let always_taken = first
            .iter()
            .filter(|step| before.iter().all(|steps| steps.contains(*step)));
        let times_taken = |step: &str| during.iter().filter(|steps| steps.contains(step)).count();
        let Some(step) = always_taken.min_by_key(|step| times_taken(step)) else {
            return;
        };
        let kept = times_taken(step);
        let Operation { service, name } = operation;
        let text = format!(
            "{service} {name} went on to {step} in {kept} of {} runs, against all {} before",
            during.len(),
            before.len()
        );
        let strength = skipping(before.len(), kept, during.len());
        self.add(
            service,
            Mechanism::Interrupted,
            strength,
            kept.to_string(),
            text,
        );
    }
}

pub(crate) fn analyse(read: &Read<&Span>, window: &Period) -> Findings {
    let measures = Measures::of(&read.rows, window);
    let mut findings = Findings::default();
    let mut analysis = Analysis {
        source: &read.source,
        signals: Vec::new(),
    };
    analysis.transit(&measures.transit_times);
    for (operation, times) in &measures.own_times {
        analysis.own_work(*operation, times);
    }
    for (&service, outcomes) in &measures.failures {
        analysis.failures(service, outcomes);
        findings
            .counts
            .insert(service.to_owned(), outcomes.during.len());
        if outcomes.before.len() >= FEWEST {
            findings.with_baseline.insert(service.to_owned());
        }
    }
    for (operation, runs) in &measures.steps {
        analysis.skipped_steps(*operation, runs);
    }
    findings.calls = measures.calls;
    findings.signals = analysis.signals;
    findings
        .signals
        .sort_by(|a, b| b.weight().total_cmp(&a.weight()));
    findings
}
