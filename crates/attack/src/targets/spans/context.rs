//! The W3C trace context under which a target is called.

use uuid::Uuid;

const SPAN_ID_DIGITS: usize = 16;

/// The trace that one try begins. All its turns and retries share it.
#[derive(Clone)]
pub(crate) struct TraceContext {
    pub trace_id: String,
    /// The span that stands for us. It is the parent of the target's first span.
    pub span_id: String,
}

impl TraceContext {
    pub fn new_trace_id() -> String {
        Uuid::new_v4().simple().to_string()
    }

    pub fn of_trace(trace_id: &str) -> Self {
        Self {
            trace_id: trace_id.to_owned(),
            span_id: trace_id.chars().take(SPAN_ID_DIGITS).collect(),
        }
    }

    /// The value of the `traceparent` header. Its last field asks the target to record the trace.
    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-01", self.trace_id, self.span_id)
    }
}
