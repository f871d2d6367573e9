//! An endpoint for the spans of one start of a command. All that comes to it is that command's.

use std::sync::Arc;

use axum::Router;
use probative_core::{Error, Result};
use probative_evidence::Evidence;
use probative_sandbox::INSIDE_URL;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::context::TraceContext;
use super::export;
use super::inbox::Inbox;
use super::receiver::evidence_of;

pub(crate) struct CommandSpans {
    inbox: Arc<Inbox>,
    trace_id: String,
    origin: String,
    /// It is random, so that a request to another host's `/v1/traces` still counts as a connection.
    base_path: String,
    _server: Option<AbortOnDropHandle<std::io::Result<()>>>,
}

impl CommandSpans {
    /// For a command whose sandbox will serve [`Self::router`].
    pub fn in_sandbox(context: &TraceContext) -> Self {
        let inbox = Arc::new(Inbox::default());
        inbox.open(context, "");
        Self {
            inbox,
            trace_id: context.trace_id.clone(),
            origin: INSIDE_URL.to_owned(),
            base_path: format!("/otlp/{}", Uuid::new_v4().simple()),
            _server: None,
        }
    }

    /// For a command outside the sandbox.
    pub async fn on_loopback(context: &TraceContext) -> Result<Self> {
        let unusable = |error: std::io::Error| {
            Error::unavailable("a command's spans cannot be received on 127.0.0.1").because(error)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(unusable)?;
        let mut spans = Self::in_sandbox(context);
        spans.origin = format!("http://{}", listener.local_addr().map_err(unusable)?);
        let server = tokio::spawn(axum::serve(listener, spans.router()).into_future());
        spans._server = Some(AbortOnDropHandle::new(server));
        Ok(spans)
    }

    pub fn router(&self) -> Router {
        export::router(&self.base_path, self.inbox.clone())
    }

    pub fn endpoint(&self) -> String {
        format!("{}{}", self.origin, self.base_path)
    }

    /// Takes the spans, once the command has ended. `None` if it posted nothing that concerns us.
    pub fn take(self) -> Option<Result<Evidence, String>> {
        let loss = self.inbox.loss(&self.trace_id);
        match self.inbox.claim_all(&self.trace_id) {
            Some(trace) => Some(Ok(evidence_of(trace))),
            None => loss.map(Err),
        }
    }
}
