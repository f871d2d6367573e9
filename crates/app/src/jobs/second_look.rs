//! Sets a verifier up: for a run of `verify`, for one probe, and as the second look on the triage path.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use probative_agent::{AgentSettings, Answer};
use probative_core::{Finding, Result, Verdict};
use probative_history::ReadOptions;
use probative_runner::{Budget, Caller, Halt, Pace};
use probative_telemetry::{SourceSettings, Sources};
use probative_triage::{SecondLook, Verification};
use probative_verify::{
    Advisor, Case, Plan, Precedents, ProbeResult, Query, Relation, Verifier, is_doubtful,
};

use crate::App;
use crate::blocking::blocking;

/// Where probes may look, besides the configuration's sources.
#[derive(Debug, Clone, Default)]
pub struct ProbeSources {
    /// A snapshot folder.
    pub data: Option<PathBuf>,
    /// A replay, for its frozen history.
    pub history: Option<String>,
}

/// Verifies each verdict whose confidence is below a limit.
struct DoubtfulVerdicts {
    verifier: Verifier,
    below: f64,
}

impl DoubtfulVerdicts {
    async fn check(
        &self,
        finding: &Finding,
        as_of: Timestamp,
        answer: &mut Answer,
    ) -> Result<Option<Verification>, Halt> {
        let first_verdict = answer.verdict;
        let first_label = first_verdict.known();
        let first_confidence = answer.confidence.filter(|_| first_label.is_some());
        if !is_doubtful(first_confidence, self.below) {
            return Ok(None);
        }
        let case = Case::of_finding(finding, as_of, first_label, first_confidence);
        let artifact = self.verifier.verify_finding(&case).await?;
        if let Some(label) = artifact
            .category
            .disposition()
            .filter(|label| first_label != Some(*label))
        {
            *answer = Answer::new(
                Verdict::Known(label),
                Some(artifact.confidence),
                artifact.summary.clone(),
            );
        }
        let evidence = artifact
            .evidence
            .into_iter()
            .map(|citation| (citation.query, citation.excerpt));
        Ok(Some(Verification {
            first_verdict,
            first_confidence,
            result: Relation::name(artifact.relation).to_owned(),
            summary: artifact.summary,
            evidence: evidence.collect(),
            probes: artifact.questions.len() as u32,
            model_calls: artifact.method.model_calls,
        }))
    }
}

impl SecondLook for DoubtfulVerdicts {
    fn verify<'a>(
        &'a self,
        finding: &'a Finding,
        as_of: Timestamp,
        answer: &'a mut Answer,
    ) -> BoxFuture<'a, Result<Option<Verification>, Halt>> {
        Box::pin(self.check(finding, as_of, answer))
    }
}

impl App {
    pub(super) async fn verify_plan(
        &self,
        given: &ProbeSources,
        planner: Option<AgentSettings>,
        pace: Pace,
    ) -> Result<Plan> {
        let history = match &given.history {
            Some(run) => Some(self.find_replay(run).await?.id),
            None => None,
        };
        // The empty name sorts first, so the snapshot is asked before the configuration's sources.
        let snapshot = given.data.as_ref().map(|folder| {
            let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.clone());
            (String::new(), SourceSettings::snapshot(folder))
        });
        let sources = self.config.sources().chain(snapshot).collect();
        Ok(Plan::new(sources, planner, history, pace))
    }

    pub(super) async fn verifier(&self, plan: &Plan, caller: &Arc<Caller>) -> Result<Verifier> {
        let settings = plan.sources.clone();
        let sources = blocking(move || Sources::open(&settings, &ReadOptions::default())).await?;
        let precedents = match &plan.history {
            Some(run) => Some(Arc::new(Precedents::load(&self.store, run).await?)),
            None => None,
        };
        let advisor = match &plan.planner {
            Some(planner) => Some(Advisor::connect(planner, caller.clone()).await?),
            None => None,
        };
        Ok(Verifier {
            sources,
            precedents,
            advisor,
        })
    }

    pub(crate) async fn second_look(
        &self,
        below: f64,
        sources: &ProbeSources,
        caller: &Arc<Caller>,
    ) -> Result<Box<dyn SecondLook>> {
        let plan = self.verify_plan(sources, None, Pace::default()).await?;
        let verifier = self.verifier(&plan, caller).await?;
        Ok(Box::new(DoubtfulVerdicts { verifier, below }))
    }

    /// Runs one query that an artifact cites.
    pub async fn probe(&self, query: &Query, sources: &ProbeSources) -> Result<ProbeResult> {
        let plan = self.verify_plan(sources, None, Pace::default()).await?;
        let caller = Arc::new(Caller::new(plan.pace, Budget::default()));
        let verifier = self.verifier(&plan, &caller).await?;
        Ok(verifier.probe(query).await)
    }
}
