//! Starting a verification, and putting one into the triage path.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use probative_agent::{Answer, Endpoint, Purpose};
use probative_core::{Error, Finding, Result, Verdict};
use probative_history::ReadOptions;
use probative_net::Method;
use probative_runner::{Caller, Halt, Pace, drive};
use probative_store::Run;
use probative_telemetry::{SourceSettings, Sources};
use probative_triage::{SecondLook, Verification};
use probative_verify::{
    Advisor, Case, Plan, Precedents, ProbeResult, Query, Relation, Verifier, VerifyJob, is_doubtful,
};
use serde_json::{Value, json};

use crate::runs::Share;
use crate::{AgentChoice, App, Finished, Spending};

/// Where probes may look, besides the configuration's sources.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub data: Option<PathBuf>,
    /// A replay, for its frozen history.
    pub history: Option<String>,
}

pub struct VerifyRequest {
    /// Each with where it stands.
    pub cases: Vec<(String, Value)>,
    pub is_batch: bool,
    pub below: Option<f64>,
    pub evidence: Evidence,
    /// Without an agent, `builtin`.
    pub planner: AgentChoice,
    pub name: Option<String>,
}

struct DoubtfulVerdicts {
    verifier: Verifier,
    below: f64,
}

impl SecondLook for DoubtfulVerdicts {
    fn verify<'a>(
        &'a self,
        finding: &'a Finding,
        as_of: Timestamp,
        answer: &'a mut Answer,
    ) -> BoxFuture<'a, Result<Option<Verification>, Halt>> {
        Box::pin(async move {
            let (first_verdict, first_confidence) = (
                answer.verdict,
                answer
                    .confidence
                    .filter(|_| answer.verdict.known().is_some()),
            );
            if !is_doubtful(first_confidence, self.below) {
                return Ok(None);
            }
            let artifact = self
                .verifier
                .verify_finding(&Case::of_finding(
                    finding,
                    as_of,
                    first_verdict.known(),
                    first_confidence,
                ))
                .await?;
            if let Some(label) = artifact
                .category
                .disposition()
                .filter(|label| first_verdict.known() != Some(*label))
            {
                *answer = Answer::new(
                    Verdict::Known(label),
                    Some(artifact.confidence),
                    artifact.summary.clone(),
                );
            }
            Ok(Some(Verification {
                first_verdict,
                first_confidence,
                result: Relation::name(artifact.relation).to_owned(),
                summary: artifact.summary,
                evidence: artifact
                    .evidence
                    .into_iter()
                    .map(|evidence| (evidence.query, evidence.excerpt))
                    .collect(),
                probes: artifact.questions.len() as u32,
                model_calls: artifact.method.model_calls,
            }))
        })
    }
}

impl App {
    /// `--data` comes before the configuration's, as the empty name does.
    fn sources(&self, data: Option<&PathBuf>) -> BTreeMap<String, SourceSettings> {
        let data = data.map(|folder| {
            (
                String::new(),
                SourceSettings::snapshot(std::path::absolute(folder).unwrap_or(folder.clone())),
            )
        });
        self.config.sources().chain(data).collect()
    }

    async fn verify_plan(
        &self,
        evidence: &Evidence,
        planner: &AgentChoice,
        pace: Pace,
    ) -> Result<Plan> {
        let history = match &evidence.history {
            Some(run) => Some(self.find_replay(run).await?.id),
            None => None,
        };
        Ok(Plan::new(
            self.sources(evidence.data.as_ref()),
            planner.resolve(&self.config)?.0.pop(),
            history,
            pace,
        ))
    }

    async fn verifier(&self, plan: &Plan, caller: &Arc<Caller>) -> Result<Verifier> {
        Ok(Verifier {
            sources: Sources::open(&plan.sources, &ReadOptions::default())?,
            precedents: match &plan.history {
                Some(run) => Some(Arc::new(Precedents::load(&self.store, run).await?)),
                None => None,
            },
            advisor: match &plan.planner {
                Some(planner) => Some(Advisor::connect(planner, caller.clone()).await?),
                None => None,
            },
        })
    }

    pub(crate) async fn second_look(
        &self,
        below: f64,
        evidence: &Evidence,
        caller: &Arc<Caller>,
    ) -> Result<Box<dyn SecondLook>> {
        let plan = self
            .verify_plan(evidence, &AgentChoice::default(), Pace::default())
            .await?;
        Ok(Box::new(DoubtfulVerdicts {
            verifier: self.verifier(&plan, caller).await?,
            below,
        }))
    }

    pub async fn start_verify(&self, request: VerifyRequest, spending: Spending) -> Result<Run> {
        self.check_name(request.name.as_deref()).await?;
        let mut plan = self
            .verify_plan(
                &request.evidence,
                &request.planner,
                spending.pace.over(Pace::default()),
            )
            .await?;
        spending.check(plan.planner.iter())?;
        if let Some(folder) = request
            .evidence
            .data
            .as_ref()
            .filter(|folder| !folder.is_dir())
        {
            return Err(Error::input(format!(
                "--data {} is not a folder",
                folder.display()
            )));
        }
        if let Some(planner) = &plan.planner {
            // This finds a missing key before the run is stored, and makes no call.
            Advisor::connect(planner, Arc::new(Caller::new(plan.pace, spending.budget))).await?;
        }
        plan.below = request.below;
        let given = request.cases.len();
        let mut inputs = Vec::new();
        for (place, document) in request.cases {
            inputs.extend(plan.unit_of(document).map_err(|error| error.at(&place))?);
        }
        plan.skipped = (request.is_batch || given != 1 || inputs.is_empty())
            .then_some((given - inputs.len()) as u64);
        plan.store(&self.store, request.name.as_deref(), inputs)
            .await
    }

    pub(crate) async fn work_on_verify(
        &self,
        share: &Share<'_>,
        plan: &Plan,
    ) -> Result<Option<Halt>> {
        let job = VerifyJob {
            store: self.store.clone(),
            run_id: share.run.id.clone(),
            verifier: self.verifier(plan, &share.caller).await?,
            below: plan.below,
        };
        drive(self.part(share, 0, 1), Arc::new(job)).await
    }

    /// Sends a finished run's report to the tenant's webhooks, with the run's id as the idempotency key.
    pub async fn announce_verified(&self, finished: &Finished) -> Result<()> {
        let body =
            json!({"schema_version": "verify-event-v1", "id": finished.run.id, "report": finished.document.data})
                .to_string();
        let announce = async |entry: &crate::config::ServiceEntry| -> Result<()> {
            let (endpoint, caller) = (
                Endpoint::connect(&entry.settings()?, Purpose::Ask)?,
                Caller::new(Pace::default(), Default::default()),
            );
            let post = || {
                endpoint
                    .request(Method::POST, endpoint.client.base().clone())
                    .header("idempotency-key", &finished.run.id)
                    .body(body.clone())
            };
            caller
                .call(|| endpoint.client.send(post()), |_| None)
                .await?
                .outcome?;
            Ok(())
        };
        futures::future::join_all(self.config.verify_webhooks.iter().map(announce))
            .await
            .into_iter()
            .collect()
    }

    pub async fn probe(&self, query: &Query, evidence: &Evidence) -> Result<ProbeResult> {
        let plan = self
            .verify_plan(evidence, &AgentChoice::default(), Pace::default())
            .await?;
        Ok(self
            .verifier(&plan, &Arc::new(Caller::new(plan.pace, Default::default())))
            .await?
            .probe(query)
            .await)
    }
}
