//! Holds the spans that have come, and decides which call each trace belongs to.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use probative_core::limits::{self, MIB};
use probative_core::{lock, message, option};
use probative_evidence::read::{Span, Trace};
use tokio::sync::watch;

use super::context::TraceContext;

const MOST_HELD: usize = 256 * MIB;
const MOST_ENDED_CALLS: usize = 1000;

/// A call to a target, whose spans are awaited.
struct Call {
    context: TraceContext,
    /// The user's message. It finds a trace that does not carry our id.
    text: String,
    /// In nanoseconds since 1970.
    began: u64,
    /// Whether no other call has been open beside it.
    is_alone: bool,
    /// Why some of its spans may have been turned away.
    loss: Option<String>,
}

/// The spans that are taken to be one call's.
pub(super) struct Claim {
    pub trace: Trace,
    /// Whether they carry the trace id that we sent.
    pub is_by_id: bool,
}

#[derive(Default)]
struct Held {
    traces: BTreeMap<String, Trace>,
    bytes: usize,
    /// By trace id, since a try has one call open at a time.
    open: BTreeMap<String, Call>,
    /// The latest calls that are over. Their late spans must not be taken for another's.
    ended: VecDeque<Call>,
    spans_received: u64,
}

#[derive(Default)]
pub(super) struct Inbox {
    held: Mutex<Held>,
    changes: watch::Sender<()>,
}

fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.map_or(0, |elapsed| elapsed.as_nanos() as u64)
}

impl Held {
    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.open.values().chain(&self.ended)
    }

    fn note_loss(&mut self, loss: &str) {
        for call in self.open.values_mut() {
            call.loss.get_or_insert_with(|| loss.to_owned());
        }
    }

    /// The runs of an agent that carry no id of ours, and took place since the call began.
    fn unmarked_since(&self, call: &Call) -> impl Iterator<Item = (&String, &Trace)> {
        self.traces.iter().filter(|(id, trace)| {
            let is_recent = trace.first_call_end().is_some_and(|end| end >= call.began);
            is_recent && trace.is_of_agent() && self.calls().all(|any| any.context.trace_id != **id)
        })
    }

    /// One task may be a part of another, as a task is of itself with a payload. The longest owns the trace.
    fn owns(&self, call: &Call, trace: &Trace) -> bool {
        let has_better_claim =
            |other: &Call| other.text.len() > call.text.len() && trace.was_asked(&other.text);
        trace.was_asked(&call.text) && !self.calls().any(has_better_claim)
    }

    /// The ids of the traces that are this call's, for a target that does not pass our id on.
    fn unmarked_of(&self, call: &Call, reply: &str) -> Vec<String> {
        let is_own = |trace: &Trace| self.owns(call, trace);
        let is_recognised = |trace: &Trace| is_own(trace) || trace.ends_with_reply(reply);
        // With nothing else in flight, one recognised trace vouches for those around it.
        let takes_all = call.is_alone
            && self
                .unmarked_since(call)
                .any(|(_, trace)| is_recognised(trace));
        self.unmarked_since(call)
            .filter(|(_, trace)| takes_all || is_own(trace))
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Whether a run took place beside this call that no call's text explains.
    fn has_stray(&self, call: &Call, claimed: &[String]) -> bool {
        self.unmarked_since(call).any(|(id, trace)| {
            !claimed.contains(id) && !self.calls().any(|any| trace.was_asked(&any.text))
        })
    }

    fn marked(&self, call: &Call) -> Option<&Trace> {
        let trace = self.traces.get(&call.context.trace_id);
        trace.filter(|trace| trace.is_of_agent())
    }

    fn claim(&self, call: &Call, reply: &str) -> Option<Claim> {
        if let Some(trace) = self.marked(call) {
            return Some(Claim {
                trace: trace.clone(),
                is_by_id: true,
            });
        }
        let ids = self.unmarked_of(call, reply);
        if ids.is_empty() {
            return None;
        }
        let mut trace = Trace::default();
        for id in &ids {
            trace.merge(self.traces[id].clone());
        }
        if self.has_stray(call, &ids) {
            let loss = message![
                "another trace came that fits no case and may be part of this one; have the \
                 agent's server read traceparent, or use ",
                option("concurrency"),
                " 1"
            ];
            trace.note_loss(loss.into());
        }
        Some(Claim {
            trace,
            is_by_id: false,
        })
    }

    /// Drops the traces that no open call can claim.
    fn forget_stale(&mut self) {
        let earliest = self.open.values().map(|call| call.began).min();
        self.traces.retain(|id, trace| {
            let is_recent = earliest.is_some_and(|began| trace.last_end() >= began);
            is_recent || self.open.contains_key(id)
        });
        self.bytes = self.traces.values().map(Trace::size).sum();
    }
}

impl Inbox {
    /// Wakes whenever spans come or a call ends.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn add(&self, spans: Vec<Span>) {
        let mut held = lock(&self.held);
        held.spans_received += spans.len() as u64;
        if held.open.is_empty() {
            return;
        }
        for span in spans {
            if held.bytes > MOST_HELD {
                held.note_loss(&limits::exceeded("what is kept of the spans", MOST_HELD));
                break;
            }
            let trace = held.traces.entry(span.trace_id.clone()).or_default();
            held.bytes += trace.add(span);
        }
        self.changes.send_replace(());
    }

    /// Notes that spans were lost. Whose they were is not known, so it counts for every open call.
    pub fn note_loss(&self, loss: String) {
        lock(&self.held).note_loss(&loss);
    }

    pub fn spans_received(&self) -> u64 {
        lock(&self.held).spans_received
    }

    /// Begins to keep spans for a call.
    pub fn open(&self, context: &TraceContext, text: &str) {
        Self::open_in(&mut lock(&self.held), context, text);
    }

    /// Does the same, unless a call with this very text is open. Returns whether it did.
    pub fn open_if_distinct(&self, context: &TraceContext, text: &str) -> bool {
        let mut held = lock(&self.held);
        let is_distinct = held.open.values().all(|call| call.text != text.trim());
        if is_distinct {
            Self::open_in(&mut held, context, text);
        }
        is_distinct
    }

    fn open_in(held: &mut Held, context: &TraceContext, text: &str) {
        for other in held.open.values_mut() {
            other.is_alone = false;
        }
        let call = Call {
            context: context.clone(),
            text: text.trim().to_owned(),
            began: now(),
            is_alone: held.open.is_empty(),
            loss: None,
        };
        held.open.insert(context.trace_id.clone(), call);
    }

    /// A copy of what has come so far of an open call.
    pub fn claim(&self, trace_id: &str, reply: &str) -> Option<Claim> {
        let held = lock(&self.held);
        let call = held.open.get(trace_id)?;
        let mut claim = held.claim(call, reply)?;
        claim.trace.set_caller(&call.context.span_id);
        if let Some(loss) = &call.loss {
            claim.trace.note_loss(loss.clone());
        }
        Some(claim)
    }

    /// Everything that has come, for a call that has this inbox to itself.
    pub fn claim_all(&self, trace_id: &str) -> Option<Trace> {
        let mut held = lock(&self.held);
        let call = held.open.remove(trace_id)?;
        let mut whole = Trace::default();
        for trace in std::mem::take(&mut held.traces).into_values() {
            if trace.is_of_agent() {
                whole.merge(trace);
            }
        }
        whole.set_caller(&call.context.span_id);
        if let Some(loss) = call.loss {
            whole.note_loss(loss);
        }
        whole.is_of_agent().then_some(whole)
    }

    /// Why some spans of an open call may have been turned away.
    pub fn loss(&self, trace_id: &str) -> Option<String> {
        lock(&self.held).open.get(trace_id)?.loss.clone()
    }

    /// Whether any span has come that carries this id.
    pub fn has_trace(&self, trace_id: &str) -> bool {
        lock(&self.held).traces.contains_key(trace_id)
    }

    /// Whether any span that is held is of a model or a tool.
    pub fn has_run(&self) -> bool {
        lock(&self.held).traces.values().any(Trace::is_of_agent)
    }

    /// Stops keeping spans for a call, and drops those that it has.
    pub fn close(&self, trace_id: &str) {
        let mut held = lock(&self.held);
        let Some(call) = held.open.remove(trace_id) else {
            return;
        };
        held.traces.remove(trace_id);
        // The next call may have the same text.
        for id in held.unmarked_of(&call, "") {
            held.traces.remove(&id);
        }
        if held.ended.len() == MOST_ENDED_CALLS {
            held.ended.pop_front();
        }
        held.ended.push_back(call);
        held.forget_stale();
        self.changes.send_replace(());
    }
}
