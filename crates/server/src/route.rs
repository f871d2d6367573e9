//! A route as data, and the one way in to every handler: the key, the scope, the size, and then the audit log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures::future::BoxFuture;
use probative_core::limits::{self, MIB};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;
use crate::{Scope, Server, api, console, keys};

const LARGEST_BODY: usize = 8 * MIB;
const SMALL_BODY: u64 = 64 * 1024;
const TO_SEND_A_BODY: std::time::Duration = std::time::Duration::from_secs(300);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; frame-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

pub(crate) struct Call {
    pub visitor: Visitor,
    /// The path's one parameter.
    pub id: String,
    pub head: Parts,
    pub body: Bytes,
}

impl Call {
    pub fn query<T: DeserializeOwned>(&self) -> Answer<T> {
        Query::try_from_uri(&self.head.uri)
            .map(|Query(query)| query)
            .map_err(|error| Problem::new(422, error.body_text()))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Answer<T> {
        let body: Value = serde_json::from_slice(if self.body.is_empty() {
            b"{}"
        } else {
            &self.body
        })
        .map_err(|error| {
            Problem::new(
                422,
                format!("the body is {}", limits::describe_json_error(&error)),
            )
        })?;
        limits::check_value(&body)?;
        // PostgreSQL's texts cannot hold a NUL, and any of these may be looked up.
        if body.as_object().is_none_or(|members| {
            members
                .values()
                .filter_map(Value::as_str)
                .any(|text| text.contains('\0'))
        }) {
            return Err(Problem::new(
                422,
                "the body must be a JSON object, with no NUL in a name",
            ));
        }
        serde_json::from_value(body).map_err(|error| Problem::new(422, error.to_string()))
    }
}

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    pub scope: Scope,
    pub summary: &'static str,
    pub status: StatusCode,
    pub query: Option<SchemaOf>,
    pub body: Option<SchemaOf>,
    pub reply: Option<SchemaOf>,
    /// Whether its body is a file.
    pub is_upload: bool,
    handler: Box<dyn Fn(Call) -> BoxFuture<'static, Answer<Response>> + Send + Sync>,
}

impl Route {
    pub fn new<F, R>(
        method: Method,
        path: impl Into<String>,
        scope: Scope,
        summary: &'static str,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Answer<R>> + Send + 'static,
        R: IntoResponse,
    {
        let handler = Box::new(move |call| {
            let answer = handler(call);
            Box::pin(async { answer.await.map(IntoResponse::into_response) })
                as BoxFuture<'static, _>
        });
        Self {
            method,
            path: path.into(),
            scope,
            summary,
            status: StatusCode::OK,
            query: None,
            body: None,
            reply: None,
            is_upload: false,
            handler,
        }
    }

    pub fn answers(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        Self {
            query: Some(T::json_schema),
            ..self
        }
    }

    pub fn body<T: JsonSchema>(self) -> Self {
        Self {
            body: Some(SchemaGenerator::subschema_for::<T>),
            ..self
        }
    }

    pub fn reply<T: JsonSchema>(self) -> Self {
        Self {
            reply: Some(SchemaGenerator::subschema_for::<T>),
            ..self
        }
    }

    pub fn upload(self) -> Self {
        Self {
            is_upload: true,
            ..self
        }
    }

    async fn admitted(
        &self,
        visitor: Visitor,
        mut head: Parts,
        body: axum::body::Body,
    ) -> Answer<Response> {
        visitor.require(self.scope)?;
        let parameters = Path::<HashMap<String, String>>::from_request_parts(&mut head, &())
            .await
            .map_err(|_| Problem::new(404, "there is nothing here"))?;
        let id = parameters.0.into_values().next().unwrap_or_default();
        if head.uri.to_string().contains("%00") {
            return Err(Problem::new(422, "an address cannot hold a NUL"));
        }
        let limit = if self.is_upload {
            visitor
                .server
                .app
                .config
                .server
                .upload_mib
                .saturating_mul(MIB)
        } else {
            LARGEST_BODY
        };
        let _place = match self.is_upload
            || body
                .size_hint()
                .upper()
                .is_none_or(|size| size > SMALL_BODY)
        {
            true => Some(
                visitor
                    .server
                    .scheduler
                    .place_for_body(visitor.store.tenant(), self.is_upload)
                    .await,
            ),
            false => None,
        };
        let body = tokio::time::timeout(TO_SEND_A_BODY, axum::body::to_bytes(body, limit))
            .await
            .map_err(|_| Problem::new(408, "the body came too slowly"))?;
        let body = body.map_err(|_| Problem::new(413, limits::exceeded("the body", limit)))?;
        let mut response = (self.handler)(Call {
            visitor,
            id,
            head,
            body,
        })
        .await?;
        if response.status() == StatusCode::OK {
            *response.status_mut() = self.status;
        }
        Ok(response)
    }

    async fn answer(&self, server: &Arc<Server>, request: Request) -> Response {
        let (started, (head, body), name) = (
            Instant::now(),
            request.into_parts(),
            format!("{} {}", self.method, self.path),
        );
        let (target, claim) = (
            probative_core::text::excerpt(head.uri.path(), 200),
            credentials(server, &head),
        );
        let (tenant, response) = match async { Visitor::admit(server, claim?).await }.await {
            Ok(visitor) => {
                let response = self
                    .admitted(visitor.clone(), head, body)
                    .await
                    .into_response();
                if self.method != Method::GET && self.path != crate::mcp::PATH {
                    let made = response
                        .headers()
                        .get(header::LOCATION)
                        .and_then(|path| path.to_str().ok());
                    visitor
                        .audit(&name, made.unwrap_or(&target), response.status().as_u16())
                        .await;
                }
                (Some(visitor.store.tenant().to_owned()), response)
            }
            Err(problem) => (None, problem.into_response()),
        };
        server.log.request(
            &name,
            tenant.as_deref(),
            response.status(),
            started.elapsed(),
        );
        response
    }
}

pub(crate) fn bearer(head: &Parts) -> Option<&str> {
    let (scheme, key) = head
        .headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

fn credentials(server: &Server, head: &Parts) -> Answer<Option<(String, String)>> {
    match bearer(head) {
        Some(key) => Ok(keys::claim(key)),
        None => server.sessions.claim(head),
    }
}

async fn guarded(mut response: Response) -> Response {
    let usual = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in usual {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(crate) fn router(server: Arc<Server>) -> Router {
    let mut router = api::open_routes()
        .merge(console::router())
        .with_state(server.clone());
    for route in api::routes().into_iter().map(Arc::new) {
        let (server, path, filter) = (
            server.clone(),
            route.path.clone(),
            MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET),
        );
        // On its own task, so that a client that leaves cannot stop a write between its steps.
        let handler = move |request| async move {
            let answer = tokio::spawn(async move { route.answer(&server, request).await }).await;
            answer.unwrap_or_else(|_| Problem::new(500, "the request crashed").into_response())
        };
        router = router.route(&path, on(filter, handler));
    }
    router
        .fallback(async || {
            Problem::new(
                404,
                "there is nothing here; /api/v1/openapi.json lists the routes",
            )
        })
        .method_not_allowed_fallback(async || {
            Problem::new(405, "this route does not take that method")
        })
        .layer(axum::middleware::map_response(guarded))
}
