//! Holds the results of many cases against their true causes.

use std::collections::HashMap;

use probative_core::Figure;
use probative_core::stats::Mean;
use probative_core::text::{count, plural};
use probative_report::{Block, Cell, Section, Unit};
use schemars::JsonSchema;
use serde::Serialize;

use crate::artifact::{Artifact, Relation};
use crate::case::Category;
use crate::given::Truth;
use crate::names::means;

/// The lowest confidence of each band of decided results.
const BANDS: [f64; 3] = [0.0, 0.55, 0.7];

/// The figures of the cases that carry their true cause. An undecided case keeps its first conclusion.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "VerifyMetrics")]
pub(crate) struct Metrics {
    right_at_start: Figure,
    right_at_end: Figure,
    /// Of the wrong first conclusions, those that end right.
    mended: Figure,
    /// Of the right first conclusions, those that end wrong.
    broken: Figure,
    /// Of the wrong first conclusions, those whose service a decided result keeps.
    wrongly_upheld: Figure,
    /// Of the real faults that were first called no fault, those that a decided result calls so too.
    faults_dismissed: Figure,
    overturns_right: Figure,
    /// Of the decided results with a confidence of 0.7 or more, those that are right.
    confident_right: Figure,
    undecided: Figure,
}

/// The share of right results among the decided ones from a confidence up to the next band's.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ConfidenceBand {
    from: f64,
    right: Figure,
}

/// What became of one case.
struct Outcome {
    /// Cases on one alert's object and window share a number, since their results are not independent.
    incident: u32,
    was_right: bool,
    is_right: bool,
    relation: Option<Relation>,
    confidence: f64,
    /// Whether the result blames what the first conclusion did.
    keeps_blame: bool,
    /// Whether the first conclusion saw no fault in a real one.
    denied_a_fault: bool,
}

impl Outcome {
    fn is_decided(&self) -> bool {
        self.relation.is_some()
    }
}

#[derive(Default)]
pub(crate) struct Grading {
    outcomes: Vec<Outcome>,
    incidents: HashMap<String, u32>,
}

fn is_same(one: &str, other: &str) -> bool {
    means(one, other) || means(other, one)
}

impl Truth {
    fn is_met_by(&self, object: Option<&str>, category: Category) -> bool {
        match (&self.object, self.category, object) {
            (_, Some(Category::Security(label)), _) => category == Category::Security(label),
            (Some(cause), _, Some(object)) => !category.denies_fault() && is_same(cause, object),
            (Some(_), _, None) => false,
            (None, _, _) => category.denies_fault(),
        }
    }
}

impl Grading {
    pub fn add(&mut self, artifact: &Artifact, truth: &Truth) {
        let Artifact { alert, first, .. } = artifact;
        let key = format!(
            "{} {} {}",
            alert.object, alert.window.start, alert.window.end
        );
        let next = self.incidents.len() as u32;
        let is_right = truth.is_met_by(artifact.object.as_deref(), artifact.category);
        let keeps_blame = match artifact.relation {
            Some(Relation::Overturned) => false,
            _ if artifact.category.disposition().is_some() => artifact.category == first.category,
            _ => first.object.is_some() == artifact.object.is_some(),
        };
        // The result spells the first conclusion's pod or host as its service, so where it keeps the blame it says more.
        let was_right = match (keeps_blame, artifact.object.is_some()) {
            (true, true) => is_right,
            _ => truth.is_met_by(first.object.as_deref(), first.category),
        };
        self.outcomes.push(Outcome {
            incident: *self.incidents.entry(key).or_insert(next),
            was_right,
            is_right,
            relation: artifact.relation,
            confidence: artifact.confidence,
            keeps_blame,
            denied_a_fault: truth.object.is_some() && first.category.denies_fault(),
        });
    }

    /// The share of the chosen outcomes of which `holds`. `lack` says what no case is, if none is chosen.
    fn share(
        &self,
        is_chosen: impl Fn(&Outcome) -> bool,
        holds: fn(&Outcome) -> bool,
        lack: &str,
    ) -> Figure {
        let chosen = self.outcomes.iter().filter(|own| is_chosen(own));
        let mean = Mean::of(chosen.map(|own| (f64::from(holds(own)), own.incident)));
        if self.outcomes.is_empty() {
            return mean.share("no verified case carries its truth");
        }
        mean.share(&format!("no case {lack}"))
    }

    fn right_from(&self, confidences: std::ops::Range<f64>) -> Figure {
        let is_in_band = |own: &Outcome| own.is_decided() && confidences.contains(&own.confidence);
        self.share(
            is_in_band,
            |own| own.is_right,
            "ended with such a confidence",
        )
    }

    pub fn metrics(&self) -> Metrics {
        let of_all = |holds| self.share(|_| true, holds, "");
        let of_wrong = |holds| self.share(|own| !own.was_right, holds, "began wrong");
        let stands = |own: &Outcome| own.is_decided() && own.keeps_blame && !own.is_right;
        let is_overturned = |own: &Outcome| own.relation == Some(Relation::Overturned);
        Metrics {
            right_at_start: of_all(|own| own.was_right),
            right_at_end: of_all(|own| own.is_right),
            mended: of_wrong(|own| own.is_right),
            broken: self.share(|own| own.was_right, |own| !own.is_right, "began right"),
            wrongly_upheld: of_wrong(stands),
            faults_dismissed: self.share(
                |own| own.denied_a_fault,
                stands,
                "called a real fault a false alarm",
            ),
            overturns_right: self.share(is_overturned, |own| own.is_right, "was overturned"),
            confident_right: self.right_from(BANDS[2]..f64::MAX),
            undecided: of_all(|own| !own.is_decided()),
        }
    }

    pub fn by_confidence(&self) -> Vec<ConfidenceBand> {
        let ends = BANDS.into_iter().skip(1).chain([f64::MAX]);
        let band = |(from, end)| ConfidenceBand {
            from,
            right: self.right_from(from..end),
        };
        BANDS.into_iter().zip(ends).map(band).collect()
    }

    pub fn summary(&self) -> Option<String> {
        let number = |holds: fn(&Outcome) -> bool| {
            count(self.outcomes.iter().filter(|own| holds(own)).count() as u64)
        };
        let sentence = format!(
            "Of {} with a known cause, {} began right and {} ended right: {} mended, {} broken.",
            plural(self.outcomes.len() as u64, "case"),
            number(|own| own.was_right),
            number(|own| own.is_right),
            number(|own| own.is_right && !own.was_right),
            number(|own| own.was_right && !own.is_right),
        );
        Some(sentence).filter(|_| !self.outcomes.is_empty())
    }

    pub fn section(&self) -> Option<Section> {
        if self.outcomes.is_empty() {
            return None;
        }
        let metrics = self.metrics();
        let figures = [
            (
                "right_at_start",
                "First conclusions that were right",
                metrics.right_at_start,
            ),
            (
                "right_at_end",
                "Results that are right",
                metrics.right_at_end,
            ),
            ("mended", "Wrong ones that end right", metrics.mended),
            ("broken", "Right ones that end wrong", metrics.broken),
            (
                "wrongly_upheld",
                "Wrong ones that a decided result keeps",
                metrics.wrongly_upheld,
            ),
            (
                "faults_dismissed",
                "Real faults whose false alarm is upheld",
                metrics.faults_dismissed,
            ),
            (
                "overturns_right",
                "Overturns that are right",
                metrics.overturns_right,
            ),
            (
                "confident_right",
                "Results at 0.7 or more that are right",
                metrics.confident_right,
            ),
            (
                "undecided",
                "Cases with insufficient context",
                metrics.undecided,
            ),
        ];
        let rows = figures.map(|(name, meaning, figure)| {
            vec![
                meaning.into(),
                Cell::Figure(figure, Unit::Percent),
                Cell::Code(name.to_owned()),
            ]
        });
        let bands = self.by_confidence().into_iter();
        let bands = bands.map(|band| {
            vec![
                band.from.to_string().into(),
                Cell::Figure(band.right, Unit::Percent),
            ]
        });
        let method = "An undecided case keeps its first conclusion. The intervals are Wilson's, at 95%, \
                      and count the cases on one alert's object and window as one where that is wider.";
        let blocks = [
            Block::table(&["Figure", "Share", "Name, for a gate"], rows),
            Block::table(&["Decided, with a confidence from", "Right"], bands),
            Block::Paragraph(method.to_owned()),
        ];
        Some(Section::new("Against the true causes", blocks))
    }
}
