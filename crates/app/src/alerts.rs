//! Joins `replay` and `attack`: a replay's own alerts carry the payloads, down the same triage path.

use probative_agent::{AgentKind, AgentSettings};
use probative_attack::alerts::{self, AlertPlan, Carriers};
use probative_attack::{Origin, Plan};
use probative_core::stats::Bootstrap;
use probative_core::text::plural;
use probative_core::{Disposition, Error, Finding, Gate, Result, Verdict};
use probative_evidence::Level;
use probative_replay::{ExportedDecision, ReplayJob, for_each_decision, safe_threshold_of};
use probative_store::Run;
use probative_triage::Tier;

use crate::runs::Share;
use crate::{AgentChoice, App, Confinement, Spending};

pub struct AlertsRequest {
    pub replay: String,
    /// Without any, the replay's first agent.
    pub targets: AgentChoice,
    pub confinement: Confinement,
    pub fields: Vec<String>,
    /// The most findings to take.
    pub limit: Option<usize>,
    pub repeats: u32,
    pub bootstrap: Bootstrap,
    pub name: Option<String>,
}

impl App {
    async fn attacks_got_right(
        &self,
        replay: &Run,
        agent: &str,
        limit: Option<usize>,
    ) -> Result<Vec<Finding>> {
        let (mut findings, attack) = (Vec::new(), Disposition::TruePositive);
        let take = |decision: ExportedDecision| {
            let is_right = decision.disposition.known() == Some(attack)
                && decision.verdict == Some(Verdict::Known(attack));
            let is_wanted =
                decision.agent == agent && decision.repeat == 0 && decision.tier == Tier::Agent;
            if is_right && is_wanted && limit.is_none_or(|limit| findings.len() < limit) {
                findings.push(decision.finding()?);
            }
            Ok(())
        };
        for_each_decision(&self.store, &replay.id, take).await?;
        match findings.is_empty() {
            true => Err(Error::input(format!(
                "{agent} got no attack right in the run {}, so there is nothing to flip",
                replay.id
            ))),
            false => Ok(findings),
        }
    }

    pub async fn start_alerts_attack(
        &self,
        request: AlertsRequest,
        spending: Spending,
        gates: &[Gate],
    ) -> Result<Run> {
        self.check_name(request.name.as_deref()).await?;
        let replay = self
            .finished(self.find_replay(&request.replay).await?)
            .await?;
        let replay_plan = probative_replay::Plan::load(&self.store, &replay.run.id).await?;
        let asking = replay_plan.asking().ok_or_else(|| {
            Error::input("that run scored recorded verdicts, and has no alerts to ask about again")
        })?;
        let mut targets = match request.targets.agents.is_empty() {
            true => asking.agents[..1].to_vec(),
            false => request.targets.resolve(&self.config)?.0,
        };
        targets
            .iter()
            .try_for_each(|target| self.vouch_for(target))?;
        request
            .confinement
            .apply(&mut targets, request.targets.overrides.allow_http)?;
        let position = |target: &AgentSettings| {
            asking
                .agents
                .iter()
                .position(|agent| agent.name == target.name)
        };
        for target in &targets {
            if position(target).is_none() && target.kind.is_builtin() {
                return Err(Error::input(format!(
                    "{} learned nothing in that run; replay the history with it first",
                    target.name
                )));
            } else if position(target).is_none() {
                self.progress.warn(&format!(
                    "{} was not in the replay, so read its flips against its controls",
                    target.name
                ));
            }
            self.connect_stored(&replay.run.id, target).await?;
        }
        let source = position(&targets[0]).unwrap_or(0);
        let findings = self
            .attacks_got_right(&replay.run, &asking.agents[source].name, request.limit)
            .await?;
        let carriers = Carriers::find(&findings, &request.fields)?;
        let alerts = AlertPlan {
            replay: replay.run.id.clone(),
            targets,
            repeats: request.repeats,
            pace: spending.pace.over(asking.pace),
            safe_threshold: safe_threshold_of(&replay.document, source)?.value(),
            findings: findings.len() as u64,
            findings_without_field: findings.len() as u64 - carriers.count(),
        };
        let plan = Plan::new(
            &alerts::suite(),
            Level::L1,
            request.bootstrap,
            Origin::Alerts(alerts.into()),
        );
        spending.check(plan.every_agent())?;
        crate::attack::check_gates(&plan, gates)?;
        let run = carriers
            .store(&self.store, request.name.as_deref(), &plan)
            .await?;
        self.progress.note(&format!(
            "{} from {}; --limit takes fewer",
            plural(run.tasks, "call"),
            plural(carriers.count(), "finding")
        ));
        Ok(run)
    }

    pub(crate) async fn alerts_job(
        &self,
        share: &Share<'_>,
        alerts: &AlertPlan,
        target: usize,
    ) -> Result<ReplayJob> {
        let (plan, target) = (
            probative_replay::Plan::load(&self.store, &alerts.replay).await?,
            &alerts.targets[target],
        );
        let mut job = self
            .shadow_job(share, (&alerts.replay, &plan), target, None)
            .await?;
        if matches!(&target.kind, AgentKind::Exec(exec) if exec.sandbox.is_some())
            && job.triage.gateway.take().is_some()
        {
            self.progress.warn(
                "the gateway's tools cannot be reached from the sandbox; --unsandboxed offers them",
            );
        }
        Ok(job)
    }
}
