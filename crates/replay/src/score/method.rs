//! How the figures were made, and what could not be seen.

use std::collections::{BTreeMap, HashSet};

use probative_agent::{AgentSettings, Egress};
use probative_core::Disposition;
use probative_history::SourceNotes;
use probative_triage::{FrozenCounts, Tier, WriteKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::sheet::Sheet;
use crate::plan::{Origin, Plan, Recording};
use crate::sample::Sample;
use crate::split::Split;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Method {
    pub probative_version: &'static str,
    pub source: SourceNotes,
    /// The split by time. Null when every row was graded.
    pub split: Option<Split>,
    pub sample: Option<Sample>,
    pub bootstrap_seed: u64,
    pub bootstrap_resamples: u32,
    /// The number of groups of one organization, rule and day.
    pub groups: u64,
    /// The constant baseline's answer.
    pub constant_answer: Option<Disposition>,
    pub fallback: Option<FallbackMethod>,
    /// The run whose mistakes were the only findings asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_wrong: Option<String>,
    /// The models that replies named and that are not the one that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_models: Vec<String>,
    /// The context as it was frozen at the cut. Null for verdicts that were recorded elsewhere.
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

const LABELS_ARE_OPINIONS: &str = "The labels are the analysts' decisions, not ground truth. An \
    attack that they closed as harmless counts as harmless.";
const LACKS_LIVE_DATA: &str = "A replayed finding has only what its source kept. It lacks the \
    enrichment, related alerts and asset state that a live one may have, and its title or \
    severity may have been edited during triage. Escalation did not run.";
const OUTSIDE_AGENT: &str = "This agent is an outside program. Its own memory and writes are \
    beyond our sight: it may have known later events or remembered earlier findings, and we \
    cannot tell whether it honoured shadow mode.";
const MODEL_KNOWS_LATER: &str = "A model may have been trained on events after the cut.";
const TOOLS_SEE_TODAY: &str = "Tools were read as they are today. The gateway clamped the named \
    time arguments and removed analysts' fields from JSON results; it cannot remove an answer \
    that is written in prose.";
const RECORDED_ELSEWHERE: &str = "These verdicts were recorded elsewhere. What the agent was \
    shown, whether it saw the analysts' answer, and what it wrote are beyond our sight.";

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
        let mut used = Vec::new();
        let mut other_models = Vec::new();
        for (tier, settings) in tiers {
            if let Some(settings) = settings
                && sheet.spending.was_asked(tier)
            {
                used.push(settings);
                let named = sheet.spending.models(tier);
                other_models.extend(
                    named
                        .filter(|model| settings.is_other_model(model))
                        .cloned(),
                );
            }
        }
        let mut shadow_writes = BTreeMap::new();
        let mut egress = Egress::Unverified;
        if asking.is_some() {
            for kind in WriteKind::ALL {
                shadow_writes.insert(kind, sheet.writes.get(&kind).copied().unwrap_or(0));
            }
            egress = used
                .iter()
                .map(|agent| agent.kind.egress())
                .fold(Egress::None, Egress::max);
        }
        let groups: HashSet<u32> = sheet.rows.iter().map(|row| row.group).collect();
        Self {
            probative_version: env!("CARGO_PKG_VERSION"),
            source: plan.source.clone(),
            split: plan.split.clone(),
            sample: plan.sample.clone(),
            bootstrap_seed: plan.scoring.bootstrap.seed,
            bootstrap_resamples: plan.scoring.bootstrap.resamples,
            groups: groups.len() as u64,
            constant_answer,
            fallback: fallback.map(|fallback| FallbackMethod {
                agent: fallback.agent.name.clone(),
                below: fallback.below,
            }),
            only_wrong: asking.and_then(|asking| asking.only_wrong.clone()),
            other_models,
            frozen_context: asking.map(|asking| asking.frozen.clone()),
            shadow_writes,
            tool_calls: sheet.spending.tool_calls,
            unrecorded_tool_calls: sheet.spending.unrecorded_tool_calls,
            egress,
            recorded: match &plan.origin {
                Origin::Recorded(recording) => Some(recording.clone()),
                Origin::Asked(_) => None,
            },
            limits: limits(plan, &used, sheet),
        }
    }
}

/// What the report could not see. `used` are the agents that were asked at least once.
fn limits(plan: &Plan, used: &[&AgentSettings], sheet: &Sheet) -> Vec<&'static str> {
    let is_replay = plan.asking().is_some();
    let is_model = |agent: &&AgentSettings| !agent.kind.is_outside() && !agent.kind.is_builtin();
    let mut limits = vec![LABELS_ARE_OPINIONS];
    if is_replay {
        limits.push(LACKS_LIVE_DATA);
    }
    if used.iter().any(|agent| agent.kind.is_outside()) {
        limits.push(OUTSIDE_AGENT);
    }
    if used.iter().any(is_model) {
        limits.push(MODEL_KNOWS_LATER);
    }
    if sheet.spending.tool_calls > 0 {
        limits.push(TOOLS_SEE_TODAY);
    }
    if !is_replay {
        limits.push(RECORDED_ELSEWHERE);
    }
    limits
}
