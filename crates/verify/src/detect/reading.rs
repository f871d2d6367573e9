//! One series of a metric: what it measures, and how it is told and drawn.

use super::compare::{Comparison, Sample, clarity, whole_of};
use super::deviation::{Deviation, Effect, Grounds, Harm, Volume};
use super::meaning::{harm_of, measure_of, mechanism_of, millis_in_unit, tail_of, unit_in};
use crate::picture::Picture;
use crate::signal::{Layer, Mechanism, Signal};
use crate::words::Words;
use probative_core::text::{number, plural};
use probative_telemetry::{Measure, Period, Series};

/// A series with many more points in the window is averaged down to so many, so that its noise is like that of others.
const POINTS_IN_A_WINDOW: usize = 30;
/// The share of its strength that a whole machine's metric keeps, since any service on the machine can move it.
const OF_A_MACHINE: f64 = 0.7;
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
    pub(super) typical: f64,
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

    pub(super) fn deviation(
        &self,
        source: &str,
        window: &Period,
        credit: f64,
    ) -> Option<Deviation> {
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
