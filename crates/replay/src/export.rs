//! A run's decisions, for other programs and for people to review.

use std::io::Write;

use jiff::Timestamp;
use probative_core::text::{printable, spreadsheet_cell};
use probative_core::{Context, Disposition, Error, Label, Result, Verdict};
use probative_gateway::ToolCall;
use probative_store::Store;
use probative_triage::{Action, Call, Tier};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Plan;
use crate::unit::{Attempt, Reference};

pub(crate) const VERSION: &str = "replay-decision-v1";

/// One decision of a run, with the analyst's label and what the agent was given.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportedDecision {
    #[schemars(extend("const" = "replay-decision-v1"))]
    pub schema_version: String,
    pub finding_id: String,
    pub agent: String,
    /// Counted from 0. Only the first is scored.
    pub repeat: u32,
    pub disposition: Label,
    /// The label as the source wrote it.
    pub disposition_raw: String,
    /// Null when there is an error.
    pub verdict: Option<Verdict>,
    /// The verdict in the agent's own words.
    pub verdict_raw: Option<String>,
    pub confidence: Option<f64>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<probative_triage::Verification>,
    pub calls: Vec<Call>,
    pub tool_calls: Vec<ToolCall>,
    /// What the agent was given: in a replay, the `finding` and the `context`.
    pub evidence: Value,
}

impl ExportedDecision {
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

/// Visits a run's decisions in the order of its findings.
pub async fn for_each_decision(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(ExportedDecision) -> Result<()>,
) -> Result<()> {
    let plan = Plan::load(store, run_id).await?;
    let (snapshot, agents) = (plan.snapshot(store, run_id).await?, plan.agent_names());
    let visit_unit = |unit: probative_store::StoredUnit,
                      results: Vec<probative_store::StoredResult>| {
        for result in results {
            let reference: Reference = serde_json::from_str(&unit.reference)?;
            let Attempt { decision, .. } = serde_json::from_str(&result.body)?;
            let input: Value = serde_json::from_str(&unit.input)?;
            let context: Option<Context> = snapshot
                .as_ref()
                .zip(decision.context)
                .map(|(snapshot, given)| snapshot.restore(&given));
            let sample_weight = plan.weight_of(&reference);
            visit(ExportedDecision {
                schema_version: VERSION.to_owned(),
                finding_id: reference.finding_id,
                agent: agents
                    .get(result.key.agent as usize)
                    .cloned()
                    .unwrap_or_default(),
                repeat: result.key.repeat,
                disposition: reference.label,
                disposition_raw: reference.label_text,
                verdict: decision.verdict,
                verdict_raw: decision.verdict_raw,
                confidence: decision.confidence,
                reasoning: decision.reasoning,
                error: decision.error,
                tier: decision.tier,
                verification: decision.verification,
                action: snapshot.as_ref().map(|_| decision.action),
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
                calls: decision.calls,
                tool_calls: decision.tool_calls,
                evidence: if snapshot.is_some() {
                    json!({"finding": input, "context": context})
                } else {
                    input
                },
            })?;
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await
}

/// A CSV file in which a person corrects `disposition`. It has no close time, so it is never taken for a history.
pub struct ReviewSheet<W: Write>(csv::Writer<W>);

fn unwritten(error: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("could not write the sheet: {error}"))
}

impl<W: Write> ReviewSheet<W> {
    pub fn new(output: W) -> Result<Self> {
        let mut sheet = csv::Writer::from_writer(output);
        let header = [
            "finding_id",
            "disposition",
            "original_disposition",
            "agent_verdict",
            "confidence",
            "rule",
            "title",
            "analyst_reason",
            "agent_reasoning",
        ];
        sheet.write_record(header).map_err(unwritten)?;
        Ok(Self(sheet))
    }

    pub fn add(&mut self, decision: &ExportedDecision) -> Result<()> {
        let confidence = decision.confidence.map(|confidence| confidence.to_string());
        let cells = [
            Some(decision.finding_id.as_str()),
            Some(decision.disposition.name()),
            Some(decision.disposition_raw.as_str()),
            decision
                .verdict
                .and_then(Verdict::known)
                .map(Disposition::name)
                .or(decision.verdict_raw.as_deref()),
            confidence.as_deref(),
            decision
                .rule_name
                .as_deref()
                .or(decision.rule_id.as_deref()),
            decision.title.as_deref(),
            decision.reason.as_deref(),
            decision.reasoning.as_deref(),
        ];
        self.0
            .write_record(cells.map(|cell| {
                spreadsheet_cell(&printable(
                    &cell.unwrap_or_default().replace(['\t', '\r'], " "),
                ))
            }))
            .map_err(unwritten)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.flush().map_err(unwritten)
    }
}
