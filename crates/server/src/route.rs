//! A route as data, and the one way in to its handler, which checks the key's scope and the body's size.

use std::collections::HashMap;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use probative_core::limits;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::body;
use crate::keys::Scope;
use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;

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
        let scheduler = &visitor.server.scheduler;
        let Some(_in_hand) = scheduler.place_for_request(visitor.store.tenant()) else {
            let reason = "the tenant has too many requests waiting for their answers";
            return Err(Problem::new(429, reason));
        };
        // The place is held for as long as the handler has the body in memory.
        let _place = if self.is_upload || !body::is_small(&body) {
            let tenant = visitor.store.tenant();
            Some(scheduler.place_for_body(tenant, self.is_upload).await)
        } else {
            None
        };
        let body = body::read(&visitor, body, self.is_upload).await?;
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
}

/// The path's one parameter, or an empty text if it has none.
async fn path_parameter(head: &mut Parts) -> Answer<String> {
    let Ok(Path(parameters)) = Path::<HashMap<String, String>>::from_request_parts(head, &()).await
    else {
        return Err(Problem::new(404, "there is nothing here"));
    };
    Ok(parameters.into_values().next().unwrap_or_default())
}
