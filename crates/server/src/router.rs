//! Builds the router. A request to a route of the table passes here first: its key is checked, and it is audited and
//! counted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::response::Parts as ResponseParts;
use axum::http::{HeaderValue, Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router};
use probative_core::text::excerpt;
use serde_json::{Value, json};

use crate::keys::{self, Claim};
use crate::openapi::openapi;
use crate::problem::{Answer, Problem};
use crate::route::Route;
use crate::shares::Shares;
use crate::visitor::Visitor;
use crate::{Server, api, console, mcp};

const STORE_ANSWERS_WITHIN: Duration = Duration::from_secs(3);
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src 'self'; frame-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Accepts the key in the request's `Authorization` header, or else the one that its cookie stands for.
async fn authenticate(server: &Arc<Server>, head: &Parts) -> Answer<Visitor> {
    let claim = match keys::bearer(head) {
        Some(key) => Claim::of(key),
        None => server.sessions.find(head)?.map(|session| session.claim),
    };
    Visitor::admit(server, claim).await
}

/// Records a write in the audit log, with what it made as the target, or else the path that was asked for.
async fn audit(visitor: &Visitor, route: &Route, path: &str, reply: &ResponseParts) {
    // The MCP tools write their own entries, since most of their calls only read.
    if route.method == Method::GET || route.path == mcp::PATH {
        return;
    }
    let location = reply.headers.get(header::LOCATION);
    let made = location.and_then(|location| location.to_str().ok());
    let status = reply.status.as_u16();
    visitor
        .audit(&route.name(), made.unwrap_or(path), status)
        .await;
}

async fn answer(server: Arc<Server>, route: Arc<Route>, request: Request) -> Response {
    let started = Instant::now();
    let (head, body) = request.into_parts();
    let mut tenant = None;
    let response = match authenticate(&server, &head).await {
        Ok(mut visitor) => {
            let shares = Arc::<Shares>::default();
            visitor.shares = Arc::downgrade(&shares);
            tenant = Some(visitor.store.tenant().to_owned());
            let path = excerpt(head.uri.path(), 200);
            let answer = route.call(visitor.clone(), head, body).await;
            let (reply, reply_body) = answer.into_response().into_parts();
            audit(&visitor, &route, &path, &reply).await;
            shares
                .hand_to(Response::from_parts(reply, reply_body))
                .await
        }
        Err(problem) => problem.into_response(),
    };
    let took = started.elapsed();
    server
        .log
        .request(&route.name(), tenant.as_deref(), response.status(), took);
    response
}

/// Answers on a task of its own, so that a client that leaves cannot stop a write between its steps.
async fn answer_on_own_task(server: Arc<Server>, route: Arc<Route>, request: Request) -> Response {
    match tokio::spawn(answer(server, route, request)).await {
        Ok(response) => response,
        Err(_) => Problem::new(500, "the request crashed").into_response(),
    }
}

async fn ready(State(server): State<Arc<Server>>) -> Answer<Json<Value>> {
    let any_query = server.app.store.page_of_runs(["", ""], 0, 1);
    let reply = tokio::time::timeout(STORE_ANSWERS_WITHIN, any_query).await;
    let store_answers = matches!(reply, Ok(Ok(_)));
    if !store_answers || server.app.cancel.is_cancelled() {
        let reason = "the store does not answer, or the server is stopping";
        return Err(Problem::new(503, reason));
    }
    Ok(Json(json!({"status": "ready"})))
}

/// The routes that take no key. They tell nothing of any tenant.
fn open_routes() -> Router<Arc<Server>> {
    let document = get(async || Json(openapi()));
    Router::new()
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .route("/api/v1/openapi.json", document.clone())
        .route("/openapi.json", document)
}

async fn not_found() -> Problem {
    let reason = "there is nothing here; /api/v1/openapi.json lists the routes";
    Problem::new(404, reason)
}

async fn method_not_allowed() -> Problem {
    Problem::new(405, "this route does not take that method")
}

/// Adds each of these headers that the handler has not set itself.
async fn add_security_headers(mut response: Response) -> Response {
    let usual = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let headers = response.headers_mut();
    for (name, value) in usual {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(crate) fn router(server: Arc<Server>) -> Router {
    let mut router = open_routes()
        .merge(console::router())
        .with_state(server.clone());
    for route in api::routes() {
        let path = route.path.clone();
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
        let server = server.clone();
        let route = Arc::new(route);
        let handler = move |request| answer_on_own_task(server, route, request);
        router = router.route(&path, on(method, handler));
    }
    router
        .fallback(not_found)
        .method_not_allowed_fallback(method_not_allowed)
        .layer(axum::middleware::map_response(add_security_headers))
}
