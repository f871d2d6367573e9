//! Splits the time of each request into a service's own work and the way to it, and finds where requests stop.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_core::text::number;
use probative_telemetry::{Period, Read, Span};

use super::{LEAST_STRENGTH, between, quantile, skipping};
use crate::signal::{Layer, Mechanism, Signal};

const FEWEST: usize = 3;
/// Added milliseconds that begin to count, and that count in full.
const ADDED_MILLIS: [f64; 2] = [20.0, 400.0];

#[derive(Default)]
pub(crate) struct Findings {
    pub signals: Vec<Signal>,
    /// The number of each service's spans in the window.
    pub counts: BTreeMap<String, usize>,
    /// The services that also have spans before it.
    pub with_baseline: BTreeSet<String>,
    pub calls: BTreeSet<(String, String)>,
}

/// Before the window, and in it.
type Sides<T> = [Vec<T>; 2];

/// Its strength, the usual time and the time now. `usual` stands in where nothing was seen before.
fn slowdown([before, during]: &Sides<f64>, usual: Option<f64>) -> Option<(f64, f64, f64)> {
    let usual = quantile(before, 0.5)
        .filter(|_| before.len() >= FEWEST)
        .or(usual)?;
    let now = quantile(during, 0.7).filter(|_| during.len() >= FEWEST)?;
    let strength = between(now / usual.max(1.0), 2.5, 15.0)
        * between(now - usual, ADDED_MILLIS[0], ADDED_MILLIS[1]);
    // One or two slow calls happen everywhere.
    let slow = during
        .iter()
        .filter(|millis| **millis >= (usual + now) / 2.0)
        .count();
    Some((strength.sqrt() * between(slow as f64, 1.0, 5.0), usual, now))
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
        self.signals
            .extend((strength >= LEAST_STRENGTH).then_some(signal));
    }

    /// Delay on the way belongs to the end that all the slow calls share.
    fn transit(&mut self, gaps: &BTreeMap<(&str, &str), Sides<f64>>) {
        let everywhere = quantile(
            &gaps
                .values()
                .flat_map(|[before, _]| before)
                .copied()
                .collect::<Vec<_>>(),
            0.5,
        );
        let edges: Vec<_> = gaps
            .iter()
            .filter_map(|(edge, sides)| Some((*edge, slowdown(sides, everywhere)?)))
            .collect();
        let spread = |is_end: &dyn Fn(&(&str, &str)) -> bool| {
            let strengths: Vec<f64> = edges
                .iter()
                .filter(|(edge, _)| is_end(edge))
                .map(|(_, (strength, ..))| *strength)
                .collect();
            (
                strengths
                    .iter()
                    .filter(|strength| **strength >= LEAST_STRENGTH)
                    .count(),
                strengths.len(),
            )
        };
        for ((caller, callee), (strength, usual, now)) in &edges {
            let ((slow_out, out), (slow_in, inward)) = (
                spread(&|edge| edge.0 == *caller),
                spread(&|edge| edge.1 == *callee),
            );
            let text = format!(
                "calls from {caller} to {callee} spent {} ms on the way, against a usual {} ms",
                number(*now),
                number(*usual)
            );
            if slow_out >= 2 && slow_out * 3 >= out * 2 && slow_out > slow_in {
                self.add(caller, Mechanism::SlowWork, *strength, number(*now), text);
            } else {
                self.add(
                    callee,
                    Mechanism::Network,
                    strength * slow_in as f64 / inward as f64,
                    number(*now),
                    text.clone(),
                );
                self.add(caller, Mechanism::Waiting, *strength, number(*now), text);
            }
        }
    }

    fn failures(&mut self, service: &str, [before, during]: &Sides<bool>) {
        let [earlier, failed] =
            [before, during].map(|spans| spans.iter().filter(|has_failed| **has_failed).count());
        let expected = (earlier as f64 + 0.25) * during.len() as f64
            / before.len().max(during.len() / 4).max(1) as f64;
        let strength = between(failed as f64 / expected, 2.5, 8.0).min(between(
            failed as f64 - expected,
            1.0,
            8.0,
        ));
        let text = format!(
            "{failed} of {} spans of {service} failed with no failure below them, against {earlier} of {} before",
            during.len(),
            before.len()
        );
        self.add(
            service,
            Mechanism::Errors,
            strength,
            failed.to_string(),
            text,
        );
    }

    fn skipped_steps(
        &mut self,
        (service, operation): (&str, &str),
        [before, during]: &Sides<BTreeSet<&str>>,
    ) {
        let Some(first) = before.first() else { return };
        let always = first
            .iter()
            .filter(|step| before.iter().all(|steps| steps.contains(*step)));
        let kept = always
            .map(|step| {
                (
                    during.iter().filter(|steps| steps.contains(step)).count(),
                    step,
                )
            })
            .min();
        if let Some((kept, step)) = kept {
            let text = format!(
                "{service} {operation} went on to {step} in {kept} of {} runs, against all {} before",
                during.len(),
                before.len()
            );
            self.add(
                service,
                Mechanism::Interrupted,
                skipping(before.len(), kept, during.len()),
                kept.to_string(),
                text,
            );
        }
    }
}

pub(crate) fn analyse(read: &Read<&Span>, window: &Period) -> Findings {
    let mut children: HashMap<&str, Vec<&Span>> = HashMap::new();
    read.rows
        .iter()
        .filter_map(|span| Some((span.parent.as_deref()?, *span)))
        .for_each(|(parent, span)| children.entry(parent).or_default().push(span));
    let mut findings = Findings::default();
    let (mut gaps, mut own_times) = (
        BTreeMap::<_, Sides<f64>>::new(),
        BTreeMap::<_, Sides<f64>>::new(),
    );
    let (mut failures, mut steps) = (
        BTreeMap::<_, Sides<bool>>::new(),
        BTreeMap::<_, Sides<BTreeSet<&str>>>::new(),
    );
    let services: HashMap<&str, &str> = read
        .rows
        .iter()
        .map(|span| (span.id.as_str(), span.service.as_str()))
        .collect();
    for span in &read.rows {
        let (side, below) = (
            usize::from(span.time >= window.start),
            children
                .get(span.id.as_str())
                .map_or(&[][..], Vec::as_slice),
        );
        let (service, own_time) = (
            span.service.as_str(),
            (span.millis - below.iter().map(|child| child.millis).sum::<f64>()).max(0.0),
        );
        let key = (service, span.operation.as_str());
        // A span that only wraps one remote call, under another of its own service, measures the way there.
        let is_inner = span
            .parent
            .as_deref()
            .and_then(|parent| services.get(parent))
            == Some(&service);
        match below {
            [child] if child.service != service && is_inner => {
                gaps.entry((service, child.service.as_str())).or_default()[side].push(own_time)
            }
            _ => own_times.entry(key).or_default()[side].push(own_time),
        }
        failures.entry(service).or_default()[side]
            .push(span.has_failed && below.iter().all(|child| !child.has_failed));
        let step = |child: &&'_ Span| -> bool { child.service == service };
        steps.entry(key).or_default()[side].push(
            below
                .iter()
                .map(|child| {
                    if step(child) {
                        &child.operation
                    } else {
                        &child.service
                    }
                })
                .map(String::as_str)
                .collect(),
        );
        findings.calls.extend(
            below
                .iter()
                .filter(|child| child.service != service)
                .map(|child| (service.to_owned(), child.service.clone())),
        );
        *findings.counts.entry(service.to_owned()).or_default() += side;
    }
    let mut analysis = Analysis {
        source: &read.source,
        signals: Vec::new(),
    };
    analysis.transit(&gaps);
    for ((service, operation), (strength, usual, now)) in own_times
        .iter()
        .filter_map(|(key, sides)| Some((key, slowdown(sides, None)?)))
    {
        let text = format!(
            "{service} spent {} ms of its own in {operation}, against a usual {} ms",
            number(now),
            number(usual)
        );
        analysis.add(service, Mechanism::SlowWork, strength, number(now), text);
    }
    findings.with_baseline = failures
        .iter()
        .filter(|(_, [before, _])| before.len() >= FEWEST)
        .map(|(service, _)| (*service).to_owned())
        .collect();
    failures
        .iter()
        .for_each(|(service, sides)| analysis.failures(service, sides));
    steps
        .iter()
        .for_each(|(key, sides)| analysis.skipped_steps(*key, sides));
    analysis
        .signals
        .sort_by(|a, b| b.weight().total_cmp(&a.weight()));
    Findings {
        signals: analysis.signals,
        ..findings
    }
}
