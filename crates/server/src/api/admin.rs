//! Registering connectors and agents, and reading the keys, the audit log and the metrics.

use axum::Json;
use axum::http::{Method, header};
use probative_app::Registered;
use serde_json::{Map, Value, json};

use crate::Scope::{Admin, Metrics, Read};
use crate::evaluations::Paging;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

/// Names and types only. No setting comes back, so no secret can.
async fn list(kind: Registered, call: Call) -> Answer<Json<Value>> {
    let app = call.visitor.app().await?;
    let items: Value = match kind {
        Registered::Connector => app
            .config
            .connectors
            .iter()
            .map(|(name, entry)| json!({"id": name, "type": entry.kind}))
            .collect(),
        Registered::Agent => app
            .config
            .agent_names()
            .into_iter()
            .map(|name| json!({"id": name}))
            .collect(),
    };
    Ok(Json(json!({"items": items, "next_offset": null})))
}

async fn register(kind: Registered, call: Call) -> Answer<Json<Value>> {
    call.visitor
        .server
        .app
        .register(call.visitor.store.tenant(), kind, &call.id, call.json()?)
        .await?;
    Ok(Json(json!({"id": call.id})))
}

async fn unregister(kind: Registered, call: Call) -> Answer<Json<Value>> {
    let was_there = call.visitor.store.unregister(kind.name(), &call.id).await?;
    was_there
        .then(|| Json(json!({"deleted": call.id})))
        .ok_or_else(|| Problem::new(404, format!("no such {} was registered", kind.name())))
}

async fn audit_log(call: Call) -> Answer<Json<Value>> {
    let paging: Paging = call.query()?;
    let (offset, limit) = paging.range()?;
    let entries = call.visitor.store.audit_log(offset, limit + 1).await?;
    paging
        .page(
            entries
                .iter()
                .map(|(_, body)| serde_json::from_str::<Value>(body))
                .collect::<Result<_, _>>()?,
        )
        .map(Json)
}

async fn revoke(call: Call) -> Answer<Json<Value>> {
    let was_there = call.visitor.store.revoke_key(&call.id).await?;
    was_there
        .then(|| Json(json!({"revoked": call.id})))
        .ok_or_else(|| Problem::new(404, "there is no such key"))
}

pub(super) fn routes() -> Vec<Route> {
    let of_kind = |kind: Registered| {
        let (all, one) = (
            format!("/api/v1/{}s", kind.name()),
            format!("/api/v1/{}s/{{name}}", kind.name()),
        );
        let summary = "Register one, with the keys of its entry in the configuration, and its secrets by value";
        [
            Route::new(Method::GET, all, Read, "List the tenant's", move |call| {
                list(kind, call)
            }),
            Route::new(Method::PUT, one.clone(), Admin, summary, move |call| {
                register(kind, call)
            })
            .body::<Map<String, Value>>(),
            Route::new(
                Method::DELETE,
                one,
                Admin,
                "Remove a registered one",
                move |call| unregister(kind, call),
            ),
        ]
    };
    let keys = |call: Call| async move {
        Ok(Json(
            json!({"items": call.visitor.store.keys().await?, "next_offset": null}),
        ))
    };
    let metrics = |call: Call| async move {
        let server = call.visitor.server;
        Ok((
            [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
            server.log.metrics(server.scheduler.unfinished(None)),
        ))
    };
    let others = [
        Route::new(
            Method::GET,
            "/api/v1/keys",
            Admin,
            "List the tenant's keys",
            keys,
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
    ];
    [Registered::Connector, Registered::Agent]
        .into_iter()
        .flat_map(of_kind)
        .chain(others)
        .collect()
}
