//! Harmless verdicts that wait for a person. Only what a person says here becomes an analyst's prior.

use std::collections::HashSet;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Disposition, Error, Finding, Result, Signature, Verdict};
use probative_store::{ApprovalRow, ApprovalWrites, Counted, LiveWrites, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outbox::WriteBack;
use super::stored::{DecisionRecord, signature_key};
use crate::decision::{Action, Decision, Tier};
use crate::guard::LiveLabel;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    Accepted,
    Rejected,
    /// Its finding was decided again while it waited.
    Superseded,
}

impl ApprovalStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Superseded => "superseded",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What the person found it to be. Null when they rejected the verdict without saying.
    pub disposition: Option<Disposition>,
    pub note: Option<String>,
    /// The person or the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Approval {
    #[schemars(extend("const" = "approval-v1"))]
    schema_version: &'static str,
    pub id: String,
    pub status: ApprovalStatus,
    pub resolution: Option<Resolution>,
    pub decision: Decision,
    pub finding: Finding,
}

pub(super) fn approval_from(row: ApprovalRow) -> Result<Approval> {
    let record: DecisionRecord<Decision, Finding> = serde_json::from_str(&row.decision)?;
    let resolution = match &row.resolution {
        Some(json) => Some(serde_json::from_str(json)?),
        None => None,
    };
    Ok(Approval {
        schema_version: "approval-v1",
        id: record.decision.decision_id.clone(),
        status: serde_json::from_value(row.status.into())?,
        resolution,
        decision: record.decision,
        finding: record.finding,
    })
}

/// A page of the approvals that have this status, oldest first.
pub async fn list_approvals(
    store: &Store,
    status: ApprovalStatus,
    offset: u32,
    limit: u32,
) -> Result<Vec<Approval>> {
    let rows = store.approvals(status.name(), offset, limit).await?;
    rows.into_iter().map(approval_from).collect()
}

/// The same, of the findings that were drawn for an audit.
pub async fn list_audits(
    store: &Store,
    status: ApprovalStatus,
    offset: u32,
    limit: u32,
) -> Result<Vec<Approval>> {
    let rows = store.audit_approvals(status.name(), offset, limit).await?;
    rows.into_iter().map(approval_from).collect()
}

/// Those of the findings that a person rejected without calling them harmless. No later verdict closes them.
pub(super) async fn escalated_among(
    store: &Store,
    finding_ids: &[String],
) -> Result<HashSet<String>> {
    let mut escalated = HashSet::new();
    for (finding_id, json) in store.rejections(finding_ids).await? {
        let resolution: Resolution = serde_json::from_str(&json)?;
        if resolution.disposition.is_none_or(Disposition::is_attack) {
            escalated.insert(finding_id);
        }
    }
    Ok(escalated)
}

impl Resolution {
    fn verdict(&self) -> Option<Verdict> {
        self.disposition.map(Verdict::Known)
    }

    /// The finding's id and the body of its label, as the ledger keeps them.
    pub(super) fn label_row(&self, finding_id: &str) -> Result<(String, String)> {
        let label = LiveLabel {
            disposition: self.disposition,
            by: self.by.clone(),
            at: self.at,
        };
        Ok((finding_id.to_owned(), serde_json::to_string(&label)?))
    }

    fn action(&self) -> Action {
        if self.verdict().is_some_and(Verdict::is_harmless) {
            Action::Close
        } else {
            Action::Escalate
        }
    }
}

impl Approval {
    /// The id of the decision whose cached verdict this one is: its own, unless it was itself served from the cache.
    fn origin_id(&self) -> &str {
        match self.decision.based_on.first() {
            Some(origin) if self.decision.tier == Tier::Cache => origin,
            _ => &self.decision.decision_id,
        }
    }

    /// The writes that go with resolving it.
    fn writes_for(
        &self,
        status: ApprovalStatus,
        resolution: &Resolution,
        has_webhook: bool,
    ) -> Result<ApprovalWrites> {
        let mut writes = LiveWrites::default();
        if let Some(signature) = Signature::of(&self.finding)
            && let Some(disposition) = resolution.disposition
        {
            let counted = Counted {
                signature: signature_key(&signature)?,
                disposition: disposition.to_string(),
            };
            let finding_id = self.finding.finding_id.clone();
            writes.priors.insert((finding_id, "analyst"), counted);
        }
        if has_webhook {
            let write_back = WriteBack {
                idempotency_key: format!("{}-{}", self.id, status.name()),
                action: resolution.action(),
                verdict: resolution.verdict(),
                decided_by: "analyst",
                confidence: None,
                reasoning: resolution.note.as_deref(),
                ..WriteBack::of(&self.decision)
            };
            writes.outbox.push(write_back.into_row()?);
        }
        // A verdict that a person has rejected must not go on being served to its duplicates.
        if status == ApprovalStatus::Rejected {
            writes.uncached = Some(self.origin_id().to_owned());
        }
        Ok(ApprovalWrites {
            status: status.name(),
            resolution: serde_json::to_string(resolution)?,
            writes,
        })
    }

    /// The writes that go with a label, which accepts the verdict if it is the same and rejects it otherwise.
    pub(super) fn answered(
        &self,
        resolution: &Resolution,
        has_webhook: bool,
    ) -> Result<ApprovalWrites> {
        let status = if resolution.verdict() == self.decision.verdict {
            ApprovalStatus::Accepted
        } else {
            ApprovalStatus::Rejected
        };
        self.writes_for(status, resolution, has_webhook)
    }
}

/// Resolves an approval with a label that was given elsewhere, so nothing is written back. Returns whether it was pending.
pub(super) async fn settle_approval(
    store: &Store,
    id: &str,
    resolution: Resolution,
) -> Result<bool> {
    let Some(row) = store.approval(id).await? else {
        return Ok(false);
    };
    let approval = approval_from(row)?;
    let writes = approval.answered(&resolution, false)?;
    store
        .resolve_approval(id, &approval.finding.finding_id, &writes)
        .await
}

/// Accepts the agent's verdict, or rejects it. `resolution.disposition` is read only for a rejection.
pub async fn resolve_approval(
    store: &Store,
    id: &str,
    status: ApprovalStatus,
    mut resolution: Resolution,
    has_webhook: bool,
) -> Result<Action> {
    let Some(row) = store.approval(id).await? else {
        return Err(Error::input(format!(
            "there is no approval {}; `probative approvals list` shows them",
            quoted(id)
        )));
    };
    let approval = approval_from(row)?;
    if status == ApprovalStatus::Accepted {
        resolution.disposition = approval.decision.verdict.and_then(Verdict::known);
    }
    let finding_id = &approval.finding.finding_id;
    let mut resolving = approval.writes_for(status, &resolution, has_webhook)?;
    let labels = &mut resolving.writes.ledger.labels;
    labels.push(resolution.label_row(finding_id)?);
    let was_pending = store.resolve_approval(id, finding_id, &resolving).await?;
    if was_pending {
        Ok(resolution.action())
    } else if approval.status == ApprovalStatus::Pending {
        Err(Error::input(format!("someone else has just resolved {id}")))
    } else {
        Err(Error::input(format!(
            "the approval {id} was {} already",
            approval.status.name()
        )))
    }
}
