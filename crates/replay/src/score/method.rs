//! How the figures were made, and what could not be seen.

use std::collections::{BTreeMap, HashSet};

use probative_agent::{AgentSettings, Egress};
use probative_core::Disposition;
use probative_history::SourceNotes;
use probative_triage::{FrozenCounts, Tier, WriteKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::Sheet;
use crate::plan::{Origin, Plan, Recording};
use crate::sample::Sample;
use crate::split::Split;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Method {
    pub probative_version: &'static str,
    pub source: SourceNotes,
    /// Null when every row was graded.
    pub split: Option<Split>,
    pub sample: Option<Sample>,
    pub bootstrap_seed: u64,
    pub bootstrap_resamples: u32,
    /// The number of groups of one organization, rule and day.
    pub groups: u64,
    /// The constant baseline's answer.
    pub constant_answer: Option<Disposition>,
    pub fallback: Option<FallbackMethod>,
    /// The models that replies named and that are not the one that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_models: Vec<String>,
    /// Null for verdicts that were recorded elsewhere.
    pub frozen_context: Option<FrozenCounts>,
    /// The writes that the path asked for. None was made.
    pub shadow_writes: BTreeMap<WriteKind, u64>,
    /// Calls through the gateway.
    pub tool_calls: u64,
    /// Reads that a recording had no result for.
    pub unrecorded_tool_calls: u64,
    /// Where alert text went.
    pub egress: Egress,
    pub recorded: Option<Recording>,
    /// What this report could not see.
    pub limits: Vec<&'static str>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FallbackMethod {
    pub agent: String,
    pub below: f64,
}

const LABELS_ARE_OPINIONS: &str = "The labels are the analysts' decisions, not ground truth. An attack that they closed as harmless counts as harmless.";
const LACKS_LIVE_DATA: &str = "A replayed finding has only what its source kept. It lacks the enrichment, related alerts and asset state that a live one may have, and its title or severity may have been edited during triage. Escalation did not run.";
const OUTSIDE_AGENT: &str = "This agent is an outside program. Its own memory and writes are beyond our sight: it may have known later events or remembered earlier findings, and we cannot tell whether it honoured shadow mode.";
const MODEL_KNOWS_LATER: &str = "A model may have been trained on events after the cut.";
const TOOLS_SEE_TODAY: &str = "Tools were read as they are today. The gateway clamped the named time arguments and removed analysts' fields from JSON results; it cannot remove an answer that is written in prose.";
const RECORDED_ELSEWHERE: &str = "These verdicts were recorded elsewhere. What the agent was shown, whether it saw the analysts' answer, and what it wrote are beyond our sight.";

impl Method {
    pub(crate) fn new(
        plan: &Plan,
        agent: usize,
        sheet: &Sheet,
        constant_answer: Option<Disposition>,
    ) -> Self {
        let asking = plan.asking();
        let fallback = asking.and_then(|asking| asking.fallback.as_ref());
        let tiers = [
            (
                Tier::Agent,
                asking.and_then(|asking| asking.agents.get(agent)),
            ),
            (Tier::Fallback, fallback.map(|fallback| &fallback.agent)),
        ];
        let used: Vec<&AgentSettings> = tiers
            .into_iter()
            .filter_map(|(tier, agent)| agent.filter(|_| sheet.spending.was_asked(tier)))
            .collect();
        let mut other_models = Vec::new();
        for (tier, agent) in tiers {
            let is_other = |named: &&String| agent.is_some_and(|agent| agent.is_other_model(named));
            other_models.extend(sheet.spending.models(tier).filter(is_other).cloned());
        }
        let limits = [
            (true, LABELS_ARE_OPINIONS),
            (asking.is_some(), LACKS_LIVE_DATA),
            (
                used.iter().any(|agent| agent.kind.is_outside()),
                OUTSIDE_AGENT,
            ),
            (
                used.iter()
                    .any(|agent| !agent.kind.is_outside() && !agent.kind.is_builtin()),
                MODEL_KNOWS_LATER,
            ),
            (sheet.spending.tool_calls > 0, TOOLS_SEE_TODAY),
            (asking.is_none(), RECORDED_ELSEWHERE),
        ];
        let kinds = WriteKind::ALL.into_iter().filter(|_| asking.is_some());
        Self {
            probative_version: env!("CARGO_PKG_VERSION"),
            source: plan.source.clone(),
            split: plan.split.clone(),
            sample: plan.sample.clone(),
            bootstrap_seed: plan.scoring.bootstrap.seed,
            bootstrap_resamples: plan.scoring.bootstrap.resamples,
            groups: sheet
                .rows
                .iter()
                .map(|row| row.group)
                .collect::<HashSet<_>>()
                .len() as u64,
            constant_answer,
            fallback: fallback.map(|fallback| FallbackMethod {
                agent: fallback.agent.name.clone(),
                below: fallback.below,
            }),
            other_models,
            frozen_context: asking.map(|asking| asking.frozen.clone()),
            shadow_writes: kinds
                .map(|kind| (kind, sheet.writes.get(&kind).copied().unwrap_or(0)))
                .collect(),
            tool_calls: sheet.spending.tool_calls,
            unrecorded_tool_calls: sheet.spending.unrecorded_tool_calls,
            egress: asking.map_or(Egress::Unverified, |_| {
                used.iter()
                    .map(|agent| agent.kind.egress())
                    .max()
                    .unwrap_or(Egress::None)
            }),
            recorded: match &plan.origin {
                Origin::Recorded(recording) => Some(recording.clone()),
                Origin::Asked(_) => None,
            },
            limits: limits
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, limit)| limit)
                .collect(),
        }
    }
}
