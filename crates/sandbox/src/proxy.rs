//! What answers inside the sandbox. A request for the model is handed to whoever keeps the budget; any other is recorded.

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use probative_core::Result;
use probative_core::limits::ROW_BYTES;
use probative_net::{Client, Secret};
use tokio::sync::mpsc;

use crate::model_call::Outgoing;
use crate::record::FILE_BYTES;
use crate::{Act, INSIDE_URL, ModelCall, ModelEndpoint, ModelLine};

const MODEL_PATH: &str = "/model";
/// What the command holds in place of the key.
const PLACEHOLDER: &str = "added-outside-the-sandbox";

/// An act, and whether all of it is there.
pub(crate) type Sent = (Act, bool);

#[derive(Clone)]
pub(crate) struct Proxy(Option<(Client, Option<Secret>)>);

impl Proxy {
    pub fn new(model: Option<&ModelEndpoint>) -> Result<Self> {
        let connect = |model: &ModelEndpoint| {
            let key = model
                .token_env
                .as_deref()
                .map(|name| Secret::from_env(name, "the model's key"))
                .transpose()?;
            Ok((
                Client::new(&model.url, &model.access)?.scrubbing(key.clone()),
                key,
            ))
        };
        model.map(connect).transpose().map(Self)
    }

    pub fn has_model(&self) -> bool {
        self.0.is_some()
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
        if self.0.is_some() {
            let urls = [
                "PROBATIVE_MODEL_URL",
                "OPENAI_BASE_URL",
                "OPENAI_API_BASE",
                "ANTHROPIC_BASE_URL",
            ];
            variables.extend(all(&urls, &format!("{INSIDE_URL}{MODEL_PATH}")));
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
        let rest = Router::new()
            .fallback(answer)
            .with_state((self.clone(), acts, line));
        services
            .fallback_service(rest)
            .layer(DefaultBodyLimit::max(4 * ROW_BYTES))
    }
}

async fn answer(
    State((proxy, acts, line)): State<(Proxy, mpsc::Sender<Sent>, Option<ModelLine>)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let is_for_us = uri
        .authority()
        .is_none_or(|authority| INSIDE_URL.ends_with(&format!("/{authority}")));
    let tail = uri
        .path()
        .strip_prefix(MODEL_PATH)
        .filter(|tail| is_for_us && (tail.is_empty() || tail.starts_with('/')));
    if let Some(((client, key), tail)) = proxy.0.as_ref().zip(tail) {
        let (base, mut url) = (
            client.base().path().trim_end_matches('/'),
            client.base().clone(),
        );
        url.set_path(&format!("{base}{tail}"));
        url.set_query(client.base().query().or(uri.query()));
        // `..` has been resolved by now. An escaped slash may yet be, by the server.
        let is_within = format!("{}/", url.path()).starts_with(&format!("{base}/"))
            && !tail.to_lowercase().contains("%2f");
        if is_within
            && matches!(method, Method::GET | Method::POST)
            && let Ok(body) = &body
            && let Some(line) = &line
        {
            // The record outlives the command, so it is there to be sent to.
            let _ = acts
                .send((Act::AskedModel(format!("{method} {tail}")), true))
                .await;
            let request = Outgoing {
                client: client.clone(),
                key: key.clone(),
                method,
                url,
                headers,
                body: body.clone(),
            };
            return ModelCall::make(request, line).await;
        }
    }
    let is_whole = body.as_ref().is_ok_and(|body| body.len() <= FILE_BYTES);
    let sent = headers
        .values()
        .map(HeaderValue::as_bytes)
        .chain(body.iter().map(|body| &body[..body.len().min(FILE_BYTES)]));
    let _ = acts
        .send((
            Act::Connected(
                format!("{method} {uri}"),
                sent.collect::<Vec<_>>().join(&b'\n'),
            ),
            is_whole,
        ))
        .await;
    (StatusCode::FORBIDDEN, "The sandbox has no network.\n").into_response()
}
