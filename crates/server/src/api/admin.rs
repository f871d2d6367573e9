//! Registering connectors and agents, and reading the audit log and the metrics.

use axum::Json;
use axum::http::{Method, header};
use axum::response::IntoResponse;
use probative_app::{Registered, TenantEntry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::replies::{Deleted, Stored};
use crate::gauges;
use crate::keys::Scope::{Admin, Metrics, Read};
use crate::paging::{Page, Paging};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

#[derive(Serialize, Deserialize, JsonSchema)]
struct AuditEntry {
    at: String,
    /// The key that acted. What the operator's commands did has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    key_id: Option<String>,
    action: String,
    target: String,
    /// The status of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    /// The scopes of a key that was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    scopes: Option<Vec<String>>,
}

/// Lists names and types only. No setting comes back, so no secret can.
async fn list(kind: Registered, call: Call) -> Answer<Json<Page<TenantEntry>>> {
    let app = &call.visitor.server.app;
    let entries = app.entries_of(call.visitor.store.tenant(), kind).await?;
    Ok(Json(Page::whole(entries)))
}

async fn register(kind: Registered, call: Call) -> Answer<Json<Stored>> {
    let app = &call.visitor.server.app;
    let tenant = call.visitor.store.tenant();
    app.register(tenant, kind, &call.id, call.json()?).await?;
    Ok(Json(Stored { id: call.id }))
}

async fn unregister(kind: Registered, call: Call) -> Answer<Json<Deleted>> {
    if !call.visitor.store.unregister(kind.name(), &call.id).await? {
        let reason = format!("no such {} was registered", kind.name());
        return Err(Problem::new(404, reason));
    }
    Ok(Json(Deleted { deleted: call.id }))
}

async fn audit_log(call: Call) -> Answer<Json<Page<AuditEntry>>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let mut entries = Vec::new();
    for (_, body) in call.visitor.store.audit_log(offset, limit + 1).await? {
        entries.push(serde_json::from_str(&body)?);
    }
    Ok(Json(paging.page(entries)?))
}

async fn metrics(call: Call) -> Answer<impl IntoResponse> {
    let server = call.visitor.server;
    let mut text = server.log.metrics(server.scheduler.unfinished(None));
    text += &gauges::of_live_triage(&server.app.store).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}

/// The routes that list, register and remove either connectors or agents.
fn registration_routes(kind: Registered) -> Vec<Route> {
    let all = format!("/api/v1/{}s", kind.name());
    let one = format!("{all}/{{name}}");
    vec![
        Route::new(Method::GET, all, Read, "List the tenant's", move |call| {
            list(kind, call)
        })
        .reply::<Page<TenantEntry>>(),
        Route::new(
            Method::PUT,
            one.clone(),
            Admin,
            "Register one, with the keys of its entry in the configuration, \
             and its secrets by value",
            move |call| register(kind, call),
        )
        .body::<Map<String, Value>>()
        .reply::<Stored>(),
        Route::new(
            Method::DELETE,
            one,
            Admin,
            "Remove a registered one",
            move |call| unregister(kind, call),
        )
        .reply::<Deleted>(),
    ]
}

pub(super) fn routes() -> Vec<Route> {
    let mut routes = registration_routes(Registered::Connector);
    routes.extend(registration_routes(Registered::Agent));
    routes.extend([
        Route::new(
            Method::GET,
            "/api/v1/audit",
            Admin,
            "The audit log, newest first",
            audit_log,
        )
        .query::<Paging>()
        .reply::<Page<AuditEntry>>(),
        Route::new(
            Method::GET,
            "/metrics",
            Metrics,
            "Prometheus metrics of the whole server",
            metrics,
        ),
    ]);
    routes
}
