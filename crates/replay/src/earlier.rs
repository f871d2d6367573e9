//! What a replay takes from an earlier one: its mistakes, or how far its agent's confidence could be trusted.

use std::collections::HashSet;

use jiff::Timestamp;
use probative_agent::{AgentSettings, Calibration, Stated};
use probative_core::text::plural;
use probative_core::{Error, Result, Verdict, message, option};
use probative_store::Store;
use probative_triage::Tier;
use serde_json::json;

use crate::export::{ExportedDecision, for_each_decision};
use crate::plan::Plan;

const FEWEST_FOR_CALIBRATION: usize = 30;

/// The ids of the labelled findings that a run's first agent did not get right.
pub async fn mistakes_of(store: &Store, run_id: &str) -> Result<HashSet<String>> {
    let first_agent = Plan::load(store, run_id)
        .await?
        .agent_names()
        .swap_remove(0);
    let mut ids = HashSet::new();
    let keep = |decision: ExportedDecision| {
        let label = decision.disposition.known();
        let is_wrong = label.is_some() && decision.verdict.and_then(Verdict::known) != label;
        if is_wrong && decision.agent == first_agent && decision.repeat == 0 {
            ids.insert(decision.finding_id);
        }
        Ok(())
    };
    for_each_decision(store, run_id, keep).await?;
    Ok(ids)
}

/// Calibrates an agent on what it answered in a run, of the findings that were closed by the `cut`.
pub async fn calibration_from(
    store: &Store,
    run_id: &str,
    agent: &AgentSettings,
    cut: Timestamp,
) -> Result<Calibration> {
    let refusal = |fault: String| Error::input(message![option("calibrate_on"), fault]);
    let plan = Plan::load(store, run_id).await?;
    let asking = plan.asking().filter(|asking| asking.only_wrong.is_none());
    let asked = asking.map_or(&[][..], |asking| &asking.agents);
    if agent.kind.is_builtin() || !asked.iter().any(|other| json!(other) == json!(agent)) {
        return Err(refusal(format!(
            " needs a whole or sampled replay of {} with the same settings, and no built-in agent",
            agent.name
        )));
    }
    let mut answers = Vec::new();
    let keep = |decision: ExportedDecision| {
        let is_own =
            decision.agent == agent.name && decision.repeat == 0 && decision.tier == Tier::Agent;
        let is_before_cut = decision.closed_at.is_some_and(|closed_at| closed_at <= cut);
        let is_answer = decision
            .verdict
            .is_some_and(|verdict| verdict != Verdict::NeedsReview);
        if let Some(confidence) = decision.confidence
            && decision.disposition.known().is_some()
            && is_own
            && is_before_cut
            && is_answer
        {
            answers.push(Stated {
                confidence,
                is_right: !decision.disagrees(),
                weight: decision.sample_weight.unwrap_or(1.0),
            });
        }
        Ok(())
    };
    for_each_decision(store, run_id, keep).await?;
    if answers.len() < FEWEST_FOR_CALIBRATION {
        let fault = format!(
            " needs {FEWEST_FOR_CALIBRATION} answers with a confidence from the training window, and the run has {}; replay with ",
            plural(answers.len() as u64, "answer")
        );
        return Err(refusal(fault).and(message![option("until"), format!(" {cut}")]));
    }
    Ok(Calibration::fit(&answers))
}
