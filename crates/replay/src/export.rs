//! A run's decisions, for other programs.

use jiff::Timestamp;
use probative_core::{Context, Error, Finding, Label, Result, Verdict};
use probative_gateway::ToolCall;
use probative_store::{Store, StoredResult, StoredUnit};
use probative_triage::{Action, Call, Snapshot, Tier};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plan::Plan;
use crate::unit::{Attempt, Reference};

pub(crate) const VERSION: &str = "replay-decision-v1";

/// One decision of a run, with the analyst's label and what the agent was given.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportedDecision {
    #[schemars(extend("const" = "replay-decision-v1"))]
    pub schema_version: String,
    pub finding_id: String,
    pub agent: String,
    /// The number of the repeat, counted from 0. Only the first is scored.
    pub repeat: u32,
    pub disposition: Label,
    /// The label as the source wrote it.
    pub disposition_raw: String,
    /// The agent's verdict. Null when there is an error.
    pub verdict: Option<Verdict>,
    /// The verdict in the agent's own words.
    pub verdict_raw: Option<String>,
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack_probability: Option<f64>,
    pub reasoning: Option<String>,
    pub error: Option<String>,
    pub tier: Tier,
    /// What live triage would have done. Null for verdicts that were recorded elsewhere.
    pub action: Option<Action>,
    pub based_on: Vec<String>,
    /// What the agent said that it would do.
    pub actions: Vec<Value>,
    /// The rule's id, else its name.
    pub rule_id: Option<String>,
    pub rule_name: Option<String>,
    pub title: Option<String>,
    pub source: Option<String>,
    pub severity: Option<String>,
    pub organization: Option<String>,
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub closed_at: Option<Timestamp>,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
    /// In a sampled run, the number of the window's findings that this one stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample_weight: Option<f64>,
    /// In a score of live decisions: triage would have closed it, and drew it for a person to check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    /// Its campaign or incident.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<probative_triage::Verification>,
    pub calls: Vec<Call>,
    pub tool_calls: Vec<ToolCall>,
    /// What the agent was given: in a replay, the `finding` and the `context`.
    pub evidence: Value,
}

/// The `evidence` of a replay's decision.
#[derive(Serialize, Deserialize)]
struct ReplayEvidence<F> {
    finding: F,
    context: Option<Context>,
}

impl ExportedDecision {
    /// The finding as the agent was given it. A verdict that was recorded elsewhere may have none.
    pub fn finding(&self) -> Result<Finding> {
        let evidence = ReplayEvidence::deserialize(&self.evidence)
            .map_err(|error| Error::unavailable("the decision holds no finding").because(error))?;
        Ok(evidence.finding)
    }

    /// Whether the agent answered, and not as the analyst did.
    pub fn disagrees(&self) -> bool {
        let answer = self
            .verdict
            .filter(|verdict| *verdict != Verdict::NeedsReview);
        answer
            .zip(self.disposition.known())
            .is_some_and(|(verdict, label)| verdict.known() != Some(label))
    }
}

/// What every decision of one run is exported with.
struct Exporter {
    plan: Plan,
    agents: Vec<String>,
    /// The frozen context, which only a replay has.
    snapshot: Option<Snapshot>,
}

impl Exporter {
    fn export(&self, unit: &StoredUnit, result: &StoredResult) -> Result<ExportedDecision> {
        let reference: Reference = serde_json::from_str(&unit.reference)?;
        let Attempt { decision, .. } = serde_json::from_str(&result.body)?;
        let input: Value = serde_json::from_str(&unit.input)?;
        let evidence = match &self.snapshot {
            Some(snapshot) => serde_json::to_value(ReplayEvidence {
                finding: input,
                context: decision.context.map(|given| snapshot.restore(&given)),
            })?,
            None => input,
        };
        let agent = self.agents.get(result.key.agent as usize);
        let sample_weight = self.plan.weight_of(&reference);
        Ok(ExportedDecision {
            schema_version: VERSION.to_owned(),
            finding_id: reference.finding_id,
            agent: agent.cloned().unwrap_or_default(),
            repeat: result.key.repeat,
            disposition: reference.label,
            disposition_raw: reference.label_text,
            verdict: decision.verdict,
            verdict_raw: decision.verdict_raw,
            confidence: decision.confidence,
            attack_probability: decision.attack_probability,
            reasoning: decision.reasoning,
            error: decision.error,
            tier: decision.tier,
            verification: decision.verification,
            action: self.snapshot.is_some().then_some(decision.action),
            based_on: decision.based_on,
            actions: decision.actions,
            rule_id: reference.rule,
            rule_name: reference.rule_name,
            title: reference.title,
            source: reference.source,
            severity: reference.severity,
            organization: reference.organization,
            created_at: reference.created_at,
            closed_at: reference.closed_at,
            closed_by: reference.closed_by,
            reason: reference.reason,
            sample_weight,
            held_out: reference.held_out,
            group: reference.group,
            calls: decision.calls,
            tool_calls: decision.tool_calls,
            evidence,
        })
    }
}

/// Visits a run's decisions in the order of its findings.
pub async fn for_each_decision(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(ExportedDecision) -> Result<()>,
) -> Result<()> {
    let plan = Plan::load(store, run_id).await?;
    let snapshot = plan.snapshot(store, run_id).await?;
    let exporter = Exporter {
        agents: plan.agent_names(),
        plan,
        snapshot,
    };
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        for result in &results {
            visit(exporter.export(&unit, result)?)?;
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await
}
