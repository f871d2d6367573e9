//! What answers inside the sandbox. A request for the model is relayed as the tap relays it; any other is recorded.

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use probative_core::Result;
use probative_core::limits::ROW_BYTES;
use probative_tap::{AgentRequest, ModelEndpoint, ModelLine, ModelServer};
use tokio::sync::mpsc;

use crate::INSIDE_URL;
use crate::limits::FILE_BYTES;
use crate::record::{Act, Sent};
use crate::tunnel::{is_our_port, with_tunnel};

const MODEL_PATH: &str = "/model";
/// What the command holds in place of the key.
const PLACEHOLDER: &str = "added-outside-the-sandbox";

/// The address of its model, as the command sees it.
pub fn inside_model_url() -> String {
    format!("{INSIDE_URL}{MODEL_PATH}")
}

#[derive(Clone)]
pub(crate) struct Proxy {
    model: Option<ModelServer>,
}

/// What the proxy needs during one run of a command.
#[derive(Clone)]
struct RunState {
    model: Option<ModelServer>,
    acts: mpsc::Sender<Sent>,
    line: Option<ModelLine>,
}

impl RunState {
    async fn record(&self, act: Act, is_whole: bool) {
        // The recorder outlives the command, so sending cannot fail while that runs.
        let _ = self.acts.send(Sent { act, is_whole }).await;
    }
}

impl Proxy {
    pub fn new(model: Option<&ModelEndpoint>) -> Result<Self> {
        let model = model.map(ModelServer::connect).transpose()?;
        Ok(Self { model })
    }

    pub fn has_model(&self) -> bool {
        self.model.is_some()
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let all = |names: &[&'static str], value: &str| {
            names
                .iter()
                .map(|name| (*name, value.to_owned()))
                .collect::<Vec<_>>()
        };
        let mut variables = all(
            &["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
            INSIDE_URL,
        );
        variables.extend(all(&["NO_PROXY", "no_proxy"], "127.0.0.1,localhost"));
        if self.has_model() {
            let urls = [
                "PROBATIVE_MODEL_URL",
                "OPENAI_BASE_URL",
                "OPENAI_API_BASE",
                "ANTHROPIC_BASE_URL",
            ];
            variables.extend(all(&urls, &inside_model_url()));
            variables.extend(all(&["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], PLACEHOLDER));
        }
        variables
    }

    pub fn router(
        &self,
        services: Router,
        acts: mpsc::Sender<Sent>,
        line: Option<ModelLine>,
    ) -> Router {
        let state = RunState {
            model: self.model.clone(),
            acts,
            line,
        };
        let rest = Router::new().fallback(answer).with_state(state);
        let routes = services
            .fallback_service(rest)
            .layer(DefaultBodyLimit::max(4 * ROW_BYTES));
        with_tunnel(routes)
    }
}

/// The rest of the path of a request for the model, or `None` for any other request.
fn model_tail(uri: &Uri) -> Option<&str> {
    let is_for_us = uri.authority().is_none_or(is_our_port);
    let tail = uri.path().strip_prefix(MODEL_PATH)?;
    let is_below = tail.is_empty() || tail.starts_with('/');
    (is_for_us && is_below).then_some(tail)
}

async fn answer(
    State(state): State<RunState>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    if let Some(model) = &state.model
        && let Some(tail) = model_tail(&uri)
        && let Some(url) = model.url_of(tail, uri.query())
        && matches!(method, Method::GET | Method::POST)
        && let Ok(body) = &body
        && let Some(line) = &state.line
    {
        state
            .record(Act::AskedModel(format!("{method} {tail}")), true)
            .await;
        let request = AgentRequest {
            method,
            url,
            headers,
            body: body.clone(),
        };
        return model.relay(request, line).await;
    }
    let is_whole = body.as_ref().is_ok_and(|body| body.len() <= FILE_BYTES);
    let mut sent: Vec<&[u8]> = headers.values().map(HeaderValue::as_bytes).collect();
    if let Ok(body) = &body {
        sent.push(&body[..body.len().min(FILE_BYTES)]);
    }
    let attempt = Act::Connected(format!("{method} {uri}"), sent.join(&b'\n'));
    state.record(attempt, is_whole).await;
    (StatusCode::FORBIDDEN, "The sandbox has no network.\n").into_response()
}
