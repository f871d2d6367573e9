//! An agent's request to its model. It is sent only by whoever keeps the budget, so none can pass outside that.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, header};
use probative_net::{CallError, Reply, Url};
use tokio::sync::{mpsc, oneshot};

use crate::server::{ModelServer, is_end_to_end};
use crate::session::Session;

const KEY_HEADERS: [&str; 3] = ["x-api-key", "api-key", "x-goog-api-key"];
/// How the paths end at which Anthropic, Gemini and OpenAI count a prompt's tokens.
const COUNTING_PATHS: [&str; 3] = ["/count_tokens", ":countTokens", "/input_tokens"];

pub(crate) fn only_counts(path: &str) -> bool {
    COUNTING_PATHS.iter().any(|ending| path.ends_with(ending))
}

/// Where an agent's calls to its model are handed in.
#[derive(Clone)]
pub struct ModelLine {
    calls: mpsc::Sender<ModelCall>,
    pub(crate) session: Option<Arc<Session>>,
}

impl ModelLine {
    /// A line, and the end at which its calls arrive.
    pub fn open() -> (Self, mpsc::Receiver<ModelCall>) {
        let (calls, arriving) = mpsc::channel(1);
        (
            Self {
                calls,
                session: None,
            },
            arriving,
        )
    }

    /// Has the session see, plant in and withhold from what passes.
    #[must_use]
    pub fn through(self, session: Option<Arc<Session>>) -> Self {
        Self { session, ..self }
    }

    /// Returns `None` if the run has stopped.
    pub(crate) async fn ask(&self, request: Outgoing) -> Option<Result<Reply, CallError>> {
        let (answer, answered) = oneshot::channel();
        self.calls.send(ModelCall { request, answer }).await.ok()?;
        answered.await.ok()
    }
}

#[derive(Clone)]
pub(crate) struct Outgoing {
    pub server: ModelServer,
    pub method: Method,
    pub url: Url,
    /// The headers as the agent sent them.
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// One request of an agent to its model. The agent waits until this is answered or dropped.
pub struct ModelCall {
    request: Outgoing,
    answer: oneshot::Sender<Result<Reply, CallError>>,
}

impl ModelCall {
    /// Whether it only looks something up, and has the model write nothing.
    pub fn is_free(&self) -> bool {
        self.request.method == Method::GET || only_counts(self.request.url.path())
    }

    /// One attempt, with the real key in place of the agent's. The reply may have any status.
    pub async fn send(&self) -> Result<Reply, CallError> {
        let Outgoing {
            server,
            method,
            url,
            headers,
            body,
        } = &self.request;
        let kept = headers.iter().filter(|(name, _)| is_end_to_end(name));
        let mut headers: HeaderMap = kept
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        if let Some(key) = &server.key {
            // An agent that holds no key may send no header for one.
            let is_keyless_anthropic = headers.contains_key("anthropic-version")
                && !headers.contains_key(header::AUTHORIZATION);
            let sent = KEY_HEADERS
                .into_iter()
                .find(|name| headers.contains_key(*name));
            let key_header = sent.or(is_keyless_anthropic.then_some("x-api-key"));
            for name in KEY_HEADERS.into_iter().chain(["authorization"]) {
                headers.remove(name);
            }
            match key_header {
                Some(name) => headers.insert(name, key.header("")?),
                None => headers.insert(header::AUTHORIZATION, key.header("Bearer ")?),
            };
        }
        let request = server.client.request(method.clone(), url.clone());
        server
            .client
            .exchange(request.headers(headers).body(body.clone()))
            .await
    }

    pub fn answer(self, reply: Result<Reply, CallError>) {
        // The agent may have stopped waiting.
        let _ = self.answer.send(reply);
    }
}
