//! A route as data, and the one way in to its handler, which checks the key's scope and the body's size.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use probative_core::limits::{self, MIB};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::keys::Scope;
use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;

const LARGEST_BODY: usize = 8 * MIB;
/// A body of up to so many bytes is read at once. A larger one waits for one of its tenant's places.
const SMALL_BODY: u64 = 64 * 1024;
const TO_SEND_A_BODY: Duration = Duration::from_secs(300);

pub(crate) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// A request whose key was accepted, as a handler gets it.
pub(crate) struct Call {
    pub visitor: Visitor,
    /// The path's one parameter.
    pub id: String,
    pub head: Parts,
    pub body: Bytes,
}

/// PostgreSQL's texts cannot hold a NUL, and any text at the top of a body may be looked up.
fn is_object_without_nul(body: &Value) -> bool {
    let Some(members) = body.as_object() else {
        return false;
    };
    let mut texts = members.values().filter_map(Value::as_str);
    !texts.any(|text| text.contains('\0'))
}

impl Call {
    pub fn query<T: DeserializeOwned>(&self) -> Answer<T> {
        match Query::try_from_uri(&self.head.uri) {
            Ok(Query(query)) => Ok(query),
            Err(error) => Err(Problem::new(422, error.body_text())),
        }
    }

    /// Reads the body as a JSON object. An empty body is an empty object.
    pub fn json<T: DeserializeOwned>(&self) -> Answer<T> {
        let bytes: &[u8] = if self.body.is_empty() {
            b"{}"
        } else {
            &self.body
        };
        let body: Value = serde_json::from_slice(bytes).map_err(|error| {
            let fault = limits::describe_json_error(&error);
            Problem::new(422, format!("the body is {fault}"))
        })?;
        limits::check_value(&body)?;
        if !is_object_without_nul(&body) {
            let reason = "the body must be a JSON object, with no NUL in a name";
            return Err(Problem::new(422, reason));
        }
        serde_json::from_value(body).map_err(|error| Problem::new(422, error.to_string()))
    }
}

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    pub scope: Scope,
    pub summary: &'static str,
    /// The status of a successful answer.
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
            async move { Ok(answer.await?.into_response()) }.boxed()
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

    /// Its method and path, as the logs and the metrics name it.
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// Checks the request, reads its body and calls the handler.
    pub async fn call(&self, visitor: Visitor, mut head: Parts, body: Body) -> Answer<Response> {
        visitor.require(self.scope)?;
        let id = path_parameter(&mut head).await?;
        if head.uri.to_string().contains("%00") {
            return Err(Problem::new(422, "an address cannot hold a NUL"));
        }
        let is_small = body
            .size_hint()
            .upper()
            .is_some_and(|size| size <= SMALL_BODY);
        // The place is held for as long as the handler has the body in memory.
        let _place = if self.is_upload || !is_small {
            let scheduler = &visitor.server.scheduler;
            let tenant = visitor.store.tenant();
            Some(scheduler.place_for_body(tenant, self.is_upload).await)
        } else {
            None
        };
        let body = read_body(body, self.largest_body(&visitor)).await?;
        let call = Call {
            visitor,
            id,
            head,
            body,
        };
        let mut response = (self.handler)(call).await?;
        if response.status() == StatusCode::OK {
            *response.status_mut() = self.status;
        }
        Ok(response)
    }

    fn largest_body(&self, visitor: &Visitor) -> usize {
        if self.is_upload {
            let settings = &visitor.server.app.config.server;
            settings.upload_mib.saturating_mul(MIB)
        } else {
            LARGEST_BODY
        }
    }
}

/// The path's one parameter, or an empty text if it has none.
async fn path_parameter(head: &mut Parts) -> Answer<String> {
    let Ok(Path(parameters)) = Path::<HashMap<String, String>>::from_request_parts(head, &()).await
    else {
        return Err(Problem::new(404, "there is nothing here"));
    };
    Ok(parameters.into_values().next().unwrap_or_default())
}

async fn read_body(body: Body, limit: usize) -> Answer<Bytes> {
    match tokio::time::timeout(TO_SEND_A_BODY, axum::body::to_bytes(body, limit)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(Problem::new(413, limits::exceeded("the body", limit))),
        Err(_) => Err(Problem::new(408, "the body came too slowly")),
    }
}
