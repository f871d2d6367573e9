//! Compares each series in the window with its own recent past.

use std::collections::{BTreeMap, HashMap};

use probative_core::stats::ratio;
use probative_core::text::{number, plural};
use probative_telemetry::{Measure, Period, Read, Series};

use super::background::Background;
use super::compare::LEAST_SPREADS;
use super::deviation::{Deviation, Grounds, Volume};
use super::quantile;
use super::reading::Reading;
use crate::signal::{Layer, Mechanism, Signal};

/// A series with fewer points in the baseline keeps older ones.
const WANTED_BEFORE: usize = 36;
/// The strength of a service whose resources are no longer reported.
const OF_SILENCE: f64 = 0.8;

/// Drops the points from before `since`, as far as enough remain before the window.
pub(crate) fn keep_recent(series: &mut Series, since: f64, window: &Period) {
    let points_before = |edge: f64| series.points.partition_point(|(time, _)| *time < edge);
    let spare = points_before(window.start).saturating_sub(WANTED_BEFORE);
    let dropped = points_before(since).min(spare);
    series.points.drain(..dropped);
}

pub(crate) fn mean_in(points: &[(f64, f64)], period: &Period) -> Option<f64> {
    let inside = points.iter().filter(|(time, _)| period.contains(time));
    let sum = inside.clone().map(|(_, value)| value).sum();
    ratio(sum, inside.count() as f64)
}

/// What one service's metrics show.
#[derive(Default)]
pub(crate) struct Findings {
    pub readings: Vec<Reading>,
    /// The sign that the service's resources are no longer reported.
    silence: Option<Deviation>,
}

impl Findings {
    pub fn deviations(&self) -> impl Iterator<Item = &Deviation> {
        let own = self.readings.iter().map(|reading| &reading.deviation);
        own.chain([&self.silence]).flatten()
    }

    pub fn compared(&self) -> impl Iterator<Item = &Reading> {
        let readings = self.readings.iter();
        readings.filter(|reading| reading.comparison.is_some())
    }

    /// The requests in the window, by the first metric that counts them.
    pub fn volume(&self, window: &Period) -> Option<Volume> {
        let mut counts = self
            .readings
            .iter()
            .map(|reading| (reading.measure, &reading.series));
        let (_, first) = counts.find(|(measure, _)| *measure == Measure::Requests)?;
        let all = self.readings.iter().map(|reading| &reading.series);
        let of_hosts = all.filter(|series| series.metric == first.metric);
        let means = of_hosts.filter_map(|series| mean_in(&series.points, window));
        Some(Volume {
            counted_by: first.metric.clone(),
            amount: means.reduce(|a, b| a + b)?,
        })
    }

    /// The series that a running service reports even when it is idle.
    fn vital_signs(&self) -> impl Iterator<Item = &Reading> {
        let is_vital =
            |reading: &&Reading| matches!(reading.mechanism(), Mechanism::Cpu | Mechanism::Memory);
        self.readings.iter().filter(is_vital)
    }

    /// The vital sign that was reported last, up to the window's end, with the time and the usual step.
    fn last_vital_sign(&self, window: &Period) -> Option<(&Reading, f64, f64)> {
        let last = |reading: &Reading| {
            let points = &reading.series.points[..reading.sample().position_of(window.end)];
            // Some exporters report zero for what is no longer there.
            let alive = points.iter().filter(|(_, value)| *value > 0.0);
            let times: Vec<f64> = alive.map(|(time, _)| *time).collect();
            let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
            Some((*times.last()?, quantile(gaps, 0.9)?))
        };
        let signs = self.vital_signs();
        let timed = signs.filter_map(|own| last(own).map(|(time, step)| (own, time, step)));
        timed.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// Gives each reading the typical size of its metric over all services.
fn add_typical_sizes(readings: &mut [Reading], window: &Period) {
    let mut highs: HashMap<String, Vec<f64>> = HashMap::new();
    for reading in &*readings {
        // Volumes and spare room differ between services by orders of magnitude, so another's says nothing.
        let is_comparable = !matches!(
            reading.measure,
            Measure::Requests
                | Measure::Throughput
                | Measure::FreeMemory
                | Measure::FreeDisk
                | Measure::Up
        );
        let before = &reading.series.points[..reading.sample().position_of(window.start)];
        let high = quantile(before.iter().map(|(_, value)| value.abs()), 0.9);
        if let Some(high) = high.filter(|high| is_comparable && *high > 0.0) {
            let alike = highs.entry(reading.series.metric.clone()).or_default();
            alike.push(high);
        }
    }
    // A value below the median is taken, so that one of two services in trouble does not set the size.
    let typical = |(metric, highs)| (metric, quantile(highs, 0.4).unwrap_or(0.0));
    let typical: HashMap<String, f64> = highs.into_iter().map(typical).collect();
    for reading in readings {
        reading.typical = typical.get(&reading.series.metric).copied().unwrap_or(0.0);
    }
}

fn add_deviations(readings: &mut [Reading], source: &str, window: &Period) {
    let mechanisms: Vec<Mechanism> = readings.iter().map(Reading::mechanism).collect();
    let mut backgrounds = BTreeMap::new();
    for position in 0..readings.len() {
        let found = readings[position].comparison.as_ref();
        let Some(found) = found.filter(|found| found.size.spreads > LEAST_SPREADS) else {
            continue;
        };
        let mechanism = mechanisms[position];
        let background = backgrounds.entry(mechanism).or_insert_with(|| {
            let alike = readings.iter().zip(&mechanisms);
            let alike = alike.filter(|(_, own)| **own == mechanism);
            Background::of(alike.map(|(reading, _)| reading.sample()), window)
        });
        let credit = background.credit(found.size.magnitude);
        readings[position].deviation = readings[position].deviation(source, window, credit);
    }
}

fn add_effects(findings: &mut Findings, window: &Period) {
    let volume = findings.volume(window);
    for reading in &mut findings.readings {
        let found = reading.comparison.as_ref();
        let effect = found.and_then(|found| reading.effect(found, volume.clone()));
        if let Some(deviation) = &mut reading.deviation {
            deviation.effect = effect;
        }
    }
}

/// Notes each service whose CPU and memory stop being reported, while those of others go on. A dead service is silent.
fn add_silences(by_service: &mut BTreeMap<String, Findings>, source: &str, window: &Period) {
    let ends = by_service
        .values()
        .filter_map(|own| own.last_vital_sign(window));
    let Some(usual_end) = quantile(ends.map(|(_, time, _)| time), 0.75) else {
        return;
    };
    for (service, findings) in by_service {
        let Some((reading, last, step)) = findings.last_vital_sign(window) else {
            continue;
        };
        if usual_end < window.start || usual_end - last < 3.0 * step.max(30.0) {
            continue;
        }
        let text = format!(
            "{} was last above zero {} s before that of other services",
            reading.name(),
            number(usual_end - last)
        );
        let signal = Signal::new(service, Layer::Metrics, Mechanism::Unavailable, OF_SILENCE)
            .told(source, text, String::new())
            .since(last + step)
            .charted(reading.plot(window));
        let points = plural(reading.series.points.len() as u64, "earlier point");
        findings.silence = Some(Deviation {
            step,
            ..Deviation::new(signal, Grounds::Baseline(points), "silence")
        });
    }
}

pub(crate) fn analyse(read: Read<Series>, window: &Period) -> BTreeMap<String, Findings> {
    let reading = |series| Reading::new(series, window);
    let mut readings: Vec<Reading> = read.rows.into_iter().map(reading).collect();
    add_typical_sizes(&mut readings, window);
    for reading in &mut readings {
        reading.comparison = reading.sample().compare(window);
    }
    add_deviations(&mut readings, &read.source, window);
    let mut by_service: BTreeMap<String, Findings> = BTreeMap::new();
    for reading in readings {
        let findings = by_service
            .entry(reading.series.service.clone())
            .or_default();
        findings.readings.push(reading);
    }
    for findings in by_service.values_mut() {
        add_effects(findings, window);
    }
    add_silences(&mut by_service, &read.source, window);
    by_service
}
