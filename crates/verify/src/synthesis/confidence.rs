//! Confidence moves only with evidence, in fixed bands.

use std::collections::BTreeSet;

use super::{Dossier, Ruling, Support};
use crate::audit::routes_for;
use crate::signal::{Layer, Mechanism};

const UNDECIDED: f64 = 0.3;
const ONE_LAYER: [f64; 2] = [0.4, 0.6];
const TWO_LAYERS: f64 = 0.7;
const MORE_LAYERS: f64 = 0.8;
pub(super) const WITH_A_KEY_GAP: f64 = 0.6;
const WHILE_UNFINISHED: f64 = 0.7;
/// A weaker signal is shown, and makes no layer of its own.
const LEAST_FOR_A_LAYER: f64 = 0.5;

impl Dossier<'_> {
    /// Whether the first investigation cited this very query, or this very number.
    fn was_known(&self, (signal, reading): &Support<'_>) -> bool {
        let holds_figure = |text: &str| {
            text.split(|c: char| !c.is_ascii_digit() && c != '.')
                .any(|number| number.trim_end_matches('.') == signal.figure)
        };
        let mut cited = self
            .case
            .conclusion
            .assertions
            .iter()
            .flat_map(|assertion| &assertion.evidence);
        cited.any(|evidence| {
            evidence.query == reading.query
                || evidence.excerpt.contains(&signal.text)
                || (!signal.figure.is_empty() && holds_figure(&evidence.excerpt))
        })
    }

    /// With the layers that it rests on, and what held it down.
    pub(super) fn confidence(&self, ruling: &Ruling<'_>) -> (f64, Vec<Layer>, Vec<String>) {
        let first = self.case.conclusion.confidence;
        if ruling.relation.is_none() {
            return (
                first.map_or(UNDECIDED, |first| first.min(UNDECIDED)),
                Vec::new(),
                vec!["Nothing was decided.".to_owned()],
            );
        }
        // Code shows where a message comes from, and the spread over hosts rereads lines that were counted already.
        let is_telling = |(signal, _): &&Support<'_>| {
            !matches!(
                signal.mechanism,
                Mechanism::InCode | Mechanism::OneHost | Mechanism::Waiting | Mechanism::Machine
            )
        };
        let telling: Vec<&Support<'_>> = ruling.support.iter().filter(is_telling).collect();
        let counted = telling
            .iter()
            .enumerate()
            .filter(|(at, (signal, _))| *at == 0 || signal.strength >= LEAST_FOR_A_LAYER);
        let layers: BTreeSet<Layer> = counted.map(|(_, (signal, _))| signal.layer).collect();
        let band = match layers.len() {
            0 | 1 => {
                ONE_LAYER[0]
                    + (ONE_LAYER[1] - ONE_LAYER[0])
                        * telling.first().map_or(0.0, |(signal, _)| signal.strength)
            }
            2 => TWO_LAYERS,
            _ => MORE_LAYERS,
        };
        let mut caps = ruling.key_gaps.clone();
        let is_unmet = |gap: &&String| {
            routes_for(gap).iter().any(|tool| {
                self.answers
                    .iter()
                    .filter(|answer| answer.query.tool == *tool)
                    .all(|answer| answer.reading.missing.is_some())
            })
        };
        caps.extend(
            self.brief
                .missing
                .iter()
                .filter(is_unmet)
                .map(|gap| (WITH_A_KEY_GAP, format!("Still missing: {gap}"))),
        );
        caps.extend(
            self.readings()
                .any(|reading| reading.is_unfinished)
                .then(|| (WHILE_UNFINISHED, "A source did not finish.".to_owned())),
        );
        let is_repetition = !telling.is_empty()
            && layers.iter().all(|layer| {
                telling
                    .iter()
                    .find(|(signal, _)| signal.layer == *layer)
                    .is_some_and(|support| self.was_known(support))
            });
        caps.extend(is_repetition.then(|| {
            (
                first.unwrap_or(ONE_LAYER[0]),
                "The evidence repeats what the first investigation cited.".to_owned(),
            )
        }));
        let confidence = caps.iter().map(|(cap, _)| *cap).fold(band, f64::min);
        (
            (confidence * 100.0 + 1e-6).floor() / 100.0,
            layers.into_iter().collect(),
            caps.into_iter().map(|(_, reason)| reason).collect(),
        )
    }
}
