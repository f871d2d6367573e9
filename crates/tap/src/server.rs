//! The model's server, and the relaying of one request to it.

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use probative_core::Result;
use probative_core::limits::MIB;
use probative_net::{Access, CallError, Client, Reply, Secret, Url};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::call::{ModelLine, Outgoing};
use crate::exchange::exchange;

/// A streamed reply spends some hundred bytes on each token.
const LONGEST_REPLY: usize = 32 * MIB;
/// The headers that belong to one connection, or to a body as it was on that connection.
const HOP_BY_HOP: [&str; 13] = [
    "host",
    "connection",
    "keep-alive",
    "upgrade",
    "te",
    "expect",
    "transfer-encoding",
    "content-length",
    "accept-encoding",
    "proxy-authorization",
    "proxy-connection",
    "cookie",
    "set-cookie",
];

pub(crate) fn is_end_to_end(name: &HeaderName) -> bool {
    !HOP_BY_HOP.contains(&name.as_str())
}

/// The model server that an agent may reach, through us.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelEndpoint {
    pub url: Url,
    pub token_env: Option<String>,
    pub access: Access,
}

#[derive(Clone)]
pub struct ModelServer {
    pub(crate) client: Client,
    pub(crate) key: Option<Secret>,
}

/// A request as the agent sent it, with its address at the model's server.
pub struct AgentRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// An error in the shape that every provider's SDK shows. A status of 400 or 403 is not tried again.
pub(crate) fn refusal(status: StatusCode, message: &str) -> Response {
    let error =
        json!({"type": "invalid_request_error", "message": format!("Probative: {message}")});
    (status, Json(json!({"type": "error", "error": error}))).into_response()
}

pub(crate) fn passed_on(reply: Reply) -> Response {
    let kept = reply.headers.iter().filter(|(name, _)| is_end_to_end(name));
    let headers: HeaderMap = kept
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    (reply.status, headers, reply.body).into_response()
}

/// The model's reply if it succeeded, or else what to answer the agent.
pub(crate) fn successful(answer: Option<Result<Reply, CallError>>) -> Result<Reply, Box<Response>> {
    let response = match answer {
        Some(Ok(reply)) if reply.status.is_success() => return Ok(reply),
        Some(Ok(reply)) => passed_on(reply),
        Some(Err(error)) => refusal(StatusCode::BAD_GATEWAY, &error.to_string()),
        None => refusal(StatusCode::SERVICE_UNAVAILABLE, "the run has stopped"),
    };
    Err(response.into())
}

impl ModelServer {
    pub fn connect(endpoint: &ModelEndpoint) -> Result<Self> {
        let key = match &endpoint.token_env {
            Some(name) => Some(Secret::from_env(name, "the model's key")?),
            None => None,
        };
        let client = Client::new(&endpoint.url, &endpoint.access)?
            .scrubbing(key.clone())
            .with_reply_limit(LONGEST_REPLY);
        Ok(Self { client, key })
    }

    /// The address of `tail` at the server, unless it would lead out of the configured path.
    pub fn url_of(&self, tail: &str, query: Option<&str>) -> Option<Url> {
        let base = self.client.base().path().trim_end_matches('/');
        // Anthropic's SDK adds a /v1 of its own, where OpenAI's expects the address to end with one.
        let tail = match tail.strip_prefix("/v1") {
            Some(rest) if base.ends_with("/v1") && rest.starts_with('/') => rest,
            _ => tail,
        };
        let mut url = self.client.base().clone();
        url.set_path(&format!("{base}{tail}"));
        url.set_query(self.client.base().query().or(query));
        // `..` has been resolved by now. An escaped slash may yet be, by the server.
        let is_within = format!("{}/", url.path()).starts_with(&format!("{base}/"))
            && !tail.to_lowercase().contains("%2f");
        is_within.then_some(url)
    }

    pub(crate) fn has_path(&self) -> bool {
        self.client.base().path() != "/"
    }

    /// Hands a request down the line, and gives the answer for the agent.
    pub async fn relay(&self, request: AgentRequest, line: &ModelLine) -> Response {
        let outgoing = Outgoing {
            server: self.clone(),
            method: request.method,
            url: request.url,
            headers: request.headers,
            body: request.body,
        };
        let answer = match &line.session {
            Some(session) => exchange(session, outgoing, line).await,
            None => successful(line.ask(outgoing).await).map(passed_on),
        };
        answer.unwrap_or_else(|response| *response)
    }
}
