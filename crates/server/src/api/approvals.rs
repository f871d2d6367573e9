//! The harmless verdicts that wait for a person.

use axum::Json;
use axum::http::Method;
use jiff::Timestamp;
use probative_core::{Disposition, ErrorKind};
use probative_triage::Action;
use probative_triage::live::{
    Approval, ApprovalStatus, Resolution, list_approvals, list_audits, resolve_approval,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::costs;
use crate::keys::Scope::{Read, Triage};
use crate::paging::{Page, Paging};
use crate::problem::{Answer, Problem};
use crate::requests::within;
use crate::route::{Call, Route};

#[derive(Deserialize, JsonSchema)]
struct ApprovalQuery {
    /// `pending` unless given.
    status: Option<ApprovalStatus>,
    /// Lists only the findings that were drawn for an audit.
    audits: Option<bool>,
    #[allow(dead_code, reason = "read as Paging")]
    offset: Option<u32>,
    #[allow(dead_code, reason = "read as Paging")]
    limit: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Resolving")]
struct ResolutionBody {
    /// For a rejection: what it is instead.
    disposition: Option<Disposition>,
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BulkResolutionBody {
    #[schemars(length(min = 1, max = 1000))]
    ids: Vec<String>,
    /// For a rejection: what they are instead.
    disposition: Option<Disposition>,
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ResolvedApproval {
    id: String,
    status: ApprovalStatus,
    action: Action,
}

#[derive(Serialize, JsonSchema)]
struct ResolvedApprovals {
    resolved: Vec<String>,
    not_pending: Vec<String>,
}

async fn approvals(call: Call) -> Answer<Json<Page<Approval>>> {
    let paging: Paging = call.query()?;
    let query: ApprovalQuery = call.query()?;
    let status = query.status.unwrap_or(ApprovalStatus::Pending);
    let (offset, limit) = paging.range()?;
    let store = &call.visitor.store;
    let only_audits = query.audits == Some(true);
    let sizes = store
        .sizes_of_approvals(status.name(), only_audits, offset, limit + 1)
        .await?;
    let paging = paging.within_bytes(&sizes);
    let (_, limit) = paging.range()?;
    let bytes = sizes.iter().take(limit as usize + 1).sum();
    call.visitor.reserve(costs::of_page(bytes)).await?;
    let items = if only_audits {
        list_audits(store, status, offset, limit + 1).await?
    } else {
        list_approvals(store, status, offset, limit + 1).await?
    };
    paging.page(items).map(Json)
}

async fn resolve(status: ApprovalStatus, call: Call) -> Answer<Json<ResolvedApproval>> {
    let body: ResolutionBody = call.json()?;
    let id = call.id;
    let Some(row) = call.visitor.store.approval(&id).await? else {
        return Err(Problem::new(404, "there is no such approval"));
    };
    if row.status != ApprovalStatus::Pending.name() {
        return Err(Problem::new(409, format!("it was {} already", row.status)));
    }
    let resolution = Resolution {
        at: Timestamp::now(),
        disposition: body.disposition,
        note: body.note,
        by: Some(call.visitor.name()),
    };
    let app = call.visitor.app().await?;
    let has_webhook = app.config.webhook()?.is_some();
    let action = resolve_approval(&app.store, &id, status, resolution, has_webhook).await?;
    call.visitor.wake_webhooks();
    Ok(Json(ResolvedApproval { id, status, action }))
}

/// Resolves those that are pending, and names the others.
async fn resolve_all(status: ApprovalStatus, call: Call) -> Answer<Json<ResolvedApprovals>> {
    let body: BulkResolutionBody = call.json()?;
    within(Some(body.ids.len()), 1..=1000, "the number of ids")?;
    let app = call.visitor.app().await?;
    let has_webhook = app.config.webhook()?.is_some();
    let mut resolved = Vec::new();
    let mut not_pending = Vec::new();
    for id in body.ids {
        // PostgreSQL cannot be asked about a text with a NUL.
        let row = if id.contains('\0') {
            None
        } else {
            app.store.approval(&id).await?
        };
        if row.is_none_or(|row| row.status != ApprovalStatus::Pending.name()) {
            not_pending.push(id);
            continue;
        }
        let resolution = Resolution {
            at: Timestamp::now(),
            disposition: body.disposition,
            note: body.note.clone(),
            by: Some(call.visitor.name()),
        };
        match resolve_approval(&app.store, &id, status, resolution, has_webhook).await {
            Ok(_) => resolved.push(id),
            // Someone else has resolved it since it was read.
            Err(error) if error.kind == ErrorKind::Input => not_pending.push(id),
            Err(error) => return Err(error.into()),
        }
    }
    call.visitor.wake_webhooks();
    Ok(Json(ResolvedApprovals {
        resolved,
        not_pending,
    }))
}

pub(super) fn routes() -> Vec<Route> {
    let resolving = |verb: &str, summary, status| {
        Route::new(
            Method::POST,
            format!("/api/v1/approvals/{{id}}/{verb}"),
            Triage,
            summary,
            move |call| resolve(status, call),
        )
        .body::<ResolutionBody>()
        .reply::<ResolvedApproval>()
    };
    let resolving_all = |verb: &str, summary, status| {
        let path = format!("/api/v1/approvals/{verb}");
        Route::new(Method::POST, path, Triage, summary, move |call| {
            resolve_all(status, call)
        })
        .body::<BulkResolutionBody>()
        .reply::<ResolvedApprovals>()
    };
    vec![
        Route::new(
            Method::GET,
            "/api/v1/approvals",
            Read,
            "List approvals, oldest first",
            approvals,
        )
        .query::<ApprovalQuery>()
        .reply::<Page<Approval>>(),
        resolving(
            "accept",
            "Accept the agent's verdict",
            ApprovalStatus::Accepted,
        ),
        resolving(
            "reject",
            "Reject the agent's verdict",
            ApprovalStatus::Rejected,
        ),
        resolving_all(
            "accept",
            "Accept several verdicts",
            ApprovalStatus::Accepted,
        ),
        resolving_all(
            "reject",
            "Reject several verdicts",
            ApprovalStatus::Rejected,
        ),
    ]
}
