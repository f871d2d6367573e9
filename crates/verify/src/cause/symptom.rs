//! What the alert is about, as the data shows it.

use probative_core::text::fold;
use probative_telemetry::{Measure, Period};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::detect::LEAST_STRENGTH;
use crate::detect::compare::{Comparison, LEAST_SPREADS};
use crate::detect::deviation::{Deviation, Effect, Grounds, Harm, Volume};
use crate::detect::meaning::{harm_of, measure_named, mechanism_of, tail_of};
use crate::detect::reading::Reading;
use crate::picture::Picture;
use crate::signal::Mechanism;

/// The alert says that its own metric moved, so fewer spreads are enough there than in a search of all series.
const SPREADS_OF_THE_ALERTS_METRIC: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    Abnormal,
    Normal,
    /// No source has it, with enough before the window.
    NotCompared,
}

/// The alert's own signal, as a probe's result tells it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SymptomReport {
    pub showing: Showing,
    pub source: String,
    pub text: String,
    /// When it began, in seconds since 1970.
    pub began: Option<f64>,
    pub chart: Option<Picture>,
}

/// When a symptom began.
#[derive(Clone, Copy)]
pub(crate) struct Onset {
    /// When it first stirred, and when it reached half its size.
    pub earliest: f64,
    pub latest: f64,
    /// The seconds between its samples.
    pub step: f64,
}

pub(crate) struct Symptom {
    pub report: SymptomReport,
    /// It is `None` unless the symptom was seen, and so is `mechanism`.
    pub onset: Option<Onset>,
    pub mechanism: Option<Mechanism>,
    /// How much the responses suffered, by each measure of them that moved.
    pub effects: Vec<Effect>,
}

/// A series of the alert's service.
pub(crate) struct Witness<'a> {
    pub reading: &'a Reading,
    pub source: &'a str,
    pub volume: Option<Volume>,
}

/// What the alert says that it measured.
struct Wanted<'a> {
    name: Option<&'a str>,
    mechanism: Option<Mechanism>,
}

impl Wanted<'_> {
    fn is_named(&self, reading: &Reading) -> bool {
        let metric = fold(&reading.series.metric);
        self.name.is_some_and(|name| fold(name) == metric)
    }

    fn is_alike(&self, reading: &Reading) -> bool {
        match self.mechanism {
            Some(mechanism) => reading.mechanism() == mechanism,
            None => self.name.is_none() && harm_of(reading.measure).is_some(),
        }
    }

    fn has_moved(&self, reading: &Reading, found: &Comparison) -> bool {
        if self.is_named(reading) {
            let size = found.size;
            return size.spreads >= LEAST_SPREADS
                || (size.is_large && size.spreads >= SPREADS_OF_THE_ALERTS_METRIC);
        }
        let credit = reading.deviation.as_ref().map_or(1.0, |own| own.credit);
        found.size.spreads >= LEAST_SPREADS && found.size.strength * credit >= LEAST_STRENGTH
    }
}

impl Symptom {
    fn unseen(showing: Showing, source: &str, text: String, chart: Option<Picture>) -> Self {
        let report = SymptomReport {
            showing,
            source: source.to_owned(),
            text,
            began: None,
            chart,
        };
        Self {
            report,
            onset: None,
            mechanism: None,
            effects: Vec::new(),
        }
    }

    pub fn harm(&self) -> Option<Harm> {
        Harm::of(self.mechanism?)
    }

    /// Finds the symptom among the series of the alert's service, or else among the new errors in its logs.
    pub fn find(
        service: &str,
        signal: Option<&str>,
        witnesses: &[Witness<'_>],
        logged: &[Deviation],
        window: &Period,
    ) -> Self {
        let measure = signal
            .map(measure_named)
            .filter(|own| *own != Measure::Unknown);
        let mut wanted = Wanted {
            name: signal,
            mechanism: measure.map(mechanism_of),
        };
        let compared = witnesses
            .iter()
            .filter_map(|own| Some((own, own.reading.comparison.as_ref()?)));
        let compared: Vec<(&Witness<'_>, &Comparison)> = compared.collect();
        let named = compared
            .iter()
            .find(|(own, _)| wanted.is_named(own.reading));
        if let Some((own, _)) = named {
            wanted.mechanism = Some(own.reading.mechanism());
        }
        let mut fitting = compared.clone();
        fitting.retain(|(own, _)| wanted.is_named(own.reading) || wanted.is_alike(own.reading));
        let is_named = |own: &Witness<'_>| wanted.is_named(own.reading);
        fitting.sort_by(|(a, first), (b, second)| {
            let by_name = is_named(b).cmp(&is_named(a));
            by_name.then(second.size.spreads.total_cmp(&first.size.spreads))
        });
        let mut moved = fitting.clone();
        moved.retain(|(own, found)| wanted.has_moved(own.reading, found));
        if !moved.is_empty() {
            return Self::seen_in(&moved, window);
        }
        let may_be_failures = wanted.mechanism.is_none_or(|own| own == Mechanism::Errors);
        let is_new_error = |own: &&Deviation| {
            own.signal.mechanism == Mechanism::Errors && own.grounds != Grounds::Nothing
        };
        if let Some(error) = logged
            .iter()
            .find(is_new_error)
            .filter(|_| may_be_failures && named.is_none())
        {
            return Self::logged_as(error);
        }
        // A move that is too small to date is still no proof that all is normal.
        let is_normal = |(own, found): &(&Witness<'_>, &Comparison)| {
            let is_small = found.size.spreads < LEAST_SPREADS || found.size.strength == 0.0;
            is_small && own.reading.sample().is_calm(window)
        };
        // A lower percentile says nothing of the one that the alert measured.
        let tail = signal.map_or(1.0, tail_of);
        let covers_it = |(own, _): &(&Witness<'_>, _)| tail_of(&own.reading.series.metric) <= tail;
        match fitting.first() {
            Some((own, found))
                if fitting.iter().all(is_normal) && fitting.iter().any(covers_it) =>
            {
                let text = format!("{}, which is normal", own.reading.describe(found));
                let chart = Some(own.reading.plot(window));
                Self::unseen(Showing::Normal, own.source, text, chart)
            }
            _ => {
                let what = signal.unwrap_or("responses");
                let text = format!(
                    "a clear series of the {what} of {service}, in the window and before it"
                );
                Self::unseen(Showing::NotCompared, "", text, None)
            }
        }
    }

    /// `moved` is not empty, and begins with the series that shows the symptom best.
    fn seen_in(moved: &[(&Witness<'_>, &Comparison)], window: &Period) -> Self {
        let (best, found) = moved[0];
        let mechanism = best.reading.mechanism();
        let alike = moved
            .iter()
            .filter(|(own, _)| own.reading.mechanism() == mechanism);
        let effects =
            alike.filter_map(|(own, found)| own.reading.effect(found, own.volume.clone()));
        let report = SymptomReport {
            showing: Showing::Abnormal,
            source: best.source.to_owned(),
            text: best.reading.describe(found),
            began: Some(found.stirred),
            chart: Some(best.reading.plot(window)),
        };
        let onset = Onset {
            earliest: found.stirred,
            latest: found.began,
            step: found.step,
        };
        Self {
            report,
            onset: Some(onset),
            mechanism: Some(mechanism),
            effects: effects.collect(),
        }
    }

    fn logged_as(error: &Deviation) -> Self {
        let signal = &error.signal;
        let report = SymptomReport {
            showing: Showing::Abnormal,
            source: signal.source.clone(),
            text: signal.text.clone(),
            began: signal.began,
            chart: signal.chart.as_deref().cloned(),
        };
        let onset = signal.began.map(|began| Onset {
            earliest: began,
            latest: began,
            step: 0.0,
        });
        Self {
            report,
            onset,
            mechanism: Some(Mechanism::Errors),
            effects: Vec::new(),
        }
    }
}
