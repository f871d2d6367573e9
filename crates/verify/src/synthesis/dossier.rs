//! What a ruling is made from, and what it holds.

use std::collections::HashSet;

use probative_core::text::excerpt;

use crate::artifact::{MetricReading, Relation};
use crate::audit::Brief;
use crate::case::{Case, Category, Citation};
use crate::cause::check::Test;
use crate::probe::{Hypothesis, Scope};
use crate::probe_result::ProbeResult;
use crate::question::Answer;
use crate::signal::{Mechanism, Signal};

/// A case with all the answers about it.
pub(crate) struct Dossier {
    pub case: Case,
    pub scope: Scope,
    pub hypothesis: Hypothesis,
    pub brief: Brief,
    pub answers: Vec<Answer>,
    /// The answers from this position on are the recheck's.
    pub asked_first: usize,
    /// Why the alert was rechecked, if it was.
    pub recheck: Option<&'static str>,
    pub planner: String,
    pub planning_calls: u32,
    pub metrics: Vec<MetricReading>,
}

/// A signal, with the result that holds it.
#[derive(Clone, Copy)]
pub(super) struct Support<'a> {
    pub signal: &'a Signal,
    pub result: &'a ProbeResult,
}

impl Support<'_> {
    pub fn citation(&self) -> Citation {
        Citation {
            source: self.signal.source.clone(),
            query: self.result.query.clone(),
            excerpt: self.signal.text.clone(),
        }
    }
}

/// A limit on the confidence, with the sentence that explains it.
#[derive(Clone)]
pub(super) struct Cap {
    pub most: f64,
    pub reason: String,
}

impl Cap {
    pub fn new(most: f64, reason: impl Into<String>) -> Self {
        Self {
            most,
            reason: reason.into(),
        }
    }
}

pub(super) struct Ruling<'a> {
    /// What became of the first conclusion. `None` when the evidence decides nothing.
    pub relation: Option<Relation>,
    pub object: Option<String>,
    pub category: Category,
    pub mechanism: Option<Mechanism>,
    /// The signals behind the ruling, the strongest first.
    pub support: Vec<Support<'a>>,
    /// What was found, as one clause with no full stop.
    pub finding: String,
    /// Whom the cause reaches, as one clause.
    pub impact: Option<String>,
    /// What to do, as a sentence.
    pub advice: String,
    /// The last step of the reasoning: why the first conclusion stands or falls.
    pub reason: String,
    pub caps: Vec<Cap>,
    /// The tests of the cause that the data could not answer.
    pub unanswered: Vec<Test>,
}

/// Shortens a name from a user's data, so that it can stand in one short sentence.
pub(super) fn short(name: &str) -> String {
    let name = excerpt(name, 60).replace(". ", " ");
    let words = name.trim_end_matches('.').split_whitespace();
    words.take(6).collect::<Vec<_>>().join(" ")
}

impl Dossier {
    pub(super) fn results(&self) -> impl Iterator<Item = &ProbeResult> {
        self.answers
            .iter()
            .flat_map(|answer| std::iter::once(&answer.result).chain(&answer.other_results))
    }

    /// Each signal about an object once, from the narrowest query that found it.
    pub(super) fn support_for(&self, object: &str) -> Vec<Support<'_>> {
        let mut all = Vec::new();
        for result in self.results() {
            let about_object = result
                .signals
                .iter()
                .filter(|signal| signal.object == object);
            all.extend(about_object.map(|signal| Support { signal, result }));
        }
        all.sort_by(|a, b| {
            let by_weight = b.signal.weight().total_cmp(&a.signal.weight());
            let by_strength = b.signal.strength.total_cmp(&a.signal.strength);
            let by_breadth = a.result.ranking.len().cmp(&b.result.ranking.len());
            by_weight.then(by_strength).then(by_breadth)
        });
        let mut seen = HashSet::new();
        all.retain(|support| seen.insert(&support.signal.text));
        all
    }

    pub(super) fn undecided(&self, reason: impl Into<String>) -> Ruling<'_> {
        Ruling {
            relation: None,
            object: self.hypothesis.blamed.clone(),
            category: self.case.conclusion.category,
            mechanism: None,
            support: Vec::new(),
            finding: "the evidence neither supports nor refutes the first conclusion".to_owned(),
            impact: None,
            advice: "Treat it as unchecked, and supply what the unknown questions name.".to_owned(),
            reason: reason.into(),
            caps: Vec::new(),
            unanswered: Vec::new(),
        }
    }
}
