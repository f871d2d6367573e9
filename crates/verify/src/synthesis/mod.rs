//! Rules on a conclusion from the probes' answers alone. Nothing here can reach a source.

mod confidence;
mod disposition;
mod fault;

use probative_core::Result;
use probative_core::text::excerpt;

use crate::artifact::{First, MOST_EVIDENCE, Method, Status, VERSION};
use crate::audit::Brief;
use crate::case::Evidence;
use crate::question::{Answer, Hypothesis, Question, State};
use crate::signal::{Mechanism, Signal};
use crate::{Artifact, Case, Category, Reading, Relation};

pub(crate) struct Dossier<'a> {
    pub case: &'a Case,
    pub is_finding: bool,
    pub hypothesis: Hypothesis,
    pub brief: Brief,
    pub answers: Vec<Answer>,
    /// The answers from this position on are the recheck's.
    pub asked_first: usize,
    pub recheck: Option<&'static str>,
    pub planner: String,
    pub planning_calls: u32,
}

/// A signal, with the reading that holds it.
type Support<'a> = (&'a Signal, &'a Reading);

struct Ruling<'a> {
    /// `None` when the evidence decides nothing.
    relation: Option<Relation>,
    object: Option<String>,
    category: Category,
    mechanism: Option<Mechanism>,
    /// The strongest first.
    support: Vec<Support<'a>>,
    /// One clause, with no full stop.
    finding: String,
    /// The impact, and what to do.
    advice: String,
    /// What became of the first conclusion, and why.
    link: String,
    /// Each with the most confidence that it allows.
    key_gaps: Vec<(f64, String)>,
}

/// A user's name, fit to stand in one short sentence.
fn short(name: &str) -> String {
    excerpt(name, 60)
        .replace(". ", " ")
        .trim_end_matches('.')
        .split_whitespace()
        .take(6)
        .collect::<Vec<_>>()
        .join(" ")
}

impl Dossier<'_> {
    fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.answers
            .iter()
            .flat_map(|answer| [&answer.reading].into_iter().chain(&answer.asides))
    }

    /// Each signal about an object once, from the narrowest query that found it.
    fn support_for(&self, object: &str) -> Vec<Support<'_>> {
        let all = self
            .readings()
            .flat_map(|reading| reading.signals.iter().map(move |signal| (signal, reading)));
        let mut all: Vec<Support<'_>> = all.filter(|(signal, _)| signal.object == object).collect();
        all.sort_by(|a, b| {
            b.0.weight()
                .total_cmp(&a.0.weight())
                .then(b.0.strength.total_cmp(&a.0.strength))
                .then(a.1.ranking.len().cmp(&b.1.ranking.len()))
        });
        let mut seen = std::collections::HashSet::new();
        all.retain(|(signal, _)| seen.insert(&signal.text));
        all
    }

    fn undecided(&self, link: String) -> Ruling<'_> {
        Ruling {
            relation: None,
            object: self.hypothesis.blamed.clone(),
            category: self.case.conclusion.category,
            mechanism: None,
            support: Vec::new(),
            finding: "the evidence neither supports nor refutes the first conclusion".to_owned(),
            advice: "Treat it as unchecked, and supply what the unknown questions name.".to_owned(),
            link,
            key_gaps: Vec::new(),
        }
    }

    /// The best of each layer first, then the rest, then what was looked at and showed nothing.
    fn evidence(ruling: &Ruling<'_>, questions: &[Question]) -> Vec<Evidence> {
        let is_first_of_layer = |at: &usize| {
            ruling.support[..*at]
                .iter()
                .all(|(signal, _)| signal.layer != ruling.support[*at].0.layer)
        };
        let (best, rest): (Vec<usize>, Vec<usize>) =
            (0..ruling.support.len()).partition(is_first_of_layer);
        let cite = |at: usize| {
            let (signal, reading) = ruling.support[at];
            Evidence {
                source: signal.source.clone(),
                query: reading.query.clone(),
                excerpt: signal.text.clone(),
            }
        };
        let quiet = questions
            .iter()
            .filter(|question| ruling.support.is_empty() && question.state != State::Unknown);
        best.into_iter()
            .chain(rest)
            .map(cite)
            .chain(quiet.filter_map(|question| question.evidence.clone()))
            .take(MOST_EVIDENCE)
            .collect()
    }

    pub fn synthesize(self) -> Result<Artifact> {
        let ruling = if self.is_finding {
            self.rule_on_disposition()
        } else {
            self.rule_on_fault()
        };
        let questions: Vec<Question> = self
            .answers
            .iter()
            .enumerate()
            .map(|(at, answer)| answer.question(&self.hypothesis, at >= self.asked_first))
            .collect();
        let (evidence, (confidence, layers, caps)) = (
            Self::evidence(&ruling, &questions),
            self.confidence(&ruling),
        );
        let opening = ruling.relation.map_or("Insufficient context", |relation| {
            ["Upheld", "Revised", "Overturned"][relation as usize]
        });
        let steps = evidence
            .iter()
            .take(3)
            .map(|evidence| excerpt(&evidence.excerpt, 200))
            .chain([ruling.link.clone()]);
        let first = &self.case.conclusion;
        let artifact = Artifact {
            schema_version: VERSION.to_owned(),
            relation: ruling.relation,
            status: if ruling.relation.is_some() {
                Status::Complete
            } else {
                Status::InsufficientContext
            },
            object: ruling.object.clone(),
            category: ruling.category,
            mechanism: ruling.mechanism,
            confidence,
            summary: format!("{opening}: {}.", ruling.finding),
            conclusion: format!("The result is that {}. {}", ruling.finding, ruling.advice),
            reasoning: steps.collect::<Vec<_>>().join(" → "),
            evidence,
            questions,
            alert: self.case.alert.clone(),
            first: First {
                summary: first.summary.clone(),
                object: first.object.clone(),
                category: first.category,
                confidence: first.confidence,
            },
            audit: self.brief.clone(),
            method: Method {
                planner: self.planner.clone(),
                model_calls: self.planning_calls
                    + self
                        .answers
                        .iter()
                        .map(|answer| answer.model_calls)
                        .sum::<u32>(),
                recheck: self.recheck.map(str::to_owned),
                layers,
                caps,
            },
        };
        artifact.validated()
    }
}
