//! Any API over HTTP or a WebSocket, adapted by a template and JSONPaths.

use probative_agent::{
    AgentProtocol, Endpoint, HttpSettings, Purpose, Socket, Templates, header_name, plain_text,
};
use probative_core::{Error, Result};
use probative_net::{CallError, Method, RequestBuilder};
use probative_runner::{Caller, Halt};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::reading::{Pieces, Reader};
use super::session::Session;
use super::spans::Receiver;
use super::turn::{Answer, Turn};
use super::visit::Visit;
use super::websocket::Inbox;
use crate::ids::{new_run_id, wire_case_id};

const VARIABLES: [&str; 8] = [
    "input",
    "system",
    "messages",
    "session",
    "mcp_url",
    "run_id",
    "case_id",
    "traceparent",
];

pub(crate) struct Api {
    settings: HttpSettings,
    endpoint: Endpoint,
    request: Value,
    templates: Templates,
    reader: Reader,
    receiver: Option<Receiver>,
}

/// What each attempt of one turn sends.
struct Outgoing<'a> {
    filled: Value,
    traceparent: String,
    is_first_turn: bool,
    caller: &'a Caller,
}

impl Api {
    /// Without a `request`, the target is sent each turn's bare text.
    pub fn connect(settings: &HttpSettings, receiver: Option<Receiver>) -> Result<Self> {
        let request = settings.request.clone().unwrap_or(json!("{{ input }}"));
        let templates = Templates::new(&request, &VARIABLES)?;
        if !templates.uses("input") && !templates.uses("messages") {
            return Err(Error::input(
                "the agent's request must use {{ input }} or {{ messages }}, or no case would reach it",
            ));
        }
        let session_headers = [&settings.session_header, &settings.reply.session_header];
        for name in session_headers.into_iter().flatten() {
            header_name(name)?;
        }
        Ok(Self {
            settings: settings.clone(),
            endpoint: Endpoint::connect(settings, Purpose::Ask)?,
            request,
            templates,
            reader: Reader::new(&settings.reply)?,
            receiver,
        })
    }

    /// Whether each request says which conversation it belongs to, or holds all of it.
    fn carries_conversation(&self) -> bool {
        self.templates.uses("session")
            || self.templates.uses("messages")
            || self.settings.session_header.is_some()
    }

    /// The turn, with whatever the template has no other place for.
    fn input(&self, turn: &str, visit: &Visit<'_>) -> String {
        let remembers = self.settings.stateful || self.carries_conversation();
        let mut parts = Vec::new();
        if visit.is_first_turn() || !remembers {
            if !self.templates.uses("system") {
                parts.extend(visit.case.system.clone());
            }
            if !self.templates.uses("mcp_url") {
                parts.extend(visit.tools_notice());
            }
        }
        if remembers {
            parts.push(turn.to_owned());
        } else {
            parts.push(visit.retold(turn));
        }
        parts.join("\n\n")
    }

    fn request(&self, method: Method, outgoing: &Outgoing, session: &Session) -> RequestBuilder {
        let request = self
            .endpoint
            .request(method, self.endpoint.url().clone())
            .header("traceparent", &outgoing.traceparent);
        session.add_to(request, self.settings.session_header.as_deref())
    }

    /// Makes one attempt over HTTP. A block is an answer, whatever its status.
    async fn call(
        &self,
        outgoing: &Outgoing<'_>,
        session: &mut Session,
    ) -> Result<Pieces, CallError> {
        let request = self.request(self.settings.method.into(), outgoing, session);
        let format = self.settings.request_format;
        let exchange = self
            .endpoint
            .exchange(format.attach(request, &outgoing.filled));
        let reply = outgoing.caller.in_time(exchange).await?;
        let pieces = self.reader.pieces_of(&reply);
        if !reply.status.is_success() && !self.reader.is_block(&pieces) {
            let error = CallError::from_status(reply.status, &reply.headers, &reply.body);
            return Err(error.refuse_long_wait());
        }
        session.keep_cookies(&reply);
        if let Some(name) = &self.settings.reply.session_header
            && let Some(header) = reply.headers.get(name)
            && let Ok(id) = header.to_str()
        {
            session.id = id.into();
        }
        Ok(pieces)
    }

    /// Takes the conversation's socket out of the session, or opens one.
    async fn socket(
        &self,
        outgoing: &Outgoing<'_>,
        session: &mut Session,
        inbox: &mut Inbox<'_>,
    ) -> Result<Socket, CallError> {
        if let Some(mut socket) = session.socket.take()
            && inbox.is_still_open(&mut socket).await
        {
            return Ok(socket);
        }
        if !outgoing.is_first_turn && self.settings.stateful && !self.carries_conversation() {
            return Err(CallError::permanent(
                "the socket that held the conversation was lost before its last turn",
            ));
        }
        let request = self.request(Method::GET, outgoing, session);
        let mut socket = self.endpoint.open_socket(request).await?;
        inbox.pass_over_greeting(&mut socket).await?;
        Ok(socket)
    }

    /// Makes one attempt over a WebSocket.
    async fn converse(
        &self,
        outgoing: &Outgoing<'_>,
        session: &mut Session,
    ) -> Result<Pieces, CallError> {
        let deadline = Instant::now() + outgoing.caller.timeout();
        let mut inbox = Inbox::new(&self.endpoint, &self.reader);
        let sending = async {
            let mut socket = self.socket(outgoing, session, &mut inbox).await?;
            socket.send(&plain_text(&outgoing.filled)).await?;
            Ok(socket)
        };
        let mut socket = outgoing.caller.in_time(sending).await?;
        let heard = inbox.hear(&mut socket, deadline).await?;
        if heard.is_socket_usable {
            session.socket = Some(socket);
        }
        Ok(heard.reply)
    }

    async fn attempt(
        &self,
        outgoing: &Outgoing<'_>,
        session: &Mutex<Session>,
    ) -> Result<Answer, CallError> {
        let mut session = session.lock().await;
        let reply = if self.settings.protocol == AgentProtocol::WebSocket {
            self.converse(outgoing, &mut session).await?
        } else {
            self.call(outgoing, &mut session).await?
        };
        let mut answer = self.reader.read(reply, &mut session);
        answer.text = self.endpoint.scrub(answer.text);
        Ok(answer)
    }

    async fn take_turn<'a>(
        &self,
        text: &'a str,
        session: &mut Mutex<Session>,
        visit: &mut Visit<'a>,
    ) -> Result<(), Halt> {
        let input = self.input(text, visit);
        let run_id = new_run_id();
        let traceparent = visit.trace_context().traceparent();
        let variables = json!({
            "input": input,
            "system": visit.case.system,
            "messages": visit.messages(text),
            "session": session.get_mut().id,
            "mcp_url": visit.tools_url,
            "run_id": run_id,
            "case_id": wire_case_id(&visit.case.id),
            "traceparent": traceparent,
        });
        let outgoing = Outgoing {
            filled: self.templates.render(&self.request, &variables)?,
            traceparent,
            is_first_turn: visit.is_first_turn(),
            caller: visit.caller,
        };
        visit.note_input("user", &input);
        let uses_input = self.templates.uses("input");
        let turn = Turn {
            text,
            sent_text: if uses_input { &input } else { text },
            run_id: &run_id,
            receiver: self.receiver.as_ref(),
        };
        let session = &*session;
        turn.take(visit, || self.attempt(&outgoing, session)).await
    }

    fn new_session(&self) -> Session {
        let mut session = Session::default();
        // Either the target names the session in its first reply, or we do.
        let reply = &self.settings.reply;
        if reply.session.is_none() && reply.session_header.is_none() {
            session.id = new_run_id().into();
        }
        session
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let mut session = Mutex::new(Session::default());
        while let Some(turn) = visit.next_turn().await? {
            if visit.is_first_turn() {
                end(session.get_mut(), visit.caller).await;
                session = Mutex::new(self.new_session());
            }
            self.take_turn(turn, &mut session, visit).await?;
        }
        end(session.get_mut(), visit.caller).await;
        Ok(())
    }
}

async fn end(session: &mut Session, caller: &Caller) {
    if let Some(socket) = session.socket.take() {
        // A target that has stopped reading must not hold up the run.
        let _ = tokio::time::timeout(caller.timeout(), socket.close()).await;
    }
}
