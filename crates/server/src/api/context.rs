//! The statements and business rules that live triage is given.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::{Method, StatusCode};
use jiff::Timestamp;
use probative_core::Verdict;
use probative_history::{TimeOptions, parse_time};
use probative_triage::{Entry, StoredEntry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::keys::Scope::{Read, Triage};
use crate::paging::{Page, Paging};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ContextBody {
    text: String,
    /// Now, unless given.
    valid_from: Option<String>,
    organization: Option<String>,
    /// With `verdict`, it is a business rule.
    #[serde(default)]
    when: BTreeMap<String, String>,
    verdict: Option<Verdict>,
}

#[derive(Serialize, JsonSchema)]
struct AddedContext {
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct RemovedContext {
    removed: String,
}

async fn list_context(call: Call) -> Answer<Json<Page<StoredEntry>>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let (entries, _) = StoredEntry::all(&call.visitor.store).await?;
    let items = entries
        .into_iter()
        .filter(|entry| entry.removed_at.is_none())
        .skip(offset as usize)
        .take(limit as usize + 1)
        .collect();
    paging.page(items).map(Json)
}

async fn add_context(call: Call) -> Answer<Json<AddedContext>> {
    let body: ContextBody = call.json()?;
    let valid_from = match &body.valid_from {
        Some(time) => parse_time(time, &TimeOptions::default())?,
        None => Timestamp::now(),
    };
    let entry = Entry {
        text: body.text,
        valid_from: Some(valid_from),
        organization: body.organization,
        when: body.when,
        verdict: body.verdict,
    };
    let id = entry.add(&call.visitor.store, &call.visitor.name()).await?;
    Ok(Json(AddedContext { id }))
}

async fn remove_context(call: Call) -> Answer<Json<RemovedContext>> {
    let store = &call.visitor.store;
    let now = Timestamp::now();
    if !store
        .remove_context(&call.id, Some(now), &call.visitor.name())
        .await?
    {
        return Err(Problem::new(404, "there is no such entry"));
    }
    Ok(Json(RemovedContext { removed: call.id }))
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            Method::GET,
            "/api/v1/context",
            Read,
            "List statements and business rules",
            list_context,
        )
        .query::<Paging>()
        .reply::<Page<StoredEntry>>(),
        Route::new(
            Method::POST,
            "/api/v1/context",
            Triage,
            "Add a statement or a business rule",
            add_context,
        )
        .body::<ContextBody>()
        .reply::<AddedContext>()
        .answers(StatusCode::CREATED),
        Route::new(
            Method::DELETE,
            "/api/v1/context/{id}",
            Triage,
            "End an entry now",
            remove_context,
        )
        .reply::<RemovedContext>(),
    ]
}
