//! The table of routes.

mod admin;
mod live;
mod runs;
mod uploads;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use crate::Server;
use crate::problem::{Answer, Problem};
use crate::route::Route;

pub(crate) fn routes() -> Vec<Route> {
    [
        runs::routes(),
        uploads::routes(),
        live::routes(),
        admin::routes(),
        crate::mcp::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

async fn ready(State(server): State<Arc<Server>>) -> Answer<Json<serde_json::Value>> {
    let asked = tokio::time::timeout(
        std::time::Duration::from_secs(3),
        server.app.store.page_of_runs(["", ""], 0, 1),
    )
    .await;
    match matches!(asked, Ok(Ok(_))) && !server.app.cancel.is_cancelled() {
        true => Ok(Json(json!({"status": "ready"}))),
        false => Err(Problem::new(
            503,
            "the store does not answer, or the server is stopping",
        )),
    }
}

/// The routes that take no key. They tell nothing of any tenant.
pub(crate) fn open_routes() -> Router<Arc<Server>> {
    let document = get(async || Json(crate::openapi()));
    Router::new()
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .route("/api/v1/openapi.json", document.clone())
        .route("/openapi.json", document)
}
