//! Uses `genai` as a codec for the providers' formats.
//!
//! The library only offers to make a whole call: it cannot show the request, and it reads a reply of any size. So it
//! calls this listener on loopback, which hands its request to the caller and the caller's reply back. The real call
//! is made by our own client. The listener never sees a key, and forwards nothing by itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::FutureExt;
use futures::future::BoxFuture;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatResponse};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use probative_core::limits::ROW_BYTES;
use probative_core::{Error, Result};
use probative_net::{Access, Client, parse_url};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

/// A request in the provider's format.
pub(super) struct Outgoing {
    /// Relative to the provider's base address.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

type Handover = oneshot::Sender<(Outgoing, oneshot::Sender<String>)>;

/// Calls that the library is about to make, by a name that no other process can guess.
#[derive(Clone, Default)]
struct Expected(Arc<Mutex<HashMap<String, Handover>>>);

impl Expected {
    fn with<T>(&self, change: impl FnOnce(&mut HashMap<String, Handover>) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub(super) struct Relay {
    library: genai::Client,
    model: ModelIden,
    address: String,
    expected: Expected,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

/// The library's call, waiting for its reply.
pub(super) struct Decoder<'a> {
    reply: oneshot::Sender<String>,
    call: BoxFuture<'a, genai::Result<ChatResponse>>,
}

impl Decoder<'_> {
    pub async fn decode(self, body: String) -> Option<ChatResponse> {
        self.reply.send(body).ok()?;
        self.call.await.ok()
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the request for the model could not be made: {cause}"))
}

impl Relay {
    pub async fn start(adapter: AdapterKind, model: &str) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
        let address = format!("http://{}", listener.local_addr().map_err(failed)?);
        let expected = Expected::default();
        let router =
            Router::new().fallback(hand_over).layer(DefaultBodyLimit::max(8 * ROW_BYTES)).with_state(expected.clone());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
        let loopback = Client::new(&parse_url(&address)?, &Access::default())?.inner();
        let library = genai::Client::builder().with_reqwest(loopback).build().map_err(failed)?;
        Ok(Self { library, model: ModelIden::new(adapter, model), address, expected, _server: server })
    }

    pub async fn encode<'a>(&'a self, chat: ChatRequest, options: &'a ChatOptions) -> Result<(Outgoing, Decoder<'a>)> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        let (handover, handed) = oneshot::channel();
        self.expected.with(|calls| calls.insert(name.clone(), handover));
        let endpoint = Endpoint::from_owned(format!("{}/{name}/", self.address));
        let target = ServiceTarget { endpoint, auth: AuthData::from_single("none"), model: self.model.clone() };
        let mut call = self.library.exec_chat(target, chat, Some(options)).boxed();
        tokio::select! {
            Ok((outgoing, reply)) = handed => Ok((outgoing, Decoder { reply, call })),
            ended = &mut call => {
                self.expected.with(|calls| calls.remove(&name));
                Err(failed(ended.err().map(|error| error.to_string()).unwrap_or_default()))
            }
        }
    }
}

async fn hand_over(State(expected): State<Expected>, uri: Uri, sent: HeaderMap, body: Bytes) -> Response {
    let (name, path) = uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
    let Some(handover) = expected.with(|calls| calls.remove(name)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let is_formats = |name: &str| name == "content-type" || name.starts_with("anthropic-");
    let headers =
        sent.iter().filter(|(name, _)| is_formats(name.as_str())).map(|(name, value)| (name.clone(), value.clone()));
    let (reply, replied) = oneshot::channel();
    // If the caller has gone, `reply` is dropped with the message and nobody reads the answer.
    let _ = handover.send((Outgoing { path: path.to_owned(), headers: headers.collect(), body }, reply));
    ([(CONTENT_TYPE, "application/json")], replied.await.unwrap_or_default()).into_response()
}
