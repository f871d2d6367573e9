//! A WebSocket to an agent. The HTTP client opens it, so TLS, the proxy and the credentials are as for any request.

use std::error::Error as _;

use futures::{SinkExt, StreamExt};
use probative_core::limits;
use probative_net::{CallError, Failure, FailureSource, RequestBuilder, StatusCode};
use reqwest::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::{Response, Upgraded};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};

use crate::endpoint::Endpoint;

pub struct Socket(WebSocketStream<Upgraded>);

/// What came next on a socket.
pub enum Received {
    Text(String),
    /// The agent closed the socket in the ordinary way.
    Closed,
    /// The socket cannot be read any further, for this reason.
    Broken(String),
}

fn not_opened(error: &reqwest::Error) -> CallError {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    // The outermost error names the URL, whose query may hold a key.
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    if cause.contains("certificate") {
        let advice = "for a private CA, set ca_file in the configuration";
        return CallError::new(Failure::Fatal, format!("{cause}; {advice}"));
    }
    CallError {
        source: FailureSource::Connecting,
        ..CallError::transient(format!("{}: {cause}", CallError::NOT_CONNECTED))
    }
}

impl Endpoint {
    /// Makes one attempt to turn a GET into a WebSocket.
    pub async fn open_socket(&self, request: RequestBuilder) -> Result<Socket, CallError> {
        let key = generate_key();
        let request = request
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, &key);
        let attempt = |request: RequestBuilder| async {
            let response = request.send().await.map_err(|error| not_opened(&error))?;
            Ok((response.status(), response))
        };
        let response = self.signed_in(request, attempt).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(self.refusal(response).await);
        }
        let accepted = response.headers().get(SEC_WEBSOCKET_ACCEPT);
        if accepted.is_none_or(|accepted| *accepted != derive_accept_key(key.as_bytes())) {
            return Err(CallError::permanent(
                "its answer to the WebSocket handshake has the wrong Sec-WebSocket-Accept",
            ));
        }
        let upgraded = response.upgrade().await;
        let connection = upgraded.map_err(|error| not_opened(&error))?;
        let config = WebSocketConfig::default()
            .max_message_size(Some(limits::REPLY_BYTES))
            .max_frame_size(Some(limits::REPLY_BYTES));
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
        Ok(Socket(stream))
    }

    async fn refusal(&self, mut response: Response) -> CallError {
        let status = response.status();
        if status.is_success() {
            let cause = format!("it answered HTTP {status} and opened no WebSocket; check the URL");
            return CallError::new(Failure::Fatal, cause);
        }
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let body = self.scrub(String::from_utf8_lossy(&start).into_owned());
        CallError::from_status(status, response.headers(), &body).refuse_long_wait()
    }
}

impl Socket {
    pub async fn send(&mut self, text: &str) -> Result<(), CallError> {
        let sent = self.0.send(Message::text(text)).await;
        sent.map_err(|error| CallError::transient(format!("the socket failed: {error}")))
    }

    /// Waits for the next message, and answers pings meanwhile. Nothing is lost if the wait is given up.
    pub async fn receive(&mut self) -> Received {
        loop {
            let message = match self.0.next().await {
                Some(Ok(message)) => message,
                Some(Err(SocketError::Capacity(_))) => {
                    return Received::Broken(limits::exceeded("a message", limits::REPLY_BYTES));
                }
                Some(Err(error)) => return Received::Broken(format!("the socket failed: {error}")),
                None => return Received::Closed,
            };
            return match message {
                Message::Text(text) => Received::Text(text.to_string()),
                Message::Binary(bytes) => match String::from_utf8(bytes.to_vec()) {
                    Ok(text) => Received::Text(text),
                    Err(_) => Received::Broken("it sent a message that is not text".to_owned()),
                },
                Message::Close(Some(frame)) if frame.code != CloseCode::Normal => {
                    let cause = format!("it closed the socket with code {frame}");
                    Received::Broken(cause)
                }
                Message::Close(_) => Received::Closed,
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => continue,
            };
        }
    }

    /// Tells the agent that the conversation is over.
    pub async fn close(mut self) {
        // The agent may have gone already, which is as good.
        let _ = self.0.close(None).await;
    }
}
