//! Lets a deployment's agent learn from its replay's whole history and from the feedback since.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use probative_agent::Fitted;
use probative_core::text::plural;
use probative_core::{Error, Result, message, option};
use probative_replay::{Bench, Labelled, Passed, Plan, fit};
use probative_runner::{Budget, Caller};
use probative_triage::Entries;
use probative_triage::guard::{Event, EventKind};
use probative_triage::live::Ledger;
use serde::{Deserialize, Serialize};

use crate::App;

/// The agent that has taken over in a deployment. It is a part of the deployment's replay.
#[derive(Serialize, Deserialize)]
pub(super) struct Refit {
    pub at: Timestamp,
    pub fitted: Fitted,
    pub passed: Passed,
}

fn part_name(deployment: &str) -> String {
    format!("refit-v1:{deployment}")
}

/// The live findings that people labelled, up to the first audit without an answer. Nothing stands for those that were
/// closed beside that one.
async fn live_labels(ledger: &Ledger) -> Result<Vec<Labelled>> {
    let mut records = ledger.checked().await?;
    let unanswered = records
        .iter()
        .find(|record| record.entry.held_out && record.is_attack().is_none());
    if let Some(since) = unanswered.map(|record| record.entry.decided_at) {
        records.retain(|record| record.entry.decided_at < since);
    }
    let mut findings = ledger.findings_of(&records).await?;
    let labelled = records.iter().filter_map(|record| {
        Labelled::of_live(record, findings.remove(&record.entry.decision_id)?)
    });
    Ok(labelled.collect())
}

impl App {
    pub(super) async fn refit_of(
        &self,
        replay: Option<&str>,
        deployment: &str,
    ) -> Result<Option<Refit>> {
        let Some(replay) = replay else {
            return Ok(None);
        };
        let stored = self.store.part(replay, &part_name(deployment)).await?;
        Ok(stored.as_deref().map(serde_json::from_str).transpose()?)
    }

    async fn bench_for(&self, ledger: &Ledger, plan: &Plan) -> Result<Bench> {
        let deployment = &ledger.deployment;
        let asking = plan
            .asking()
            .filter(|asking| asking.agents[0].name == deployment.agent);
        let asking = asking
            .ok_or_else(|| Error::input("only the first agent of a replay can be refitted"))?;
        let entries = Entries::held_at(&self.store, Timestamp::now()).await?;
        let caller = Arc::new(Caller::new(asking.pace, Budget::default()));
        let mut bench = Bench::new(plan, asking, entries, caller);
        if let Some(reason) = bench.why_no_refit() {
            return Err(Error::input(format!(
                "{reason}; replay a newer history, and deploy that run"
            )));
        }
        bench.keep_threshold(
            deployment
                .threshold
                .filter(|_| !deployment.is_threshold_safe),
        );
        Ok(bench)
    }

    /// Returns what the new agent was measured to do, if it took over, or else why it did not.
    pub async fn refit(
        &self,
        deployment: Option<&str>,
        by: &str,
    ) -> Result<Result<Passed, String>> {
        let mut ledger = Ledger::open(&self.store, deployment).await?;
        let replay = ledger.deployment.replay.clone();
        let Some(replay) = replay.filter(|_| ledger.deployment.threshold.is_some()) else {
            return Err(Error::input(message![
                "a refit is checked against the promise, so it needs a deployment with ",
                option("from_replay"),
                " and ",
                option("threshold")
            ]));
        };
        if self.store.runs().await?.iter().all(|run| run.id != replay) {
            return Err(Error::input(format!(
                "this deployment's replay, {replay}, was deleted or pruned; replay a recent history, and deploy that run"
            )));
        }
        let plan = Plan::load(&self.store, &replay).await?;
        let bench = self.bench_for(&ledger, &plan).await?;
        if let Some(reason) = ledger.standing().await?.evidence.totals.why_unweighted() {
            return Ok(Err(reason.to_owned()));
        }
        let live = live_labels(&ledger).await?;
        let mut known = Labelled::of_run(&self.store, &replay, &plan).await?;
        let live_ids: HashSet<&str> = live.iter().map(Labelled::finding_id).collect();
        known.retain(|labelled| !live_ids.contains(labelled.finding_id()));
        self.progress.note(&format!(
            "learning from {} of the replay, and {} from before the first unanswered audit",
            plural(known.len() as u64, "label"),
            plural(live.len() as u64, "live label")
        ));
        known.extend(live);

        self.progress.begin("refitting", 0, None);
        let mut passed = match bench.check_refit(&known).await? {
            Ok(passed) => passed,
            Err(reason) => return Ok(Err(reason)),
        };
        // Our own closures are told from the history's by when the replay's history ended.
        passed.baseline.history_ends = plan.split.map(|split| split.last_closed_at);
        let refit = Refit {
            at: Timestamp::now(),
            fitted: fit(bench.agent(), &known)?.unwrap_or_else(Fitted::untaught),
            passed,
        };
        let name = part_name(&ledger.deployment.id);
        self.store
            .put_part(&replay, &name, &serde_json::to_string(&refit)?)
            .await?;
        ledger.deployment.threshold = refit.passed.policy.threshold;
        ledger.deployment.baseline = Some(refit.passed.baseline.clone());
        let ledger = Ledger::put(&self.store, ledger.deployment).await?;
        let event = Event {
            kind: EventKind::Refitted,
            at: refit.at,
            by: Some(by.to_owned()),
            cause: None,
        };
        ledger.add_event(&event).await?;
        self.progress.end();
        Ok(Ok(refit.passed))
    }
}
