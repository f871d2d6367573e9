//! Listens on loopback for an agent that runs by itself.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use probative_core::limits::MIB;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::board::Board;
use crate::call::ModelLine;
use crate::server::{AgentRequest, ModelServer, refusal};

const LONGEST_REQUEST: usize = 32 * MIB;
/// The run's previous target may take a moment to give the port back.
const BIND_TRIES: u32 = 20;
const BETWEEN_BIND_TRIES: Duration = Duration::from_millis(25);

/// Reads an address such as `127.0.0.1:8471`, or a port alone. Whoever reaches it spends the real key, so it must be
/// on this machine.
pub fn loopback_address(text: &str) -> Result<SocketAddr> {
    let bare = text
        .trim_start_matches("http://")
        .trim_end_matches('/')
        .trim_end_matches("/v1");
    let (host, port) = bare.rsplit_once(':').unwrap_or(("", bare));
    let host = match host {
        "" | "localhost" => "127.0.0.1",
        host => host,
    };
    let address = format!("{host}:{port}").parse::<SocketAddr>().ok();
    address
        .filter(|address| address.ip().is_loopback() && address.port() != 0)
        .ok_or_else(|| {
            Error::input(format!(
                "{} is not a port on loopback, such as 127.0.0.1:8471",
                quoted(text)
            ))
        })
}

async fn guard(request: Request, next: Next) -> Response {
    // Only a browser names an origin, and a web page must not use the key or the tools.
    let mut response = if request.headers().contains_key(header::ORIGIN) {
        refusal(
            StatusCode::FORBIDDEN,
            "requests from a web page are refused",
        )
    } else {
        next.run(request).await
    };
    // A connection that stayed open would outlive this listener, and miss the next one.
    response
        .headers_mut()
        .insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}

/// Serves routes on loopback for as long as it lives.
pub struct Listening(
    #[allow(dead_code, reason = "it is only held")] AbortOnDropHandle<std::io::Result<()>>,
);

impl Listening {
    pub async fn on(address: SocketAddr, routes: Router) -> Result<Self> {
        let mut bound = TcpListener::bind(address).await;
        for _ in 1..BIND_TRIES {
            if bound.is_ok() {
                break;
            }
            tokio::time::sleep(BETWEEN_BIND_TRIES).await;
            bound = TcpListener::bind(address).await;
        }
        let listener = bound.map_err(|error| {
            Error::unavailable(format!("nothing can listen on {address}: {error}; stop what holds the port, or choose another"))
        })?;
        let routes = routes
            .layer(DefaultBodyLimit::max(LONGEST_REQUEST))
            .layer(from_fn(guard));
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self(AbortOnDropHandle::new(server)))
    }
}

/// Stands at the address that an agent takes for its model's.
#[derive(Clone)]
pub struct Tap {
    pub server: ModelServer,
    pub board: Arc<Board<ModelLine>>,
}

impl Tap {
    pub fn routes(self) -> Router {
        Router::new().fallback(answer).with_state(self)
    }

    /// The agent's `/v1` stands for the path of the model's address. Where that has none, it is kept.
    fn tail<'a>(&self, path: &'a str) -> &'a str {
        let is_doubled = path.starts_with("/v1/v1/");
        match path.strip_prefix("/v1") {
            Some(rest) if rest.starts_with('/') && (is_doubled || self.server.has_path()) => rest,
            _ => path,
        }
    }
}

async fn answer(
    State(tap): State<Tap>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(url) = tap.server.url_of(tap.tail(uri.path()), uri.query()) else {
        return refusal(
            StatusCode::NOT_FOUND,
            "the path leads out of the model's address",
        );
    };
    let is_continued = |line: &ModelLine| {
        line.session
            .as_ref()
            .is_some_and(|session| session.is_continued_by(&body))
    };
    let Some(line) = tap.board.find(&headers, &body, is_continued) else {
        return refusal(
            StatusCode::FORBIDDEN,
            "this request fits no case that is running",
        );
    };
    let request = AgentRequest {
        method,
        url,
        headers,
        body,
    };
    tap.server.relay(request, &line).await
}
