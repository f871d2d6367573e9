//! Compares each series in the window with its own recent past.

use std::collections::{BTreeMap, HashMap};

use probative_core::stats::ratio;
use probative_core::text::{number, plural};
use probative_telemetry::{Measure, Period, Read, Series};

use super::background::Background;
use super::compare::{Comparison, LEAST_SPREADS, Sample, clarity, whole_of};
use super::deviation::{Deviation, Effect, Grounds, Harm, Volume};
use super::meaning::{harm_of, measure_of, mechanism_of, millis_in_unit, tail_of, unit_in};
use super::quantile;
use crate::picture::Picture;
use crate::signal::{Layer, Mechanism, Signal};
use crate::words::Words;

/// A series with fewer points in the baseline keeps older ones.
const WANTED_BEFORE: usize = 36;
/// A series with many more points in the window is averaged down to so many, so that its noise is like that of others.
const POINTS_IN_A_WINDOW: usize = 30;
/// The share of its strength that a whole machine's metric keeps, since any service on the machine can move it.
const OF_A_MACHINE: f64 = 0.7;
/// The strength of a service whose resources are no longer reported.
const OF_SILENCE: f64 = 0.8;

/// The points of a series, or the steps between them if it is a counter.
pub(crate) fn levels(series: &Series) -> Vec<(f64, f64)> {
    let points = &series.points;
    let pairs = points.windows(2);
    let steps = pairs.map(|pair| (pair[1].0, pair[1].1 - pair[0].1));
    let falls = steps.clone().filter(|(_, step)| *step < 0.0).count();
    let rises = steps.clone().filter(|(_, step)| *step > 0.0).count();
    if series.derivation.is_some() || falls * 10 > rises {
        return points.clone();
    }
    let words = Words::of(&series.metric);
    let keeps_rising = rises >= 10 && rises + 2 >= points.len();
    let is_counter = series.metric.ends_with("_total")
        || words.has_any("restart*")
        || (keeps_rising && words.has_any("count sum total"));
    if !is_counter {
        return points.clone();
    }
    // A counter falls only when it is reset.
    steps.map(|(time, step)| (time, step.max(0.0))).collect()
}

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

fn thinned(points: Vec<(f64, f64)>, window: &Period) -> Vec<(f64, f64)> {
    let inside = points.iter().filter(|(time, _)| window.contains(time));
    if inside.count() <= 2 * POINTS_IN_A_WINDOW {
        return points;
    }
    let step = (window.end - window.start) / POINTS_IN_A_WINDOW as f64;
    let slot = |time: f64| ((time - window.start) / step).floor();
    let stretches = points.chunk_by(|a, b| slot(a.0) == slot(b.0));
    let mean = |stretch: &[(f64, f64)]| {
        let sum: f64 = stretch.iter().map(|(_, value)| value).sum();
        (stretch[0].0, sum / stretch.len() as f64)
    };
    stretches.map(mean).collect()
}

/// One series, as it was understood and compared.
pub(crate) struct Reading {
    /// The series, with a counter's steps in place of its totals.
    pub series: Series,
    pub measure: Measure,
    typical: f64,
    /// It is `None` when there were too few points to compare.
    pub comparison: Option<Comparison>,
    /// What lies outside the noise, however small.
    pub deviation: Option<Deviation>,
}

impl Reading {
    pub fn new(mut series: Series, window: &Period) -> Self {
        series.points = thinned(levels(&series), window);
        Self {
            measure: measure_of(&series),
            series,
            typical: 0.0,
            comparison: None,
            deviation: None,
        }
    }

    pub fn sample(&self) -> Sample<'_> {
        Sample {
            points: &self.series.points,
            measure: self.measure,
            typical: self.typical,
        }
    }

    /// Whether it is the metric of a machine that is filed under a service which runs there.
    fn is_of_shared_machine(&self) -> bool {
        let metric = &self.series.metric;
        self.series.measure.is_none() && !self.is_of_node() && Words::of(metric).has_any("node")
    }

    fn is_of_node(&self) -> bool {
        self.series.metric.starts_with("node_")
    }

    pub fn mechanism(&self) -> Mechanism {
        match mechanism_of(self.measure) {
            Mechanism::Traffic => Mechanism::Traffic,
            _ if self.is_of_shared_machine() => Mechanism::Machine,
            mechanism => mechanism,
        }
    }

    /// A value with its unit, where that is known.
    pub fn amount(&self, value: f64) -> String {
        let metric = &self.series.metric;
        if matches!(self.measure, Measure::SuccessShare | Measure::ErrorShare) {
            let percent = 100.0 * value / whole_of(&self.series.points);
            return format!("{}%", number(percent));
        }
        let is_counter = metric.ends_with("_total") || metric.ends_with("_count");
        let unit = unit_in(metric).filter(|_| !is_counter);
        format!("{}{}", number(value), unit.unwrap_or_default())
    }

    pub fn name(&self) -> String {
        let Series {
            service, metric, ..
        } = &self.series;
        match &self.series.host {
            Some(host) => format!("{service} {metric} on {host}"),
            None => format!("{service} {metric}"),
        }
    }

    pub fn describe(&self, found: &Comparison) -> String {
        format!(
            "{} reached {}, against a usual {}",
            self.name(),
            self.amount(found.observed),
            self.amount(found.usual)
        )
    }

    pub fn plot(&self, window: &Period) -> Picture {
        Picture::around(self.name(), &self.series.points, window)
    }

    /// What the deviation did to the service's responses, if the metric measures those.
    pub fn effect(&self, found: &Comparison, volume: Option<Volume>) -> Option<Effect> {
        let metric = &self.series.metric;
        let shift = found.size.shift;
        let harm = harm_of(self.measure)?;
        let (added, unit, tail) = match (harm, millis_in_unit(metric)) {
            (Harm::Slowness, Some(millis)) => (shift * millis, "ms", Some(tail_of(metric))),
            (Harm::Slowness, None) => (shift, metric.as_str(), Some(tail_of(metric))),
            _ if self.measure == Measure::Errors => (shift, metric.as_str(), None),
            _ => (shift / whole_of(&self.series.points), "share", Some(1.0)),
        };
        Some(Effect {
            harm,
            added,
            unit: unit.to_owned(),
            tail,
            volume,
        })
    }

    fn deviation(&self, source: &str, window: &Period, credit: f64) -> Option<Deviation> {
        let found = self.comparison.as_ref()?;
        let mut text = self.describe(found);
        if credit < 0.5 {
            text += "; ordinary windows hold moves like it";
        }
        let share_kept = if self.is_of_node() { OF_A_MACHINE } else { 1.0 };
        let strength = found.size.strength * share_kept;
        let signal = Signal::new(
            &self.series.service,
            Layer::Metrics,
            self.mechanism(),
            strength,
        )
        .told(source, text, number(found.observed))
        .since(found.began)
        .charted(self.plot(window));
        let baseline = plural(found.points_before as u64, "earlier point");
        Some(Deviation {
            magnitude: found.size.magnitude,
            clarity: clarity(found.size.spreads),
            credit,
            step: found.step,
            is_growing: found.is_growing,
            ..Deviation::new(signal, Grounds::Baseline(baseline), &self.series.metric)
        })
    }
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
    // The lower middle one is taken, so that one of two services in trouble does not set the size.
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
