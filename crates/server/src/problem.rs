//! An answer that is an error.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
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

    pub fn with(mut self, key: &str, value: impl serde::Serialize) -> Self {
        self.body[key] = json!(value);
        self
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::new(
            if error.kind == ErrorKind::Input {
                422
            } else {
                503
            },
            error.to_string(),
        )
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self.status {
            StatusCode::UNAUTHORIZED => (
                self.status,
                [(header::WWW_AUTHENTICATE, "Bearer")],
                Json(self.body),
            )
                .into_response(),
            StatusCode::TOO_MANY_REQUESTS => {
                (self.status, [(header::RETRY_AFTER, "1")], Json(self.body)).into_response()
            }
            _ => (self.status, Json(self.body)).into_response(),
        }
    }
}
