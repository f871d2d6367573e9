//! Reads the queues, and keeps back the agent's verdict where it must.

use jiff::Timestamp;
use probative_core::{Disposition, Finding, PastFinding, Result, Signature, Verdict};
use probative_store::{ReviewRow, Store};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::entering::Summary;
use super::labels::label_held_for;
use crate::decision::Decision;
use crate::guard::LiveLabel;
use crate::live::stored::{DecisionRecord, signature_key};

/// A finding is compared with so many of its signature's latest reviews.
const REVIEWS_COMPARED: u32 = 50;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ReviewQueue")]
pub enum Queue {
    #[default]
    Audit,
    Approvals,
}

impl Queue {
    pub fn name(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::Approvals => "approvals",
        }
    }

    pub(super) fn of(row: &ReviewRow) -> Self {
        if row.queue == Self::Approvals.name() {
            Self::Approvals
        } else {
            Self::Audit
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewEntry {
    id: String,
    /// The rule's name, else the alert's title, else the rule's id.
    rule: Option<String>,
    /// When it was raised, or else decided.
    #[schemars(with = "String")]
    time: Timestamp,
    host: Option<String>,
    severity: Option<String>,
    /// Who has its lock, if another reviewer does.
    taken_by: Option<String>,
    /// In the audit queue it is null until a label has been settled, as is the confidence.
    verdict: Option<Disposition>,
    confidence: Option<f64>,
}

/// A label that can still be undone reveals nothing, or undoing would be a way to look.
fn shows_verdict(row: &ReviewRow) -> bool {
    Queue::of(row) == Queue::Approvals || row.state == "settled"
}

impl ReviewEntry {
    fn of(row: &ReviewRow, reviewer: Option<&str>) -> Result<Self> {
        let summary: Summary = serde_json::from_str(&row.body)?;
        let taken_by = row.taken_by(reviewer, Timestamp::now());
        Ok(Self {
            id: row.id.clone(),
            rule: summary.rule,
            time: summary.time,
            host: summary.host,
            severity: summary.severity,
            taken_by: taken_by.map(str::to_owned),
            verdict: summary.verdict.filter(|_| shows_verdict(row)),
            confidence: summary.confidence.filter(|_| shows_verdict(row)),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct AgentAnswer {
    verdict: Option<Verdict>,
    confidence: Option<f64>,
    reasoning: Option<String>,
}

/// One review, with as much as its reviewer may know.
pub struct OpenReview {
    pub entry: ReviewEntry,
    pub queue: Queue,
    pub finding: Finding,
    pub deployment: Option<String>,
    pub agent: Option<AgentAnswer>,
    pub label: Option<Disposition>,
}

/// A page of a queue, oldest first. `search` is in lower case.
pub async fn list_reviews(
    store: &Store,
    queue: Queue,
    search: &str,
    (offset, limit): (u32, u32),
    reviewer: Option<&str>,
) -> Result<Vec<ReviewEntry>> {
    let rows = store
        .waiting_reviews(queue.name(), search, offset, limit)
        .await?;
    rows.iter()
        .map(|row| ReviewEntry::of(row, reviewer))
        .collect()
}

async fn label_of(store: &Store, row: &ReviewRow) -> Result<Option<Disposition>> {
    if row.state != "settled" {
        return Ok(label_held_for(row)?.and_then(|held| held.disposition));
    }
    let Some(body) = store.live_label(&row.finding_id).await? else {
        return Ok(None);
    };
    Ok(serde_json::from_str::<LiveLabel>(&body)?.disposition)
}

pub async fn open_review(
    store: &Store,
    id: &str,
    reviewer: Option<&str>,
) -> Result<Option<OpenReview>> {
    let Some(row) = store.reviews(&[id.to_owned()]).await?.pop() else {
        return Ok(None);
    };
    let decision_ids = std::slice::from_ref(&row.decision_id);
    let decisions = store.live_decisions(decision_ids).await?;
    let Some(body) = decisions.get(&row.decision_id) else {
        return Ok(None);
    };
    let DecisionRecord::<Decision, Finding> { decision, finding } = serde_json::from_str(body)?;
    let agent = AgentAnswer {
        verdict: decision.verdict,
        confidence: decision.confidence,
        reasoning: decision.reasoning,
    };
    Ok(Some(OpenReview {
        entry: ReviewEntry::of(&row, reviewer)?,
        queue: Queue::of(&row),
        finding,
        deployment: decision.deployment,
        agent: shows_verdict(&row).then_some(agent),
        label: label_of(store, &row).await?,
    }))
}

/// The latest findings of this one's signature that were in a queue and that a person labelled, oldest first.
pub async fn labelled_like(store: &Store, finding: &Finding) -> Result<Vec<PastFinding>> {
    let Some(signature) = Signature::of(finding) else {
        return Ok(Vec::new());
    };
    let rows = store
        .settled_reviews(&signature_key(&signature)?, REVIEWS_COMPARED)
        .await?;
    let mut past = Vec::new();
    for (decision, label) in rows.iter().rev() {
        let record: DecisionRecord<IgnoredAny, Finding> = serde_json::from_str(decision)?;
        if let Some(disposition) = serde_json::from_str::<LiveLabel>(label)?.disposition {
            past.push(PastFinding {
                finding: record.finding,
                disposition,
            });
        }
    }
    Ok(past)
}
