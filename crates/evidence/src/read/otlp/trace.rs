//! The spans of one run, and what their shape says about whether all of them are there.

use std::collections::BTreeSet;

use probative_core::text::{excerpt, quoted};

use super::span::Span;
use super::step::{ModelCall, Part, Step};

const LONGEST_NAME: usize = 200;

/// The spans of one run of an agent.
#[derive(Clone, Default)]
pub struct Trace {
    pub(super) spans: Vec<Span>,
    fingerprints: BTreeSet<u64>,
    size: usize,
    /// The span from which we called the agent, which nobody exports.
    caller_id: Option<String>,
    /// Why some spans may be missing, though their shape does not show it.
    known_loss: Option<String>,
}

impl Trace {
    /// Adds a span, unless it is a copy of one that is there. Returns the memory that this took, in bytes.
    pub fn add(&mut self, mut span: Span) -> usize {
        // Spans without ids cannot be told from their copies.
        if span.id.is_some() && !self.fingerprints.insert(span.fingerprint) {
            return 0;
        }
        span.position = self.spans.len();
        let size = span.size();
        self.size += size;
        self.spans.push(span);
        size
    }

    /// Adds the spans of another trace of the same run.
    pub fn merge(&mut self, other: Self) {
        for span in other.spans {
            self.add(span);
        }
    }

    /// Roughly how many bytes of memory it takes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Names the span from which we called the agent, so that its absence is no loss.
    pub fn set_caller(&mut self, span_id: &str) {
        self.caller_id = Some(span_id.to_owned());
    }

    pub fn note_loss(&mut self, loss: String) {
        self.known_loss.get_or_insert(loss);
    }

    /// The names of the instrumentations that made its spans.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let names = self.spans.iter().map(|span| &*span.scope);
        names.filter(|name| !name.is_empty())
    }

    fn calls(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| span.step.is_read_call())
    }

    /// Whether it shows a call to a model or a tool, in any convention.
    pub fn is_of_agent(&self) -> bool {
        self.calls().next().is_some() || self.unknown_convention().is_some()
    }

    /// Says which convention that we do not read some of its calls follow.
    pub fn unknown_convention(&self) -> Option<String> {
        let named = self.spans.iter().find_map(|span| match span.step {
            Step::Unread(convention) => Some(convention.to_owned()),
            _ => None,
        });
        let convention = named.or_else(|| self.suspected_convention())?;
        Some(format!(
            "spans follow {convention}, which is not read; \
             use OpenTelemetry's GenAI conventions, OpenInference or OpenLLMetry"
        ))
    }

    /// Beside calls that were read, a telling attribute is only context that a framework copied.
    fn suspected_convention(&self) -> Option<String> {
        if self.calls().next().is_some() {
            return None;
        }
        self.spans.iter().find_map(|span| {
            let Step::Suspected(keys) = &span.step else {
                return None;
            };
            let mut signs = format!("attributes {keys}");
            if !span.scope.is_empty() {
                signs = format!("scope {}, {signs}", span.scope);
            }
            Some(format!(
                "an unknown convention ({})",
                excerpt(&signs, LONGEST_NAME)
            ))
        })
    }

    /// The spans whose parent is not among the spans.
    pub(super) fn tops(&self) -> impl Iterator<Item = &Span> {
        let ids: BTreeSet<&String> = self.spans.iter().flat_map(|span| &span.id).collect();
        self.spans.iter().filter(move |span| {
            let parent = span.parent_id.as_ref();
            parent.is_none_or(|parent| !ids.contains(parent))
        })
    }

    /// Finds a span whose parent should be there and is not.
    fn orphan(&self) -> Option<&Span> {
        let is_known_start =
            |span: &Span| span.parent_id.is_none() || span.parent_id == self.caller_id;
        // Once a trace's start is there, a remote parent is one of its own spans, and not its caller's.
        let started: BTreeSet<&str> = self
            .tops()
            .filter(|span| is_known_start(span))
            .map(|span| span.trace_id.as_str())
            .collect();
        self.tops().find(|span| {
            let is_entry = span.has_remote_parent && !started.contains(span.trace_id.as_str());
            !is_known_start(span) && !is_entry
        })
    }

    /// Says why some spans are missing, if any are known to be.
    pub(super) fn gap(&self) -> Option<String> {
        if let Some(loss) = &self.known_loss {
            return Some(loss.clone());
        }
        let orphan = self.orphan()?;
        Some(format!(
            "the parent of the span {} is missing, so other spans may be too",
            quoted(&orphan.name)
        ))
    }

    pub fn lacks_a_parent(&self) -> bool {
        self.orphan().is_some()
    }

    pub(super) fn model_calls(&self) -> impl Iterator<Item = (&Span, &ModelCall)> {
        self.spans.iter().filter_map(|span| match &span.step {
            Step::Model(call) => Some((span, call)),
            _ => None,
        })
    }

    pub(super) fn last_model_call(&self) -> Option<&ModelCall> {
        let last = self.model_calls().max_by_key(|(span, _)| span.end);
        last.map(|(_, call)| call)
    }

    /// When its first call ended, in nanoseconds since 1970 by the agent's clock.
    pub fn first_call_end(&self) -> Option<u64> {
        let calls = self.spans.iter();
        let calls = calls.filter(|span| !matches!(span.step, Step::Other));
        calls.map(|span| span.end).min()
    }

    /// When its last span ended, on the same clock.
    pub fn last_end(&self) -> u64 {
        self.spans.iter().map(|span| span.end).max().unwrap_or(0)
    }

    /// Whether a model was given this text as part of the user's last message.
    pub fn was_asked(&self, text: &str) -> bool {
        self.model_calls()
            .flat_map(|(_, call)| &call.input)
            .filter(|message| message.is_users())
            .any(|message| message.texts().any(|told| told.contains(text.trim())))
    }

    /// Whether this is the last thing that a model said.
    pub fn ends_with_reply(&self, reply: &str) -> bool {
        self.last_model_call().is_some_and(|call| {
            let said: String = call.output_parts().filter_map(Part::text).collect();
            !said.trim().is_empty() && said.trim() == reply.trim()
        })
    }

    /// Whether some call has no span around it, whose end would show that the run is over.
    pub fn has_bare_call(&self) -> bool {
        let parents: BTreeSet<_> = self.spans.iter().map(|span| &span.parent_id).collect();
        self.tops()
            .any(|span| span.step.is_read_call() && !parents.contains(&span.id))
    }

    /// Whether the last thing that a model did was to ask for a tool.
    pub fn ends_with_request(&self) -> bool {
        let is_call = |part: &Part| matches!(part, Part::Call(_));
        self.last_model_call()
            .is_some_and(|call| call.output_parts().any(is_call))
    }

    /// Whether it holds a server's span that lasted as long as every call.
    pub fn has_enclosing_request(&self) -> bool {
        self.tops().any(|request| {
            let is_inside = |call: &Span| request.start <= call.start && call.end <= request.end;
            request.is_request && self.calls().all(is_inside)
        })
    }
}
