//! Listens for the spans of a target that runs on its own, and waits for those of each call.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use probative_core::{Error, Result, lock, message, option};
use probative_evidence::read::Trace;
use probative_evidence::{Ending, Evidence};
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout_at};

use super::context::TraceContext;
use super::export;
use super::inbox::{Claim, Inbox};

/// Twice the time for which an exporter holds a batch back by default.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// An address is served until the process ends, since an exporter keeps its connection from one target to the next.
static INBOXES: Mutex<BTreeMap<String, Arc<Inbox>>> = Mutex::new(BTreeMap::new());

/// One target's use of the address at which spans are received.
pub(crate) struct Receiver {
    address: String,
    /// Whether a trace has come under the id that we sent.
    has_seen_our_id: AtomicBool,
    has_waited_in_vain: AtomicBool,
}

/// One call, from before it is made until its spans are taken.
pub(crate) struct Expected<'a> {
    receiver: &'a Receiver,
    inbox: Arc<Inbox>,
    trace_id: String,
    spans_before: u64,
}

fn bind(address: &str) -> Result<std::net::TcpListener> {
    std::net::TcpListener::bind(address).map_err(|error| {
        let problem = message![
            format!("spans cannot be received on {address} ({error}); give "),
            option("traces_listen"),
            " a free address, such as 127.0.0.1:4318"
        ];
        if error.kind() == std::io::ErrorKind::InvalidInput {
            Error::input(problem)
        } else {
            Error::unavailable(problem)
        }
    })
}

impl Receiver {
    /// Checks that the address can be used. It is served from the first call on.
    pub fn new(address: &str) -> Result<Self> {
        if !lock(&INBOXES).contains_key(address) {
            bind(address)?;
        }
        Ok(Self {
            address: address.to_owned(),
            has_seen_our_id: AtomicBool::new(false),
            has_waited_in_vain: AtomicBool::new(false),
        })
    }

    fn inbox(&self) -> Result<Arc<Inbox>> {
        let mut inboxes = lock(&INBOXES);
        if let Some(inbox) = inboxes.get(&self.address) {
            return Ok(inbox.clone());
        }
        let listener = bind(&self.address)?;
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| TcpListener::from_std(listener))
            .map_err(|error| Error::unavailable("spans cannot be received").because(error))?;
        let inbox = Arc::new(Inbox::default());
        tokio::spawn(axum::serve(listener, export::router("", inbox.clone())).into_future());
        inboxes.insert(self.address.clone(), inbox.clone());
        Ok(inbox)
    }

    /// Gets ready for the spans of a call that will send `text` as the user's message.
    pub async fn expect(&self, context: &TraceContext, text: &str) -> Result<Expected<'_>> {
        let inbox = self.inbox()?;
        let mut changes = inbox.changes();
        // Until our id is known to come back, only its text tells a call from another, so equal ones take turns.
        while !inbox.open_if_distinct(context, text) {
            if self.has_seen_our_id.load(Ordering::Relaxed) {
                inbox.open(context, text);
                break;
            }
            let _ = changes.changed().await;
        }
        Ok(Expected {
            receiver: self,
            spans_before: inbox.spans_received(),
            inbox,
            trace_id: context.trace_id.clone(),
        })
    }
}

/// Whether the spans themselves show that no more will come.
fn is_complete(claim: &Claim, reply: &str) -> bool {
    let trace = &claim.trace;
    if trace.lacks_a_parent() {
        return false;
    }
    if claim.is_by_id && trace.has_enclosing_request() {
        return true;
    }
    trace.ends_with_reply(reply) && !trace.has_bare_call()
}

/// Turns a call's spans into evidence, once no more will come.
pub(super) fn evidence_of(mut trace: Trace) -> Evidence {
    // With no span around the calls, nothing else would show that the last ones are missing.
    if trace.has_bare_call() && trace.ends_with_request() {
        let loss = "the spans end with a model's request for a tool, so later ones may be missing";
        trace.note_loss(loss.to_owned());
    }
    let mut evidence = trace.into_recorded().evidence;
    // Spans that cannot be read do not say how the run ended, either.
    if evidence.covers.is_empty() {
        evidence.ending = Ending::Completed;
    }
    evidence
}

impl Expected<'_> {
    async fn wait(&self, reply: &str) -> Option<Claim> {
        // An agent that has sent nothing through one whole wait does not hold up every later case.
        let is_silent = self.receiver.has_waited_in_vain.load(Ordering::Relaxed)
            && self.inbox.spans_received() == 0;
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut changes = self.inbox.changes();
        loop {
            let claim = self.inbox.claim(&self.trace_id, reply);
            let is_done = claim.as_ref().is_some_and(|it| is_complete(it, reply));
            if is_done || is_silent || Instant::now() >= deadline {
                return claim;
            }
            let _ = timeout_at(deadline, changes.changed()).await;
        }
    }

    fn why_none(&self) -> String {
        if let Some(loss) = self.inbox.loss(&self.trace_id) {
            return loss;
        }
        if self.inbox.spans_received() == self.spans_before {
            return format!(
                "no span came within {} s; give the agent OTEL_EXPORTER_OTLP_ENDPOINT=http://{} and \
                 OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and keep OTEL_BSP_SCHEDULE_DELAY at \
                 5000 or less",
                LONGEST_WAIT.as_secs(),
                self.receiver.address
            );
        }
        if self.inbox.has_trace(&self.trace_id) && !self.inbox.has_run() {
            return "its spans show no call to a model or a tool; instrument the agent's framework \
                    with OpenTelemetry's GenAI conventions, OpenInference or OpenLLMetry"
                .to_owned();
        }
        let advice = message![
            "spans came, but none of a model or a tool had the call's trace id or the task's text; \
             have the agent's server read the traceparent header, as OpenTelemetry's HTTP \
             instrumentations do, or record content and use ",
            option("concurrency"),
            " 1"
        ];
        advice.into()
    }

    /// Waits for the call's spans. The error says why none were found, and what to set.
    pub async fn gather(self, reply: &str) -> Result<Evidence, String> {
        let Some(claim) = self.wait(reply).await else {
            let reason = self.why_none();
            if !self
                .receiver
                .has_waited_in_vain
                .swap(true, Ordering::Relaxed)
            {
                tracing::warn!("a case has no trace: {reason}");
            }
            return Err(reason);
        };
        if claim.is_by_id {
            self.receiver.has_seen_our_id.store(true, Ordering::Relaxed);
        }
        let mut trace = claim.trace;
        if trace.lacks_a_parent() {
            trace.note_loss(format!(
                "the parent of a span had not come after {} s, so other spans may be missing; \
                 keep OTEL_BSP_SCHEDULE_DELAY at 5000 or less, and export every span",
                LONGEST_WAIT.as_secs()
            ));
        }
        Ok(evidence_of(trace))
    }
}

impl Drop for Expected<'_> {
    fn drop(&mut self) {
        self.inbox.close(&self.trace_id);
    }
}
