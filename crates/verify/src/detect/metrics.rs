//! Compares each series in the window with its own recent past.

use std::collections::BTreeMap;

use probative_core::text::number;
use probative_telemetry::{Period, Read, Series};

use super::background::Background;
use super::compare::{Comparison, Sample, compare};
use super::meaning::mechanism_of;
use super::{LEAST_STRENGTH, quantile};
use crate::signal::{Layer, Mechanism, Signal};
use crate::words::Words;

/// A series with fewer points in the baseline keeps older ones.
const WANTED_BEFORE: usize = 36;

/// The points of a series, or the steps between them if it is a counter.
pub(crate) fn levels(series: &Series) -> Vec<(f64, f64)> {
    let points = &series.points;
    let mut steps = Vec::new();
    for ((_, earlier), (time, value)) in points.iter().zip(points.iter().skip(1)) {
        steps.push((*time, value - earlier));
    }
    let falls = steps.iter().filter(|(_, step)| *step < 0.0).count();
    let rises = steps.iter().filter(|(_, step)| *step > 0.0).count();
    let words = Words::of(&series.metric);
    let keeps_rising = rises >= 10 && rises + 2 >= points.len();
    let is_counter = series.metric.ends_with("_total")
        || words.has_any("restart*")
        || (keeps_rising && words.has_any("count sum total"));
    if !is_counter || falls * 10 > rises {
        return points.clone();
    }
    // A counter falls only when it is reset.
    steps
        .into_iter()
        .map(|(time, step)| (time, step.max(0.0)))
        .collect()
}

/// Drops the points from before `since`, as far as enough remain before the window.
pub(crate) fn keep_recent(series: &mut Series, since: f64, window: &Period) {
    let points_before = |edge: f64| series.points.partition_point(|(time, _)| *time < edge);
    let spare = points_before(window.start).saturating_sub(WANTED_BEFORE);
    let dropped = points_before(since).min(spare);
    series.points.drain(..dropped);
}

pub(crate) fn values_in(points: &[(f64, f64)], period: &Period) -> Vec<f64> {
    points
        .iter()
        .filter(|(time, _)| period.contains(time))
        .map(|(_, value)| *value)
        .collect()
}

/// What one service's metrics show.
#[derive(Default)]
pub(crate) struct Findings {
    /// The number of series that had enough points to compare.
    pub compared: usize,
    /// The signals, the strongest first.
    pub signals: Vec<SeriesSignal>,
}

pub(crate) struct SeriesSignal {
    pub signal: Signal,
    /// The position of the signal's series among those that were read.
    pub series: usize,
}

fn samples<'a>(read: &'a Read<Series>, window: &Period) -> Vec<Sample<'a>> {
    let mut samples = Vec::new();
    for series in &read.rows {
        let points = levels(series);
        samples.push(Sample {
            metric: &series.metric,
            mechanism: mechanism_of(&series.metric),
            before: values_in(&points, &(f64::MIN..window.start)),
            during: values_in(&points, window),
            typical: 0.0,
        });
    }
    let typical = typical_sizes(&samples);
    for sample in &mut samples {
        sample.typical = typical.get(sample.metric).copied().unwrap_or(0.0);
    }
    samples
}

/// The typical size of each metric over all services.
fn typical_sizes<'a>(samples: &[Sample<'a>]) -> BTreeMap<&'a str, f64> {
    let mut highs: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for sample in samples {
        // Volumes differ between services by orders of magnitude, so another's says nothing.
        if sample.mechanism == Mechanism::Traffic {
            continue;
        }
        let high = quantile(&sample.before, 0.9).map_or(0.0, f64::abs);
        if high > 0.0 {
            highs.entry(sample.metric).or_default().push(high);
        }
    }
    highs
        .into_iter()
        .filter_map(|(metric, highs)| Some((metric, quantile(&highs, 0.5)?)))
        .collect()
}

fn describe(series: &Series, found: &Comparison, credit: f64) -> String {
    let mut text = format!("{} {}", series.service, series.metric);
    if let Some(host) = &series.host {
        text += &format!(" on {host}");
    }
    text += &format!(
        " reached {}, against a usual {}",
        number(found.observed),
        number(found.usual)
    );
    if credit < 0.5 {
        text += "; ordinary windows hold moves like it";
    }
    text
}

pub(crate) fn analyse(read: &Read<Series>, window: &Period) -> BTreeMap<String, Findings> {
    let samples = samples(read, window);
    let mut backgrounds = BTreeMap::new();
    let mut by_service: BTreeMap<String, Findings> = BTreeMap::new();
    for (position, (series, sample)) in read.rows.iter().zip(&samples).enumerate() {
        let findings = by_service.entry(series.service.clone()).or_default();
        let Some(found) = compare(
            &sample.before,
            &sample.during,
            sample.metric,
            sample.typical,
        ) else {
            continue;
        };
        findings.compared += 1;
        if found.strength < LEAST_STRENGTH {
            continue;
        }
        let mechanism = sample.mechanism;
        let background = backgrounds
            .entry(mechanism)
            .or_insert_with(|| Background::of(&samples, mechanism));
        let credit = background.credit(&found);
        let signal = Signal {
            object: series.service.clone(),
            layer: Layer::Metrics,
            mechanism,
            strength: found.strength * credit,
            source: read.source.clone(),
            text: describe(series, &found, credit),
            figure: number(found.observed),
        };
        findings.signals.push(SeriesSignal {
            signal,
            series: position,
        });
    }
    for findings in by_service.values_mut() {
        findings
            .signals
            .sort_by(|a, b| b.signal.weight().total_cmp(&a.signal.weight()));
    }
    by_service
}
