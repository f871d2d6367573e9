//! The stages of one verification. Each takes the one before, so none can be skipped, and the last has no source.

use std::sync::Arc;

use futures::future::join_all;
use probative_runner::Halt;
use probative_telemetry::Sources;

use crate::advisor::Calls;
use crate::audit::{Brief, DoubtKind};
use crate::ledger::{Entry, Ledger};
use crate::probes::Bench;
use crate::query::Tool;
use crate::question::{Answer, Hypothesis, State};
use crate::synthesis::Dossier;
use crate::{Advisor, Artifact, Case, Precedents, Query, Reading, planner};

/// One or two questions run in turn, and from this many on they run together.
const TOGETHER_FROM: usize = 3;
const MOST_AT_ONCE: usize = 6;

pub struct Verifier {
    pub sources: Sources,
    pub precedents: Option<Arc<Precedents>>,
    pub advisor: Option<Advisor>,
}

struct Materialized<'a> {
    case: &'a Case,
    is_finding: bool,
    hypothesis: Hypothesis,
    verifier: &'a Verifier,
    bench: Bench<'a>,
    ledger: &'a Ledger<'a>,
}

struct Audited<'a>(Materialized<'a>, Brief);

struct Questionized<'a> {
    audited: Audited<'a>,
    queries: Vec<Query>,
    planning_calls: u32,
}

struct Collected<'a> {
    plan: Questionized<'a>,
    answers: Vec<Answer>,
}

impl<'a> Materialized<'a> {
    fn audit(self) -> Audited<'a> {
        let brief = Brief::of(self.case);
        Audited(self, brief)
    }

    async fn answer(&self, query: &Query) -> Result<Answer, Halt> {
        let stored = |entry: &Entry| {
            if let Entry::Answered(answer) = entry {
                (answer.query == *query).then(|| (**answer).clone())
            } else {
                None
            }
        };
        if let Some(answer) = self.ledger.find(stored).await {
            return Ok(answer);
        }
        if let Some(advisor) = &self.verifier.advisor {
            let mut calls = Calls::default();
            let answer = advisor.probe(&self.bench, query, &mut calls).await;
            let entry = answer
                .clone()
                .ok()
                .map(|answer| Entry::Answered(answer.into()));
            self.ledger.add_step(entry, &calls).await?;
            return answer;
        }
        let reading = self.bench.run(query).await;
        let answer = Answer {
            query: query.clone(),
            reading,
            claim: None,
            asides: Vec::new(),
            model_calls: 0,
        };
        self.ledger
            .add(Entry::Answered(answer.clone().into()))
            .await?;
        Ok(answer)
    }

    /// Asks each question that has not been asked, and then those that had to wait for the answers.
    async fn dispatch(
        &self,
        mut queries: Vec<Query>,
        answers: &mut Vec<Answer>,
    ) -> Result<(), Halt> {
        while !queries.is_empty() {
            let (mut fresh, first) = (Vec::new(), answers.len());
            for query in queries {
                if !fresh.contains(&query) && answers.iter().all(|answer| answer.query != query) {
                    fresh.push(query);
                }
            }
            for batch in fresh.chunks(if fresh.len() < TOGETHER_FROM {
                1
            } else {
                MOST_AT_ONCE
            }) {
                // When one probe is halted the others still end, so that what they paid for is stored.
                for answer in join_all(batch.iter().map(|query| self.answer(query))).await {
                    answers.push(answer?);
                }
            }
            queries = planner::following(&answers[first..], &self.case.alert);
        }
        Ok(())
    }
}

impl<'a> Audited<'a> {
    async fn questionize(self) -> Result<Questionized<'a>, Halt> {
        let Self(
            Materialized {
                case,
                is_finding,
                hypothesis,
                verifier,
                ledger,
                ..
            },
            brief,
        ) = &self;
        let mut queries = match is_finding {
            true => planner::for_finding(&case.alert, !verifier.sources.is_empty()),
            false => planner::for_fault(&case.alert, hypothesis.blamed.as_deref(), brief),
        };
        let stored = ledger
            .find(|entry| {
                if let Entry::Planned(added, calls) = entry {
                    Some((added.clone(), *calls))
                } else {
                    None
                }
            })
            .await;
        let (added, planning_calls) = match (stored, &verifier.advisor) {
            (None, Some(advisor)) => {
                let mut calls = Calls::default();
                let added = advisor.plan(case, brief, &queries, &mut calls).await;
                let entry = added
                    .clone()
                    .ok()
                    .map(|added| Entry::Planned(added, calls.count));
                ledger.add_step(entry, &calls).await?;
                (added?, calls.count)
            }
            (stored, _) => stored.unwrap_or_default(),
        };
        queries.extend(added);
        Ok(Questionized {
            audited: self,
            queries,
            planning_calls,
        })
    }
}

impl<'a> Questionized<'a> {
    async fn collect(self) -> Result<Collected<'a>, Halt> {
        let mut answers = Vec::new();
        self.audited
            .0
            .dispatch(self.queries.clone(), &mut answers)
            .await?;
        Ok(Collected {
            plan: self,
            answers,
        })
    }
}

impl<'a> Collected<'a> {
    /// Only a suspect direction or refuted key evidence leads to a recheck. The sources are left behind here.
    async fn recheck_if_triggered(self) -> Result<Dossier<'a>, Halt> {
        let Self {
            plan:
                Questionized {
                    audited: Audited(context, brief),
                    planning_calls,
                    ..
                },
            mut answers,
        } = self;
        let (asked_first, key) = (
            answers.len(),
            answers
                .first()
                .filter(|answer| answer.query.tool == Tool::Dependencies),
        );
        let is_refuted = key.is_some_and(|key| key.state(&context.hypothesis).0 == State::Refuted);
        let triggers = [
            (is_refuted, "Key evidence was refuted."),
            (
                key.is_some() && brief.has(DoubtKind::SuspectDirection),
                "The direction was suspect.",
            ),
        ];
        let recheck = triggers
            .into_iter()
            .find_map(|(applies, reason)| applies.then_some(reason));
        if let Some(key) = key.filter(|_| recheck.is_some()) {
            context
                .dispatch(
                    planner::for_recheck(&context.case.alert, &key.reading.ranking),
                    &mut answers,
                )
                .await?;
        }
        let Materialized {
            case,
            is_finding,
            hypothesis,
            verifier,
            ..
        } = context;
        let planner = verifier
            .advisor
            .as_ref()
            .map_or("builtin", Advisor::name)
            .to_owned();
        Ok(Dossier {
            case,
            is_finding,
            hypothesis,
            brief,
            answers,
            asked_first,
            recheck,
            planner,
            planning_calls,
        })
    }
}

impl Verifier {
    async fn materialize<'a>(
        &'a self,
        case: &'a Case,
        is_finding: bool,
        ledger: &'a Ledger<'a>,
    ) -> Materialized<'a> {
        let bench = Bench::new(
            &self.sources,
            self.precedents.as_deref(),
            case.alert.window,
            case.alert.site.as_deref(),
        );
        let category = case.conclusion.category;
        let blamed = match case.blamed().filter(|_| {
            !is_finding && (category.is_fault() || category == crate::Category::Unknown)
        }) {
            Some(name) => Some(bench.spelled(name).await),
            None => None,
        };
        Materialized {
            case,
            is_finding,
            hypothesis: Hypothesis { blamed, category },
            verifier: self,
            bench,
            ledger,
        }
    }

    pub(crate) async fn verify_in(
        &self,
        case: &Case,
        is_finding: bool,
        ledger: &Ledger<'_>,
    ) -> Result<Artifact, Halt> {
        let audited = self.materialize(case, is_finding, ledger).await.audit();
        let dossier = audited
            .questionize()
            .await?
            .collect()
            .await?
            .recheck_if_triggered()
            .await?;
        Ok(dossier.synthesize()?)
    }

    /// For a verdict on a finding, within triage.
    pub async fn verify_finding(&self, case: &Case) -> Result<Artifact, Halt> {
        self.verify_in(case, true, &Ledger::default()).await
    }

    /// Runs one query again.
    pub async fn probe(&self, query: &Query) -> Reading {
        Bench::new(
            &self.sources,
            self.precedents.as_deref(),
            query.window,
            query.site.as_deref(),
        )
        .run(query)
        .await
    }
}
