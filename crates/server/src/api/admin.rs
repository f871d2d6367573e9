//! Registering connectors and agents, and reading the keys, the audit log and the metrics.

use axum::Json;
use axum::http::{Method, header};
use axum::response::IntoResponse;
use probative_app::Registered;
use serde_json::{Map, Value, json};

use crate::evaluations::Paging;
use crate::gauges;
use crate::keys::Scope::{Admin, Metrics, Read};
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

/// A list in the form of a paged one, for what is always short.
fn single_page(items: Value) -> Json<Value> {
    Json(json!({"items": items, "next_offset": null}))
}

/// Lists names and types only. No setting comes back, so no secret can.
async fn list(kind: Registered, call: Call) -> Answer<Json<Value>> {
    let config = call.visitor.app().await?.config;
    let items = match kind {
        Registered::Connector => config
            .connectors
            .iter()
            .map(|(name, entry)| json!({"id": name, "type": entry.kind_name()}))
            .collect(),
        Registered::Agent => config
            .agent_names()
            .into_iter()
            .map(|name| json!({"id": name}))
            .collect(),
    };
    Ok(single_page(items))
}

async fn register(kind: Registered, call: Call) -> Answer<Json<Value>> {
    let app = &call.visitor.server.app;
    let tenant = call.visitor.store.tenant();
    app.register(tenant, kind, &call.id, call.json()?).await?;
    Ok(Json(json!({"id": call.id})))
}

async fn unregister(kind: Registered, call: Call) -> Answer<Json<Value>> {
    if !call.visitor.store.unregister(kind.name(), &call.id).await? {
        let reason = format!("no such {} was registered", kind.name());
        return Err(Problem::new(404, reason));
    }
    Ok(Json(json!({"deleted": call.id})))
}

async fn audit_log(call: Call) -> Answer<Json<Value>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let mut entries: Vec<Value> = Vec::new();
    for (_, body) in call.visitor.store.audit_log(offset, limit + 1).await? {
        entries.push(serde_json::from_str(&body)?);
    }
    Ok(Json(paging.page(entries)?))
}

async fn list_keys(call: Call) -> Answer<Json<Value>> {
    let keys = call.visitor.store.keys().await?;
    Ok(single_page(json!(keys)))
}

async fn revoke(call: Call) -> Answer<Json<Value>> {
    if !call.visitor.store.revoke_key(&call.id).await? {
        return Err(Problem::new(404, "there is no such key"));
    }
    Ok(Json(json!({"revoked": call.id})))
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
        }),
        Route::new(
            Method::PUT,
            one.clone(),
            Admin,
            "Register one, with the keys of its entry in the configuration, \
             and its secrets by value",
            move |call| register(kind, call),
        )
        .body::<Map<String, Value>>(),
        Route::new(
            Method::DELETE,
            one,
            Admin,
            "Remove a registered one",
            move |call| unregister(kind, call),
        ),
    ]
}

pub(super) fn routes() -> Vec<Route> {
    let mut routes = registration_routes(Registered::Connector);
    routes.extend(registration_routes(Registered::Agent));
    routes.extend([
        Route::new(
            Method::GET,
            "/api/v1/keys",
            Admin,
            "List the tenant's keys",
            list_keys,
        ),
        Route::new(
            Method::DELETE,
            "/api/v1/keys/{id}",
            Admin,
            "Revoke a key",
            revoke,
        ),
        Route::new(
            Method::GET,
            "/api/v1/audit",
            Admin,
            "The audit log, newest first",
            audit_log,
        )
        .query::<Paging>(),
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
