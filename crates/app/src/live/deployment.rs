//! Finds or begins the deployment that a request for live triage belongs to.

use probative_core::{Error, Result, Verdict, digest, message, option};
use probative_replay::{ExportedDecision, Scoring, for_each_decision};
use probative_triage::guard::{
    Baseline, BaselineBuilder, Deployment, GuardSettings, MeasuredContext,
};
use probative_triage::live::{Ledger, LiveGuard};
use probative_triage::{Place, Policy, Snapshot};
use serde_json::json;

use super::agents::{ChosenAgents, StoredReplay};
use super::request::{LiveAgent, LiveRequest, Threshold};
use crate::App;

const ID_LENGTH: usize = 12;

/// Successive requests with one replay, agent and threshold are one deployment.
pub(super) fn deployment_id(chosen: &ChosenAgents, policy: &Policy) -> String {
    let parts = json!([
        chosen.replay_id(),
        chosen.agent.name,
        policy.threshold,
        policy.measure
    ]);
    let mut id = digest(&[&parts.to_string()]);
    id.truncate(ID_LENGTH);
    id
}

impl App {
    /// What the replay measured of this agent at this threshold.
    async fn baseline(
        &self,
        replay: &StoredReplay,
        snapshot: &Snapshot,
        agent: &str,
        policy: &Policy,
    ) -> Result<Baseline> {
        let mut builder = BaselineBuilder::default();
        for prior in snapshot.all_priors() {
            let signature = &prior.signature;
            builder.add_signature(
                signature.organization.as_deref(),
                &signature.rule,
                prior.counts.values().sum(),
            );
        }
        let add = |decision: ExportedDecision| {
            if decision.agent == agent && decision.repeat == 0 {
                let finding = decision.finding()?;
                let sureness = policy
                    .measure
                    .of(decision.confidence, decision.attack_probability);
                let is_harmless = decision.verdict.is_some_and(Verdict::is_harmless);
                let is_closed = is_harmless && policy.closes(Place::from(&finding), sureness);
                let weight = decision.sample_weight.unwrap_or(1.0).round().max(1.0);
                builder.add_tested(&finding, weight as u64, is_closed);
                for model in decision.calls.into_iter().filter_map(|call| call.model) {
                    builder.add_model(model);
                }
            }
            Ok(())
        };
        for_each_decision(&self.store, &replay.run.id, add).await?;
        Ok(builder.finish(replay.plan.split.as_ref().map(|split| split.last_closed_at)))
    }

    /// `refitted` is the baseline of the refit that has taken over, if one has.
    pub(super) async fn deploy(
        &self,
        request: &LiveRequest,
        chosen: &ChosenAgents,
        snapshot: Option<&Snapshot>,
        id: String,
        policy: &Policy,
        refitted: Option<Baseline>,
    ) -> Result<LiveGuard> {
        let threshold = policy.threshold;
        let is_on = request.is_guarded();
        let follows_replay = matches!(request.agent, LiveAgent::FromReplay { .. });
        if is_on && !(follows_replay && threshold.is_some()) {
            return Err(Error::input(message![
                option("guard"),
                " needs ",
                option("threshold"),
                ", and ",
                option("from_replay"),
                " RUN to hold the findings against"
            ]));
        }
        let agent = &chosen.agent.name;
        let earlier = Ledger::find(&self.store, &id).await?;
        let mut baseline = refitted.or(earlier.and_then(|ledger| ledger.deployment.baseline));
        if baseline.is_none()
            && threshold.is_some()
            && let (Some(replay), Some(snapshot)) = (&chosen.replay, snapshot)
        {
            baseline = Some(self.baseline(replay, snapshot, agent, policy).await?);
        }
        let scoring = chosen
            .replay
            .as_ref()
            .map_or_else(Scoring::default, |replay| replay.plan.scoring);
        let deployment = Deployment {
            schema_version: Deployment::VERSION.to_owned(),
            id,
            replay: chosen.replay_id().map(str::to_owned),
            agent: agent.clone(),
            threshold,
            is_threshold_safe: matches!(request.threshold, Some(Threshold::Safe)),
            max_miss_rate: scoring.max_miss_rate,
            guard: GuardSettings {
                is_on,
                hold_out: request.hold_out.share,
                audit_within: request.audit_within,
            },
            baseline,
            context: snapshot.filter(|_| is_on).map(|snapshot| {
                MeasuredContext::new(snapshot.entries(), !chosen.are_all_builtin())
            }),
        };
        let ledger = Ledger::put(&self.store, deployment).await?;
        LiveGuard::start(ledger, request.hold_out.seed).await
    }
}
