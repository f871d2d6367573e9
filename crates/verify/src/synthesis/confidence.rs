//! Confidence moves only with evidence, in fixed bands.

use std::collections::BTreeSet;

use probative_core::text::plural;

use super::dossier::{Cap, Dossier, Ruling, Support};
use crate::audit::routes_for;
use crate::probe::Scope;
use crate::signal::{Layer, Mechanism};

const UNDECIDED: f64 = 0.3;
const ONE_WEAK_LAYER: f64 = 0.4;
const ONE_STRONG_LAYER: f64 = 0.6;
const TWO_LAYERS: f64 = 0.7;
/// Two layers, when the cause has also passed every test.
const TWO_TESTED_LAYERS: f64 = 0.75;
/// What each test that the data cannot answer takes away.
const FOR_AN_UNANSWERED_TEST: f64 = 0.05;
const MORE_LAYERS: f64 = 0.8;
pub(super) const WITH_A_KEY_GAP: f64 = 0.6;
const WHILE_UNFINISHED: f64 = 0.7;
/// A weaker signal is shown, and makes no layer of its own.
const LEAST_FOR_A_LAYER: f64 = 0.5;

pub(super) struct Confidence {
    pub value: f64,
    /// The independent layers that the confidence rests on.
    pub layers: Vec<Layer>,
    /// What held the confidence down.
    pub caps: Vec<String>,
}

/// Whether a signal adds evidence. Code only shows where a message comes from, and the spread over hosts rereads lines
/// that were counted already.
fn adds_evidence(support: &Support<'_>) -> bool {
    !matches!(
        support.signal.mechanism,
        Mechanism::InCode | Mechanism::OneHost | Mechanism::Waiting | Mechanism::Machine
    )
}

/// The layer of the leading signal, and that of every other signal that is strong enough.
fn layers_of(evidence: &[Support<'_>]) -> BTreeSet<Layer> {
    let strong = evidence
        .iter()
        .filter(|support| support.signal.strength >= LEAST_FOR_A_LAYER);
    strong
        .chain(evidence.first())
        .map(|support| support.signal.layer)
        .collect()
}

fn band(layers: usize, evidence: &[Support<'_>], scope: Scope) -> f64 {
    match layers {
        0 | 1 => {
            let strength = evidence
                .first()
                .map_or(0.0, |support| support.signal.strength);
            ONE_WEAK_LAYER + (ONE_STRONG_LAYER - ONE_WEAK_LAYER) * strength
        }
        2 if scope == Scope::Fault => TWO_TESTED_LAYERS,
        2 => TWO_LAYERS,
        _ => MORE_LAYERS,
    }
}

fn holds_figure(text: &str, figure: &str) -> bool {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    !figure.is_empty() && numbers.any(|number| number.trim_end_matches('.') == figure)
}

impl Dossier {
    /// Whether the first investigation cited this very query, or this very number.
    fn was_known(&self, support: &Support<'_>) -> bool {
        let assertions = self.case.conclusion.assertions.iter();
        let mut citations = assertions.flat_map(|assertion| &assertion.evidence);
        citations.any(|cited| {
            cited.query == support.result.query
                || cited.excerpt.contains(&support.signal.text)
                || holds_figure(&cited.excerpt, &support.signal.figure)
        })
    }

    /// Whether a gap of the first investigation points to a probe that gave no answer here either.
    fn is_still_missing(&self, gap: &str) -> bool {
        routes_for(gap).into_iter().any(|tool| {
            let mut answers = self
                .answers
                .iter()
                .filter(|answer| answer.query.tool == tool);
            answers.all(|answer| answer.result.missing.is_some())
        })
    }

    fn caps(
        &self,
        ruling: &Ruling<'_>,
        evidence: &[Support<'_>],
        layers: &BTreeSet<Layer>,
    ) -> Vec<Cap> {
        let mut caps = ruling.caps.clone();
        for gap in &self.brief.missing {
            if self.is_still_missing(gap) {
                caps.push(Cap::new(WITH_A_KEY_GAP, format!("Still missing: {gap}")));
            }
        }
        if self.results().any(|result| result.is_unfinished) {
            caps.push(Cap::new(WHILE_UNFINISHED, "A source did not finish."));
        }
        let is_repeated = |layer: &Layer| {
            let best = evidence
                .iter()
                .find(|support| support.signal.layer == *layer);
            best.is_some_and(|support| self.was_known(support))
        };
        if !evidence.is_empty() && layers.iter().all(is_repeated) {
            caps.push(Cap::new(
                self.case.conclusion.confidence.unwrap_or(ONE_WEAK_LAYER),
                "The evidence repeats what the first investigation cited.",
            ));
        }
        caps
    }

    pub(super) fn confidence(&self, ruling: &Ruling<'_>) -> Confidence {
        if ruling.relation.is_none() {
            let first = self.case.conclusion.confidence;
            return Confidence {
                value: first.map_or(UNDECIDED, |first| first.min(UNDECIDED)),
                layers: Vec::new(),
                caps: vec!["Nothing was decided.".to_owned()],
            };
        }
        let mut evidence = ruling.support.clone();
        evidence.retain(adds_evidence);
        let layers = layers_of(&evidence);
        let mut caps = self.caps(ruling, &evidence, &layers);
        let band = band(layers.len(), &evidence, self.scope);
        let unanswered = ruling.unanswered.len();
        if unanswered > 0 {
            let most = band - FOR_AN_UNANSWERED_TEST * unanswered as f64;
            let tests = plural(unanswered as u64, "test");
            let reason = format!("The data could not answer {tests} of the cause.");
            caps.push(Cap::new(most.max(ONE_WEAK_LAYER), reason));
        }
        let value = caps.iter().map(|cap| cap.most).fold(band, f64::min);
        Confidence {
            // It is rounded down to a hundredth. The small addition absorbs the error of floating point.
            value: (value * 100.0 + 1e-6).floor() / 100.0,
            layers: layers.into_iter().collect(),
            caps: caps.into_iter().map(|cap| cap.reason).collect(),
        }
    }
}
