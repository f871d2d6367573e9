//! The stages of one verification. Each takes the one before, so none can be skipped, and the last has no source.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use probative_runner::Halt;
use probative_telemetry::Sources;

use crate::advisor::{Advisor, Calls};
use crate::artifact::{Artifact, MetricReading};
use crate::audit::{Brief, DoubtKind, says_no_fault};
use crate::bench::Bench;
use crate::case::{Case, Category};
use crate::ledger::{Entry, Ledger};
use crate::planner::{self, Available};
use crate::precedents::Precedents;
use crate::probe::{Hypothesis, Scope};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;
use crate::prose::{Blame, blame_in};
use crate::query::Query;
use crate::question::{Answer, State};
use crate::synthesis::dossier::Dossier;
use crate::synthesis::synthesize;

/// One or two questions run in turn, and from this many on they run together.
const TOGETHER_FROM: usize = 3;
const MOST_AT_ONCE: usize = 6;
const METRICS_LISTED: usize = 100;

/// What a verification may consult.
pub struct Verifier {
    pub sources: Sources,
    pub precedents: Option<Arc<Precedents>>,
    pub advisor: Option<Advisor>,
}

/// The first stage: the case, with its sources opened for its window.
struct Opened<'a> {
    /// The case, with the service that its prose blames if it named none itself.
    case: Case,
    /// Why no one service could be found in that prose.
    unread_prose: Option<String>,
    scope: Scope,
    hypothesis: Hypothesis,
    available: Available,
    verifier: &'a Verifier,
    bench: Bench<'a>,
    ledger: &'a Ledger<'a>,
}

/// The second stage: the doubts about the conclusion are known.
struct Audited<'a> {
    opened: Opened<'a>,
    brief: Brief,
}

/// The third stage: the first questions are chosen.
struct Planned<'a> {
    audited: Audited<'a>,
    queries: Vec<Query>,
    planning_calls: u32,
}

/// The fourth stage: the first questions and their follow-ups are answered.
struct Answered<'a> {
    planned: Planned<'a>,
    answers: Vec<Answer>,
}

/// The questions that a model added to the plan.
#[derive(Default)]
struct Additions {
    queries: Vec<Query>,
    model_calls: u32,
}

impl<'a> Opened<'a> {
    fn audit(self) -> Audited<'a> {
        let mut brief = Brief::of(&self.case);
        if let Some(grounds) = &self.unread_prose {
            brief.doubt(DoubtKind::SuspectDirection, grounds);
        }
        Audited {
            opened: self,
            brief,
        }
    }

    /// How each metric was understood, by its name.
    async fn metric_readings(&self) -> Vec<MetricReading> {
        if self.scope == Scope::Finding {
            return Vec::new();
        }
        let services = self
            .bench
            .metrics()
            .await
            .iter()
            .flat_map(|all| all.by_service.values());
        let readings = services.flat_map(|own| &own.readings);
        let by_name: BTreeMap<_, _> = readings.map(|own| (&own.series.metric, own)).collect();
        let listed = by_name.into_values().take(METRICS_LISTED);
        listed
            .map(|own| MetricReading {
                metric: own.series.metric.clone(),
                measure: own.measure,
                query: own.series.derivation.clone(),
            })
            .collect()
    }

    async fn answer(&self, query: &Query) -> Result<Answer, Halt> {
        let stored = |entry: &Entry| match entry {
            Entry::Answered(answer) if answer.query == *query && answer.is_current() => {
                Some(Answer::clone(answer))
            }
            _ => None,
        };
        if let Some(answer) = self.ledger.find(stored).await {
            return Ok(answer);
        }
        let entry_of = |answer: &Answer| Entry::Answered(Box::new(answer.clone()));
        if let Some(advisor) = &self.verifier.advisor {
            let mut calls = Calls::default();
            let answer = advisor.probe(&self.bench, query, &mut calls).await;
            let entry = answer.as_ref().ok().map(entry_of);
            self.ledger.add_step(entry, &calls).await?;
            return answer;
        }
        let answer = Answer {
            query: query.clone(),
            result: query.run(&self.bench).await,
            claim: None,
            other_results: Vec::new(),
            model_calls: 0,
        };
        self.ledger.add(entry_of(&answer)).await?;
        Ok(answer)
    }

    /// Asks each question that has not been asked, and then those that had to wait for the answers.
    async fn ask_all(
        &self,
        mut queries: Vec<Query>,
        answers: &mut Vec<Answer>,
    ) -> Result<(), Halt> {
        while !queries.is_empty() {
            let mut fresh = Vec::new();
            for query in queries {
                if !fresh.contains(&query) && answers.iter().all(|answer| answer.query != query) {
                    fresh.push(query);
                }
            }
            let answered_before = answers.len();
            let batch_size = if fresh.len() < TOGETHER_FROM {
                1
            } else {
                MOST_AT_ONCE
            };
            for batch in fresh.chunks(batch_size) {
                // When one probe is halted the others still end, so that what they paid for is stored.
                for answer in join_all(batch.iter().map(|query| self.answer(query))).await {
                    answers.push(answer?);
                }
            }
            queries = planner::follow_ups(&answers[answered_before..], &self.case.alert);
        }
        Ok(())
    }
}

impl<'a> Audited<'a> {
    async fn plan(self) -> Result<Planned<'a>, Halt> {
        let opened = &self.opened;
        let blamed = opened.hypothesis.blamed.as_deref();
        let mut queries = planner::first_queries(
            opened.scope,
            &opened.case.alert,
            blamed,
            &self.brief,
            opened.available,
        );
        let additions = self.additions_to(&queries).await?;
        queries.extend(additions.queries);
        Ok(Planned {
            audited: self,
            queries,
            planning_calls: additions.model_calls,
        })
    }

    async fn additions_to(&self, queries: &[Query]) -> Result<Additions, Halt> {
        let opened = &self.opened;
        let stored = |entry: &Entry| match entry {
            Entry::Planned(added, calls) => Some(Additions {
                queries: added.clone(),
                model_calls: *calls,
            }),
            _ => None,
        };
        if let Some(additions) = opened.ledger.find(stored).await {
            return Ok(additions);
        }
        let Some(advisor) = &opened.verifier.advisor else {
            return Ok(Additions::default());
        };
        let mut calls = Calls::default();
        let added = advisor
            .plan(&opened.case, &self.brief, queries, &mut calls)
            .await;
        let entry = match &added {
            Ok(added) => Some(Entry::Planned(added.clone(), calls.count)),
            Err(_) => None,
        };
        opened.ledger.add_step(entry, &calls).await?;
        Ok(Additions {
            queries: added?,
            model_calls: calls.count,
        })
    }
}

impl<'a> Planned<'a> {
    async fn ask(self) -> Result<Answered<'a>, Halt> {
        let mut answers = Vec::new();
        let opened = &self.audited.opened;
        opened.ask_all(self.queries.clone(), &mut answers).await?;
        Ok(Answered {
            planned: self,
            answers,
        })
    }
}

impl<'a> Answered<'a> {
    /// Why the alert must be investigated again: only refuted key evidence or a suspect direction leads to that.
    fn reason_to_recheck(&self) -> Option<&'static str> {
        let Audited { opened, brief } = &self.planned.audited;
        let key = self.answers.first()?;
        if key.query.tool != Tool::Dependencies {
            None
        } else if key.state(&opened.hypothesis) == State::Refuted {
            Some("Key evidence was refuted.")
        } else if brief.has(DoubtKind::SuspectDirection) {
            Some("The direction was suspect.")
        } else {
            None
        }
    }

    /// Ends the questions. The dossier that it returns holds no source.
    async fn recheck_if_needed(self) -> Result<Dossier, Halt> {
        let recheck = self.reason_to_recheck();
        let Audited { opened, brief } = self.planned.audited;
        let mut answers = self.answers;
        let asked_first = answers.len();
        if recheck.is_some() {
            let queries =
                planner::for_recheck(&opened.case.alert, &answers[0].result, opened.available);
            opened.ask_all(queries, &mut answers).await?;
        }
        let advisor = opened.verifier.advisor.as_ref();
        Ok(Dossier {
            metrics: opened.metric_readings().await,
            case: opened.case,
            scope: opened.scope,
            hypothesis: opened.hypothesis,
            brief,
            answers,
            asked_first,
            recheck,
            planner: advisor.map_or("builtin", Advisor::name).to_owned(),
            planning_calls: self.planned.planning_calls,
        })
    }
}

/// Gives a conclusion that names no object the service that its words blame. Returns why not, if they blame no one service.
async fn read_prose(case: &mut Case, bench: &Bench<'_>) -> Option<String> {
    let prose = &case.conclusion.summary;
    if case.blamed().is_some() || prose.trim().is_empty() || says_no_fault(prose) {
        return None;
    }
    let alerted = bench.spelled(&case.alert.object).await;
    match blame_in(prose, bench.graph().await, &alerted) {
        Blame::One(service) => {
            case.conclusion.object = Some(service);
            None
        }
        Blame::Several(services) => Some(format!(
            "Its prose names {} alike, so it was taken to blame nothing.",
            services.join(" and ")
        )),
        Blame::Nobody => Some(
            "Its prose blames no service that the data knows, so it was taken to blame nothing."
                .to_owned(),
        ),
    }
}

impl Verifier {
    async fn open<'a>(
        &'a self,
        case: &'a Case,
        scope: Scope,
        ledger: &'a Ledger<'a>,
    ) -> Opened<'a> {
        let site = case.alert.site.as_deref();
        let bench = Bench::new(
            &self.sources,
            self.precedents.as_deref(),
            case.alert.window,
            site,
        );
        let mut case = case.clone();
        let category = case.conclusion.category;
        let may_blame =
            scope == Scope::Fault && (category.is_fault() || category == Category::Unknown);
        let mut hypothesis = Hypothesis {
            blamed: None,
            is_resolved: true,
            category,
        };
        let mut unread_prose = None;
        if may_blame {
            unread_prose = read_prose(&mut case, &bench).await;
            if let Some(name) = case.blamed() {
                let resolved = bench.graph().await.resolve(name);
                hypothesis.is_resolved = resolved.is_some();
                hypothesis.blamed = Some(resolved.unwrap_or(name).to_owned());
            }
        }
        let has_cluster = scope == Scope::Fault
            && match bench.workloads().await {
                Ok(_) => true,
                Err(missing) => missing.is_unfinished,
            };
        Opened {
            case,
            unread_prose,
            scope,
            hypothesis,
            available: Available {
                has_sources: !self.sources.is_empty(),
                has_cluster,
            },
            verifier: self,
            bench,
            ledger,
        }
    }

    pub(crate) async fn verify_in(
        &self,
        case: &Case,
        scope: Scope,
        ledger: &Ledger<'_>,
    ) -> Result<Artifact, Halt> {
        let opened = self.open(case, scope, ledger).await;
        let planned = opened.audit().plan().await?;
        let answered = planned.ask().await?;
        let dossier = answered.recheck_if_needed().await?;
        Ok(synthesize(&dossier)?)
    }

    /// Verifies a verdict on a finding, within triage. It stores nothing.
    pub async fn verify_finding(&self, case: &Case) -> Result<Artifact, Halt> {
        self.verify_in(case, Scope::Finding, &Ledger::default())
            .await
    }

    /// Runs one query again.
    pub async fn probe(&self, query: &Query) -> ProbeResult {
        let site = query.site.as_deref();
        let bench = Bench::new(
            &self.sources,
            self.precedents.as_deref(),
            query.window,
            site,
        );
        query.run(&bench).await
    }
}
