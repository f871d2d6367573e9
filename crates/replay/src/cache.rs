//! The answers of earlier replays, for a run that would ask the same agent the same again.

use std::collections::HashMap;

use probative_agent::AgentSettings;
use probative_core::text::plural;
use probative_core::{Context, Finding, Result, digest};
use probative_store::{Store, StoredResult, StoredUnit};
use probative_triage::{Decision, read_context};
use serde_json::json;

use crate::draft::{Draft, Unit};
use crate::plan::{Asking, PLAN, Plan};
use crate::unit::Attempt;

/// Only so many of the latest replays with the same agent are read.
const RUNS_READ: usize = 20;

/// All that decides an answer besides the question.
fn path_of(asking: &Asking, agent: &AgentSettings) -> String {
    json!([
        agent,
        asking.fallback,
        asking.gateway,
        asking.tools_from,
        asking.programs
    ])
    .to_string()
}

fn question(input: &str, context: &Context) -> Result<String> {
    Ok(digest(&[input, &serde_json::to_string(context)?]))
}

/// A built-in agent costs nothing, and it and the verifier go by a history that is no part of the question.
fn can_be_reused(asking: &Asking) -> bool {
    asking.verifying.is_none() && asking.every_agent().all(|agent| !agent.kind.is_builtin())
}

/// One agent's decisions, by the digest of their question.
async fn earlier_answers(store: &Store, path: &str) -> Result<HashMap<String, Decision>> {
    let mut answers = HashMap::new();
    let mut runs_read = 0;
    for run in store.runs().await? {
        if run.kind != "replay"
            || runs_read == RUNS_READ
            || store.part(&run.id, PLAN).await?.is_none()
        {
            continue;
        }
        let plan = Plan::load(store, &run.id).await?;
        let Some(asking) = plan.asking().filter(|asking| asking.verifying.is_none()) else {
            continue;
        };
        let Some(position) = asking
            .agents
            .iter()
            .position(|agent| path_of(asking, agent) == path)
        else {
            continue;
        };
        let Some(snapshot) = plan.snapshot(store, &run.id).await? else {
            continue;
        };
        runs_read += 1;
        let keep = |unit: StoredUnit, results: Vec<StoredResult>| {
            for result in results {
                let Attempt { decision, .. } = serde_json::from_str(&result.body)?;
                let is_wanted = result.key.agent as usize == position && result.key.repeat == 0;
                if let Some(given) = decision
                    .context
                    .as_ref()
                    .filter(|_| is_wanted && decision.error.is_none())
                {
                    answers
                        .entry(question(&unit.input, &snapshot.restore(given))?)
                        .or_insert(decision);
                }
            }
            Ok(())
        };
        store.for_each_unit(&run.id, keep).await?;
    }
    Ok(answers)
}

/// The decision as one that cost this run nothing.
fn unpaid(mut decision: Decision) -> Decision {
    for call in &mut decision.calls {
        call.attempts = 0;
        call.usage = None;
        call.cost = None;
    }
    decision
}

impl Draft<'_> {
    /// Takes each answer that an earlier replay got from the same agent, for the same finding and context.
    pub async fn reuse_answers(&mut self, store: &Store) -> Result<()> {
        let asking = self.plan.asking().filter(|asking| can_be_reused(asking));
        let Some((asking, shadow)) = asking.zip(self.shadow.as_ref()) else {
            return Ok(());
        };
        let mut by_agent = Vec::new();
        for agent in &asking.agents {
            by_agent.push(earlier_answers(store, &path_of(asking, agent)).await?);
        }
        let mut units: Vec<Unit> = self.units.by_ref().collect::<Result<_>>()?;
        let mut reused = 0;
        for unit in &mut units {
            let finding: Finding = serde_json::from_str(&unit.input)?;
            let key = question(&unit.input, &read_context(&shadow.snapshot, &finding))?;
            for (agent, answers) in (0..).zip(&mut by_agent) {
                unit.decisions.extend(
                    answers
                        .remove(&key)
                        .map(|decision| (agent, unpaid(decision))),
                );
            }
            reused += unit.decisions.len() as u64;
        }
        self.units = Box::new(units.into_iter().map(Ok));
        if reused > 0 {
            self.plan.source.warnings.push(format!(
                "This run took {} from the cache of earlier runs. It is no fair estimate if the agent has changed \
                 since, or was tuned on these findings.",
                plural(reused, "answer")
            ));
        }
        Ok(())
    }
}
