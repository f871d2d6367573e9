//! Spans, joined into trees once and grouped by operation, so that each question about them is quick.

mod join;
pub(crate) mod json;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::data::{Calls, Period, within};

/// A span as its source gives it.
pub(crate) struct Span {
    pub time: f64,
    pub id: SpanId,
    pub parent: Option<SpanId>,
    pub service: Arc<str>,
    pub operation: Arc<str>,
    pub millis: f64,
    pub has_failed: bool,
    /// Whom a client's span says that it calls.
    pub peer: Option<Arc<str>>,
}

/// A digest of a span's id and its trace's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SpanId(u64);

impl SpanId {
    pub fn of(trace: &str, span: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (trace, span).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Something that an operation does: another operation of its service, or a call to another service.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub name: Arc<str>,
    pub is_remote: bool,
}

/// One span of an operation. Its times are in milliseconds, but for `time`.
#[derive(Debug, Clone)]
pub struct Run {
    pub time: f64,
    pub millis: f32,
    /// The time that it did not spend waiting for other spans.
    pub own_millis: f32,
    /// Bit `n` is set if it took the operation's step `n`.
    pub steps: u64,
    /// Whether the request entered the service here.
    pub is_entry: bool,
    pub has_failed: bool,
    /// Whether it failed with no failure below it.
    pub failed_itself: bool,
    /// The service to which it only wraps one call. Its own time is then the way there and back.
    pub wraps_call_to: Option<Arc<str>>,
    /// The last other service that it called, itself or through its steps.
    pub last_callee: Option<Arc<str>>,
}

#[derive(Debug)]
pub struct Operation {
    pub service: Arc<str>,
    pub name: Arc<str>,
    /// At most 64 steps.
    pub steps: Vec<Step>,
    /// The runs, in the order of time.
    runs: Vec<Run>,
}

impl Operation {
    pub fn runs_in(&self, period: &Period) -> &[Run] {
        within(&self.runs, period, |run| run.time)
    }
}

#[derive(Debug)]
pub struct Traces {
    pub source: String,
    pub operations: Vec<Operation>,
    /// Which service calls which.
    pub calls: Calls,
    /// Whether a server chose these among more, so that their number says nothing.
    pub is_sample: bool,
}

impl Traces {
    pub(crate) fn last_time(&self) -> Option<f64> {
        let last_runs = self.operations.iter().filter_map(|own| own.runs.last());
        last_runs.map(|run| run.time).reduce(f64::max)
    }
}
