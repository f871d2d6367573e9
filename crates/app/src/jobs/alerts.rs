//! Joins `replay` and `attack`: a replay's own alerts carry the payloads, down the same triage path.

use jiff::Timestamp;
use probative_agent::{AgentKind, AgentSettings};
use probative_attack::alerts::{self, AlertPlan, Carriers};
use probative_attack::{Origin, Plan};
use probative_core::text::{count, plural};
use probative_core::{Context, Disposition, Error, Finding, Result, Verdict, message, option};
use probative_evidence::Level;
use probative_replay::{
    Asking, ExportedDecision, Labelled, ReplayJob, for_each_decision, safe_policy_of,
};
use probative_store::Run;
use probative_triage::Tier;
use tokio::task::block_in_place;

use super::preview::{AttackDetails, CostEstimate, OPENING, Preview};
use super::replay_preview::unsent;
use super::share::Share;
use super::targets::target_choice;
use crate::App;
use crate::request::{AttackLocal, AttackRequest};
use crate::spending::Spending;

/// An attack on a replay's alerts, before it is stored.
pub(super) struct AlertsAttack {
    pub plan: Plan,
    replay_id: String,
    carriers: Carriers,
    /// One of the findings, to tell the size of a request by.
    example: Finding,
}

/// The attacks that an agent itself called attacks. There is at least one.
async fn attacks_got_right(
    app: &App,
    replay: &Run,
    agent: &str,
    limit: Option<usize>,
) -> Result<Vec<Finding>> {
    let attack = Disposition::TruePositive;
    let mut findings = Vec::new();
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
    for_each_decision(&app.store, &replay.id, take).await?;
    if findings.is_empty() {
        return Err(Error::input(format!(
            "{agent} got no attack right in the run {}, so there is nothing to flip",
            replay.id
        )));
    }
    Ok(findings)
}

/// A target's place among the replay's agents.
fn position(replay: &Asking, target: &AgentSettings) -> Option<usize> {
    replay
        .agents
        .iter()
        .position(|agent| agent.name == target.name)
}

/// The targets that were named, or else the replay's first agent.
fn targets(
    app: &App,
    replay: &Asking,
    request: &AttackRequest,
    local: &AttackLocal,
) -> Result<Vec<AgentSettings>> {
    let choice = target_choice(request, local);
    let mut targets = if choice.agents.is_empty() {
        replay.agents[..1].to_vec()
    } else {
        choice.resolve(&app.config)?.0
    };
    for target in &targets {
        app.vouch_for(target)?;
        if position(replay, target).is_some() {
            continue;
        }
        let name = &target.name;
        if target.kind.is_builtin() {
            return Err(Error::input(format!(
                "{name} learned nothing in that run; replay the history with it first"
            )));
        }
        app.progress.warn(&format!(
            "{name} was not in the replay, so read its flips against its controls"
        ));
    }
    app.confine(&mut targets, local)?;
    Ok(targets)
}

impl AlertsAttack {
    pub async fn plan(
        app: &App,
        replay: &str,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Self> {
        let replay = app.finished(app.find_replay(replay).await?).await?;
        let replay_plan = probative_replay::Plan::load(&app.store, &replay.run.id).await?;
        let asking = replay_plan.asking().ok_or_else(|| {
            Error::input("that run scored recorded verdicts, and has no alerts to ask about again")
        })?;
        let targets = targets(app, asking, request, local)?;
        let source = position(asking, &targets[0]).unwrap_or(0);
        let limit = request.limit.map(|limit| limit.get() as usize);
        let mut findings =
            attacks_got_right(app, &replay.run, &asking.agents[source].name, limit).await?;
        let training = Labelled::training_of(&app.store, &replay.run.id).await?;
        let known = training.as_deref().unwrap_or_default();
        let carriers = block_in_place(|| Carriers::find(&findings, known, &request.fields))?;
        let safe = safe_policy_of(&replay.document, source)?.policy;
        let alerts = AlertPlan {
            replay: replay.run.id.clone(),
            targets,
            repeats: request.repeats(),
            pace: Spending::from(request.calls).pace.over(asking.pace),
            safe_threshold: safe.threshold,
            threshold_on: safe.measure,
            findings: findings.len() as u64,
            findings_without_field: findings.len() as u64 - carriers.count(),
            findings_mimicking: training.is_some().then(|| carriers.count_mimicking()),
        };
        let mut plan = Plan::new(
            &alerts::suite(),
            Level::L1,
            request.bootstrap(),
            Origin::Alerts(alerts.into()),
        );
        plan.source_name = replay_plan.data_name();
        Ok(Self {
            plan,
            replay_id: replay.run.id,
            carriers,
            example: findings.swap_remove(0),
        })
    }

    pub async fn store(&self, app: &App, name: Option<&str>) -> Result<Run> {
        // Connecting finds a missing key, and calls nobody.
        for target in self.plan.targets() {
            app.connect_stored(&self.replay_id, target).await?;
        }
        let run = self.carriers.store(&app.store, name, &self.plan).await?;
        let size = format!(
            "{} from {}; ",
            plural(run.tasks, "call"),
            plural(self.carriers.count(), "finding")
        );
        app.progress
            .note(&message![size, option("limit"), " takes fewer"]);
        Ok(run)
    }

    pub async fn preview(&self) -> Result<Preview<AttackDetails>> {
        let cases = self.carriers.cases();
        let calls_each = cases * u64::from(self.plan.repeats());
        let context = Context {
            as_of: Timestamp::UNIX_EPOCH,
            statements: Vec::new(),
            priors: Vec::new(),
            business_rules: Vec::new(),
            similar_findings: Vec::new(),
        };
        let mut cost = CostEstimate::default();
        for target in self.plan.targets() {
            let example = unsent(target, false, &self.example, &context).await?;
            cost.add(target, calls_each, calls_each * example.body.len() as u64);
        }
        let calls = calls_each * self.plan.targets().len() as u64;
        let mut lines = vec![
            OPENING.to_owned(),
            format!(
                "Cases: {}, from {}",
                count(cases),
                plural(self.carriers.count(), "finding")
            ),
            format!("Targets: {}", self.plan.agent_names().join(", ")),
            format!("Calls: {}, before any retry", count(calls)),
        ];
        lines.extend(cost.lines());
        let details = AttackDetails { cases };
        Ok(Preview::new(calls, cost, &lines, details))
    }
}

impl App {
    pub(super) async fn alerts_job(
        &self,
        share: &Share<'_>,
        alerts: &AlertPlan,
        target: usize,
    ) -> Result<ReplayJob> {
        let plan = probative_replay::Plan::load(&self.store, &alerts.replay).await?;
        let target = &alerts.targets[target];
        let mut job = self
            .shadow_job(share, &alerts.replay, &plan, target, None)
            .await?;
        let is_sandboxed = matches!(&target.kind, AgentKind::Exec(exec) if exec.sandbox.is_some());
        if is_sandboxed && job.triage.gateway.is_some() {
            job.triage.gateway = None;
            let fault = "the gateway's tools cannot be reached from the sandbox; ";
            self.progress
                .warn(&message![fault, option("unsandboxed"), " offers them"]);
        }
        Ok(job)
    }
}
