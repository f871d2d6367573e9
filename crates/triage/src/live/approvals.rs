//! Harmless verdicts that wait for a person. Only what a person says here becomes an analyst's prior.

use std::collections::HashSet;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Disposition, Error, Finding, Result, Signature, Verdict};
use probative_store::{ApprovalRow, LiveWrites, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ticket::signature_key;
use super::{Record, WriteBack};
use crate::{Action, Decision};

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

fn approval_from(row: ApprovalRow) -> Result<Approval> {
    let Record::<Decision, Finding> { decision, finding } = serde_json::from_str(&row.decision)?;
    Ok(Approval {
        schema_version: "approval-v1",
        id: decision.decision_id.clone(),
        status: serde_json::from_value(row.status.into())?,
        resolution: row
            .resolution
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?,
        decision,
        finding,
    })
}

pub async fn list_approvals(
    store: &Store,
    status: ApprovalStatus,
    offset: u32,
    limit: u32,
) -> Result<Vec<Approval>> {
    store
        .approvals(status.name(), offset, limit)
        .await?
        .into_iter()
        .map(approval_from)
        .collect()
}

/// Those of the findings that a person rejected without calling them harmless. No later verdict closes them.
pub(super) async fn escalated_among(
    store: &Store,
    finding_ids: &[String],
) -> Result<HashSet<String>> {
    let mut escalated = HashSet::new();
    for (finding_id, resolution) in store.rejections(finding_ids).await? {
        if serde_json::from_str::<Resolution>(&resolution)?
            .disposition
            .is_none_or(Disposition::is_attack)
        {
            escalated.insert(finding_id);
        }
    }
    Ok(escalated)
}

/// Accepts the agent's verdict, or rejects it. `resolution.disposition` is read only for a rejection.
pub async fn resolve_approval(
    store: &Store,
    id: &str,
    status: ApprovalStatus,
    mut resolution: Resolution,
    has_webhook: bool,
) -> Result<Action> {
    let missing = || {
        Error::input(format!(
            "there is no approval {}; `probative approvals list` shows them",
            quoted(id)
        ))
    };
    let Approval {
        decision,
        finding,
        status: before,
        ..
    } = approval_from(store.approval(id).await?.ok_or_else(missing)?)?;
    if status == ApprovalStatus::Accepted {
        resolution.disposition = decision.verdict.and_then(Verdict::known);
    }
    let verdict = resolution.disposition.map(Verdict::Known);
    let action = if verdict.is_some_and(Verdict::is_harmless) {
        Action::Close
    } else {
        Action::Escalate
    };

    let mut writes = LiveWrites::default();
    if let Some((signature, disposition)) = Signature::of(&finding).zip(resolution.disposition) {
        writes.priors.insert(
            (
                signature_key(&signature)?,
                "analyst".to_owned(),
                disposition.to_string(),
            ),
            1,
        );
    }
    if has_webhook {
        let write_back = WriteBack {
            idempotency_key: format!("{id}-{}", status.name()),
            action,
            verdict,
            decided_by: "analyst",
            confidence: None,
            reasoning: resolution.note.as_deref(),
            ..WriteBack::of(&decision)
        };
        writes.outbox.push(write_back.into_row()?);
    }
    // A verdict that a person has rejected must not go on being served to its duplicates.
    if status == ApprovalStatus::Rejected {
        let origin = decision
            .based_on
            .first()
            .filter(|_| decision.tier == crate::Tier::Cache);
        writes.uncached = Some(origin.unwrap_or(&decision.decision_id).clone());
    }
    match store
        .resolve_approval(
            id,
            status.name(),
            &serde_json::to_string(&resolution)?,
            &writes,
        )
        .await?
    {
        true => Ok(action),
        false if before == ApprovalStatus::Pending => {
            Err(Error::input(format!("someone else has just resolved {id}")))
        }
        false => Err(Error::input(format!(
            "the approval {id} was {} already",
            before.name()
        ))),
    }
}
