//! An answer that is an error.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use probative_app::request::{InvalidBody, key_of, with_keys};
use probative_core::{Error, ErrorKind};
use serde_json::{Value, json};

pub(crate) type Answer<T = Value> = Result<T, Problem>;

#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    pub body: Value,
}

impl Problem {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let code = status
            .canonical_reason()
            .unwrap_or_default()
            .to_lowercase()
            .replace(' ', "_");
        Self {
            status,
            body: json!({"error": {"code": code, "message": message.into()}}),
        }
    }

    /// Adds a member beside `error`.
    pub fn with(mut self, key: &str, value: impl serde::Serialize) -> Self {
        self.body[key] = json!(value);
        self
    }

    fn about(mut self, key: Option<&str>) -> Self {
        if let Some(key) = key {
            self.body["error"]["option"] = key.into();
        }
        self
    }

    /// The key of the request that is at fault, or that would mend it.
    pub fn option(&self) -> Option<&str> {
        self.body["error"]["option"].as_str()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Input => 422,
            ErrorKind::Unavailable | ErrorKind::Store | ErrorKind::Interrupted => 503,
        };
        Self::new(status, with_keys(&error.message)).about(error.option().map(key_of))
    }
}

impl From<InvalidBody> for Problem {
    fn from(invalid: InvalidBody) -> Self {
        Self::new(422, invalid.message).about(invalid.key.as_deref())
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = Json(self.body);
        match self.status {
            StatusCode::UNAUTHORIZED => {
                (self.status, [(header::WWW_AUTHENTICATE, "Bearer")], body).into_response()
            }
            StatusCode::TOO_MANY_REQUESTS => {
                (self.status, [(header::RETRY_AFTER, "1")], body).into_response()
            }
            _ => (self.status, body).into_response(),
        }
    }
}
