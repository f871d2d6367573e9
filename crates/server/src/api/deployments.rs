//! Feedback, and following and steering deployments.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::Method;
use probative_app::{App, DeploymentOverview, LiveReport};
use probative_core::Disposition;
use probative_triage::guard::Stop;
use probative_triage::live::{FeedbackTally, GivenLabel, Ledger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::keys::Scope::{Read, Triage};
use crate::paging::{Page, Paging};
use crate::problem::{Answer, Problem};
use crate::requests::within;
use crate::route::{Call, Route};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FeedbackLabel {
    finding_id: String,
    disposition: Disposition,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FeedbackBody {
    /// Of several labels for one finding, the last counts.
    #[schemars(length(min = 1, max = 1000))]
    labels: Vec<FeedbackLabel>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct PauseBody {
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct PausedDeployment {
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct ResumedDeployment {
    id: String,
    /// Why it still closes nothing, if it does not.
    paused: Option<Stop>,
}

async fn feedback(call: Call) -> Answer<Json<FeedbackTally>> {
    let body: FeedbackBody = call.json()?;
    within(Some(body.labels.len()), 1..=1000, "the number of labels")?;
    let mut labels = BTreeMap::new();
    for FeedbackLabel {
        finding_id,
        disposition,
    } in body.labels
    {
        // PostgreSQL cannot be asked about such a text.
        if finding_id.contains('\0') {
            return Err(Problem::new(422, "a finding_id cannot hold a NUL"));
        }
        let by = Some(call.visitor.name());
        labels.insert(finding_id, GivenLabel { disposition, by });
    }
    let tally = call.visitor.app().await?.feedback(labels).await?;
    call.visitor.wake_webhooks();
    Ok(Json(tally))
}

async fn list(call: Call) -> Answer<Json<Page<DeploymentOverview>>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let page = move |app: App| async move {
        let deployments = app.store.deployments_by_age(offset, limit + 1).await?;
        let mut items = Vec::new();
        for (id, began) in deployments {
            items.push(DeploymentOverview::of(&app.store, &id, began).await?);
        }
        paging.page(items).map(Json)
    };
    call.visitor.run_task(page).await
}

/// The deployment that the path names, which may be `latest`.
async fn ledger_of(call: &Call) -> Answer<Ledger> {
    let store = &call.visitor.store;
    let ids = store.deployment_ids().await?;
    if ids.is_empty() || (call.id != "latest" && !ids.contains(&call.id)) {
        return Err(Problem::new(404, "there is no such deployment"));
    }
    Ok(Ledger::open(store, Some(&call.id)).await?)
}

async fn status(call: Call) -> Answer<Json<Value>> {
    let ledger = ledger_of(&call).await?;
    let report = move |_| async move { Ok(Json(json!(LiveReport::of(&ledger, None).await?))) };
    call.visitor.run_task(report).await
}

async fn pause(call: Call) -> Answer<Json<PausedDeployment>> {
    let body: PauseBody = call.json()?;
    let id = ledger_of(&call).await?.deployment.id;
    let by = call.visitor.name();
    // A pause is urgent, so it does not wait for a place among the tenant's tasks.
    let app = call.visitor.app().await?;
    let id = app.pause(Some(&id), &by, body.note.as_deref()).await?;
    call.visitor.wake_webhooks();
    Ok(Json(PausedDeployment { id }))
}

async fn resume(call: Call) -> Answer<Json<ResumedDeployment>> {
    let id = ledger_of(&call).await?.deployment.id;
    let by = call.visitor.name();
    let resume = move |app: App| async move {
        let (id, paused) = app.resume_closing(Some(&id), &by).await?;
        Ok(Json(ResumedDeployment { id, paused }))
    };
    call.visitor.run_task(resume).await
}

pub(super) fn routes() -> Vec<Route> {
    let at = |rest: &str| format!("/api/v1/deployments/{{id}}{rest}");
    vec![
        Route::new(
            Method::POST,
            "/api/v1/feedback",
            Triage,
            "Give analysts' labels to live findings",
            feedback,
        )
        .body::<FeedbackBody>()
        .reply::<FeedbackTally>(),
        Route::new(
            Method::GET,
            "/api/v1/deployments",
            Read,
            "How each deployment is doing, newest first",
            list,
        )
        .query::<Paging>()
        .reply::<Page<DeploymentOverview>>(),
        Route::new(
            Method::GET,
            at(""),
            Read,
            "A deployment's live-report-v1; the id may be latest",
            status,
        ),
        Route::new(
            Method::POST,
            at("/pause"),
            Triage,
            "Close nothing until it is resumed",
            pause,
        )
        .body::<PauseBody>()
        .reply::<PausedDeployment>(),
        Route::new(
            Method::POST,
            at("/resume"),
            Triage,
            "Let it close again",
            resume,
        )
        .reply::<ResumedDeployment>(),
    ]
}
