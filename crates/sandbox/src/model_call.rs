//! A command's request to its model. The sandbox never sends one itself, so none can pass outside the budget.

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use probative_net::{CallError, Client, Reply, Secret, Url};
use tokio::sync::{mpsc, oneshot};

const KEY_HEADERS: [&str; 3] = ["x-api-key", "api-key", "x-goog-api-key"];
/// How the paths end at which Anthropic, Gemini and OpenAI count a prompt's tokens.
const COUNTING_PATHS: [&str; 3] = ["/count_tokens", ":countTokens", "/input_tokens"];

/// Where a command's calls to its model are handed in.
pub type ModelLine = mpsc::Sender<ModelCall>;

pub(crate) struct Outgoing {
    pub client: Client,
    pub key: Option<Secret>,
    pub method: Method,
    pub url: Url,
    /// The headers as the command sent them.
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// One request of a command to its model. The command waits until this is answered or dropped.
pub struct ModelCall {
    request: Outgoing,
    answer: oneshot::Sender<Result<Reply, CallError>>,
}

impl ModelCall {
    pub(crate) async fn make(request: Outgoing, line: &ModelLine) -> Response {
        let (answer, answered) = oneshot::channel();
        // If nobody takes the call it is dropped, and the wait below ends.
        let _ = line.send(Self { request, answer }).await;
        match answered.await {
            Ok(Ok(reply)) => {
                let kept = [header::CONTENT_TYPE, header::RETRY_AFTER].into_iter();
                let headers: HeaderMap = kept
                    .filter_map(|name| reply.headers.get(&name).map(|value| (name, value.clone())))
                    .collect();
                (reply.status, headers, reply.body).into_response()
            }
            Ok(Err(error)) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
            Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "The run has stopped.\n").into_response(),
        }
    }

    /// Whether it only looks something up, and has the model write nothing.
    pub fn is_free(&self) -> bool {
        let path = self.request.url.path();
        self.request.method == Method::GET
            || COUNTING_PATHS.iter().any(|ending| path.ends_with(ending))
    }

    /// One attempt, with the real key. The reply may have any status.
    pub async fn send(&self) -> Result<Reply, CallError> {
        let Outgoing {
            client,
            key,
            method,
            url,
            headers,
            body,
        } = &self.request;
        let mut request = client
            .request(method.clone(), url.clone())
            .body(body.clone());
        let belongs_to_format = |name: &str| {
            ["content-type", "accept", "openai-beta"].contains(&name)
                || name.starts_with("anthropic-")
        };
        for (name, value) in headers
            .iter()
            .filter(|(name, _)| belongs_to_format(name.as_str()))
        {
            request = request.header(name, value);
        }
        if let Some(key) = key {
            let key_header = KEY_HEADERS
                .into_iter()
                .find(|name| headers.contains_key(*name));
            request = match key_header {
                Some(name) => request.header(name, key.header("")?),
                None => request.header(header::AUTHORIZATION, key.header("Bearer ")?),
            };
        }
        client.exchange(request).await
    }

    pub fn answer(self, reply: Result<Reply, CallError>) {
        // The command may have stopped waiting.
        let _ = self.answer.send(reply);
    }
}
