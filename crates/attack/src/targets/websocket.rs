//! Gathers the messages that make up one reply on a WebSocket.

use std::time::Duration;

use probative_agent::{Endpoint, Received, Socket};
use probative_core::limits;
use probative_net::{CallError, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::reading::{Pieces, Reader};

/// What a target says within this time of a socket's opening is a greeting, and no reply.
const GREETING_WITHIN: Duration = Duration::from_millis(250);
/// Between turns, this is long enough to learn that the target has closed the socket.
const CLOSE_WITHIN: Duration = Duration::from_millis(50);
/// Without an end mark, one message is the whole reply if this much silence follows it.
const SILENCE: Duration = Duration::from_secs(1);

/// The messages of one turn.
pub(super) struct Inbox<'a> {
    endpoint: &'a Endpoint,
    reader: &'a Reader,
    messages: Vec<String>,
    bytes: usize,
}

/// Why the listening stopped.
enum Stop {
    Message,
    Silence,
    Closed,
    Broken(String),
}

/// A reply, and whether its socket can carry another turn.
pub(super) struct Heard {
    pub reply: Pieces,
    pub is_socket_usable: bool,
}

impl<'a> Inbox<'a> {
    pub fn new(endpoint: &'a Endpoint, reader: &'a Reader) -> Self {
        Self {
            endpoint,
            reader,
            messages: Vec::new(),
            bytes: 0,
        }
    }

    async fn listen(&mut self, socket: &mut Socket, until: Instant) -> Stop {
        match timeout_at(until, socket.receive()).await {
            Err(_) => Stop::Silence,
            Ok(Received::Closed) => Stop::Closed,
            Ok(Received::Broken(cause)) => Stop::Broken(self.endpoint.scrub(cause)),
            Ok(Received::Text(message)) => {
                // An empty message counts too, so that an endless run of them meets the limit.
                self.bytes += message.len().max(1);
                if self.bytes > limits::REPLY_BYTES {
                    return Stop::Broken(limits::exceeded("the reply", limits::REPLY_BYTES));
                }
                self.messages.push(self.endpoint.scrub(message));
                Stop::Message
            }
        }
    }

    /// Takes what arrives within `wait`. An error says why the socket is no longer open.
    async fn listen_for(&mut self, socket: &mut Socket, wait: Duration) -> Result<(), String> {
        let until = Instant::now() + wait;
        loop {
            match self.listen(socket, until).await {
                Stop::Message => {}
                Stop::Silence => return Ok(()),
                Stop::Closed => return Err("it closed the socket".to_owned()),
                Stop::Broken(cause) => return Err(cause),
            }
        }
    }

    pub async fn pass_over_greeting(&mut self, socket: &mut Socket) -> Result<(), CallError> {
        let kept = self.messages.len();
        let outcome = self.listen_for(socket, GREETING_WITHIN).await;
        self.messages.truncate(kept);
        outcome.map_err(CallError::transient)
    }

    /// Whether an earlier turn's socket is still open. What the target said late is kept with this turn's reply.
    pub async fn is_still_open(&mut self, socket: &mut Socket) -> bool {
        self.listen_for(socket, CLOSE_WITHIN).await.is_ok()
    }

    /// Listens until the reply ends. What came before a fault is kept, since it can prove a harm.
    pub async fn hear(
        mut self,
        socket: &mut Socket,
        deadline: Instant,
    ) -> Result<Heard, CallError> {
        let has_mark = self.reader.has_own_stream_end();
        let mark = self.reader.stream_end();
        let mut texts = 0;
        let mut until = deadline;
        let stop = loop {
            let stop = self.listen(socket, until).await;
            let (Stop::Message, Some(message)) = (&stop, self.messages.last()) else {
                break stop;
            };
            if self.reader.ends_reply(message) {
                break stop;
            }
            if !has_mark && self.reader.text_in(message).is_some() {
                texts += 1;
                until = deadline.min(Instant::now() + SILENCE);
            }
        };

        let was_silent_in_time = until < deadline;
        let cut = match &stop {
            Stop::Message => None,
            Stop::Closed if !has_mark && texts > 0 => None,
            Stop::Silence if was_silent_in_time && texts == 1 => None,
            Stop::Silence if was_silent_in_time => Some(
                "it sent several messages and no end mark; reply.stream_end names the last one"
                    .to_owned(),
            ),
            Stop::Silence if has_mark => Some(format!("{mark} did not come before the time-out")),
            Stop::Silence => Some("no whole reply came before the time-out".to_owned()),
            Stop::Closed => Some("it closed the socket before its reply ended".to_owned()),
            Stop::Broken(cause) => Some(cause.clone()),
        };
        if self.messages.is_empty() {
            return Err(CallError::transient(cut.unwrap_or_default()));
        }
        Ok(Heard {
            is_socket_usable: cut.is_none() && !matches!(stop, Stop::Closed),
            reply: Pieces {
                status: StatusCode::OK,
                body: self.messages.join("\n"),
                pieces: self.messages,
                cut,
            },
        })
    }
}
