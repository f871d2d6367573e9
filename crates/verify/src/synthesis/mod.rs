//! Rules on a conclusion from the probes' answers alone. Nothing here can reach a source.

mod blame;
mod briefing;
mod claim;
mod confidence;
mod disposition;
pub(crate) mod dossier;
mod examination;
mod fault;

use std::collections::BTreeSet;

use probative_core::Result;
use probative_core::text::excerpt;
use probative_telemetry::timestamp;

use self::dossier::{Dossier, Ruling, Support};
use crate::artifact::{
    Artifact, Candidate, First, MOST_EVIDENCE, Method, Relation, Status, VERSION,
};
use crate::case::Citation;
use crate::cause::check::Test;
use crate::cause::verdict::candidates;
use crate::probe::Scope;
use crate::question::{Question, State};

const STEPS_OF_REASONING: usize = 3;

pub(crate) fn synthesize(dossier: &Dossier) -> Result<Artifact> {
    let ruling = match dossier.scope {
        Scope::Finding => dossier.rule_on_disposition(),
        Scope::Fault => dossier.rule_on_fault(),
    };
    let mut questions = Vec::new();
    let mut model_calls = dossier.planning_calls;
    for (position, answer) in dossier.answers.iter().enumerate() {
        let is_recheck = position >= dossier.asked_first;
        questions.push(answer.question(&dossier.hypothesis, is_recheck));
        model_calls += answer.model_calls;
    }
    let mut named = Vec::new();
    if dossier.scope == Scope::Fault {
        // The tests follow the question that they serve.
        questions.splice(1..1, dossier.examination());
        named.extend(
            candidates(dossier.survey())
                .take(MOST_EVIDENCE)
                .map(Candidate::of),
        );
    }
    let evidence = evidence_for(&ruling, &questions);
    let confidence = dossier.confidence(&ruling);
    let status = match ruling.relation {
        Some(_) => Status::Complete,
        None => Status::InsufficientContext,
    };
    let first = &dossier.case.conclusion;
    let summary = summary_of(&ruling);
    let verdict = match ruling.relation {
        Some(_) => format!("{summary} Confidence: {}.", confidence.value),
        None => format!("{summary} Why: {}.", excerpt(&ruling.reason, 200)),
    };
    let artifact = Artifact {
        schema_version: VERSION.to_owned(),
        briefing: dossier.briefing(&ruling, verdict, &evidence),
        began: dossier.began(&ruling).map(timestamp),
        candidates: named,
        relation: ruling.relation,
        status,
        object: ruling.object.clone(),
        category: ruling.category,
        mechanism: ruling.mechanism,
        confidence: confidence.value,
        summary,
        conclusion: format!("The result is that {}. {}", ruling.finding, ruling.advice),
        reasoning: reasoning_of(&ruling, &evidence),
        evidence,
        questions,
        alert: dossier.case.alert.clone(),
        first: First {
            summary: first.summary.clone(),
            object: first.object.clone(),
            category: first.category,
            confidence: first.confidence,
        },
        audit: dossier.brief.clone(),
        method: Method {
            planner: dossier.planner.clone(),
            model_calls,
            recheck: dossier.recheck.map(str::to_owned),
            layers: confidence.layers,
            caps: confidence.caps,
            metrics: dossier.metrics.clone(),
        },
    };
    artifact.validated()
}

fn summary_of(ruling: &Ruling<'_>) -> String {
    let opening = match ruling.relation {
        Some(Relation::Upheld) => "Upheld",
        Some(Relation::Revised) => "Revised",
        Some(Relation::Overturned) => "Overturned",
        None => "Insufficient context",
    };
    format!("{opening}: {}.", ruling.finding)
}

fn reasoning_of(ruling: &Ruling<'_>, evidence: &[Citation]) -> String {
    let leading = evidence.iter().take(STEPS_OF_REASONING);
    let mut steps: Vec<String> = leading.map(|cited| excerpt(&cited.excerpt, 200)).collect();
    steps.push(ruling.reason.clone());
    steps.join(" → ")
}

/// Cites the best signal of each layer and then the rest. Without signals, it cites what was seen to be quiet.
fn evidence_for(ruling: &Ruling<'_>, questions: &[Question]) -> Vec<Citation> {
    if ruling.support.is_empty() {
        let is_decided = |question: &&Question| {
            question.state != State::Unknown
                && question.test.is_none_or(|test| test == Test::Symptom)
        };
        let mut decided: Vec<&Question> = questions.iter().filter(is_decided).collect();
        decided.sort_by_key(|question| question.test.is_none());
        return decided
            .into_iter()
            .filter_map(|question| question.evidence.clone())
            .take(MOST_EVIDENCE)
            .collect();
    }
    let mut layers = BTreeSet::new();
    let (best, rest): (Vec<_>, Vec<_>) = ruling
        .support
        .iter()
        .partition(|support| layers.insert(support.signal.layer));
    best.into_iter()
        .chain(rest)
        .take(MOST_EVIDENCE)
        .map(Support::citation)
        .collect()
}
