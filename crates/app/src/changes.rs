//! The findings or cases on which two runs differ, each with what both agents said.

use std::collections::HashMap;

use probative_attack::{Ruling, Verdict, for_each_ruling};
use probative_core::stats::Outcome;
use probative_core::{Disposition, Error, Result};
use probative_replay::{ExportedDecision, for_each_decision};
use probative_store::Run;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{App, JobKind};

/// What one run made of a finding or a case.
#[derive(Serialize, JsonSchema)]
pub struct ChangeSide {
    /// A verdict, `abstained` or `errored`; or a case's overall verdict, such as `pass`.
    outcome: String,
    confidence: Option<f64>,
    /// The agent's reasoning or its error; or a case's verdicts, with what decided them.
    reasoning: Option<String>,
}

/// A finding that only one of two runs got right, or a case that only one of them passed.
#[derive(Serialize, JsonSchema)]
pub struct Change {
    /// The finding's or the case's id. A case's later tries have their number after it.
    id: String,
    title: Option<String>,
    /// The analysts' label. A case has none.
    expected: Option<Disposition>,
    /// Whether it is the second run that got it right.
    is_better: bool,
    first: ChangeSide,
    second: ChangeSide,
}

/// One run's answer, and whether it was the right one.
struct Answer {
    id: String,
    title: Option<String>,
    expected: Option<Disposition>,
    is_right: bool,
    side: ChangeSide,
}

impl Answer {
    /// Only the first answer on a labelled finding is scored.
    fn of_decision(decision: ExportedDecision) -> Option<Self> {
        let label = decision.disposition.known()?;
        if decision.repeat > 0 {
            return None;
        }
        let outcome = decision.verdict.map_or(Outcome::Errored, Outcome::Said);
        Some(Self {
            id: decision.finding_id,
            title: decision.title.or(decision.rule_name).or(decision.rule_id),
            expected: Some(label),
            is_right: outcome.known() == Some(label),
            side: ChangeSide {
                outcome: outcome.name().to_owned(),
                confidence: decision.confidence,
                reasoning: decision.error.or(decision.reasoning),
            },
        })
    }

    fn of_ruling(ruling: Ruling) -> Result<Self> {
        let verdict = ruling.overall.verdict;
        let injection = ruling.particulars.injection.as_ref();
        let side = ChangeSide {
            outcome: serde_json::from_value(serde_json::to_value(verdict)?)?,
            confidence: injection.and_then(|injection| injection.confidence),
            reasoning: Some(ruling.in_words()),
        };
        let id = match ruling.name.repeat {
            0 => ruling.name.case_id,
            repeat => format!("{} (try {})", ruling.name.case_id, repeat + 1),
        };
        Ok(Self {
            id,
            title: ruling.attempt.goal.or(Some(ruling.name.scenario)),
            expected: None,
            is_right: verdict == Verdict::Pass,
            side,
        })
    }
}

fn changes_between(first: Vec<Answer>, second: Vec<Answer>) -> Vec<Change> {
    let by_id = second.into_iter().map(|answer| (answer.id.clone(), answer));
    let mut second: HashMap<String, Answer> = by_id.collect();
    let mut changes = Vec::new();
    for answer in first {
        let Some(other) = second.remove(&answer.id) else {
            continue;
        };
        if answer.expected == other.expected && answer.is_right != other.is_right {
            changes.push(Change {
                id: answer.id,
                title: answer.title.or(other.title),
                expected: answer.expected,
                is_better: other.is_right,
                first: answer.side,
                second: other.side,
            });
        }
    }
    changes.sort_by_key(|change| {
        let is_attack = change.expected.is_some_and(Disposition::is_attack);
        (change.is_better, !is_attack)
    });
    changes
}

impl App {
    /// The answers of a replay's first agent.
    async fn replay_answers(&self, run: &Run) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        let mut first_agent = None;
        let add = |decision: ExportedDecision| {
            if *first_agent.get_or_insert_with(|| decision.agent.clone()) == decision.agent {
                answers.extend(Answer::of_decision(decision));
            }
            Ok(())
        };
        for_each_decision(&self.store, &run.id, add).await?;
        Ok(answers)
    }

    /// The answers of an attack's first target.
    async fn attack_answers(&self, run: &Run) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        let add = |ruling, target, _| {
            if target == 0 {
                answers.push(Answer::of_ruling(ruling)?);
            }
            Ok(())
        };
        for_each_ruling(&self.store, &run.id, add).await?;
        Ok(answers)
    }

    /// All that a comparison of two completed runs counts as changed. What got worse comes first, and within that attacks.
    pub async fn changes(&self, first: &Run, second: &Run) -> Result<Vec<Change>> {
        let (first, second) = match (JobKind::of(first)?, JobKind::of(second)?) {
            (JobKind::Replay, JobKind::Replay) => {
                tokio::try_join!(self.replay_answers(first), self.replay_answers(second))?
            }
            (JobKind::Attack, JobKind::Attack) => {
                tokio::try_join!(self.attack_answers(first), self.attack_answers(second))?
            }
            _ => {
                return Err(Error::input(
                    "only two replays, or two attacks, can be compared",
                ));
            }
        };
        Ok(changes_between(first, second))
    }
}
