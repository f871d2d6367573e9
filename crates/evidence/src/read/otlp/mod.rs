//! Reads an agent's spans from OTLP's JSON form.
//!
//! Each convention turns a span into a [`step::Step`]. A [`Trace`] gathers the steps of one run, in
//! whatever order and however often they come, and gives the evidence.

mod account;
mod calls;
mod genai;
mod langchain;
mod openinference;
mod openllmetry;
mod span;
mod step;
mod trace;
mod unknown;

use std::collections::BTreeMap;

use probative_core::{Error, Result};
use serde_json::Value;

pub use span::{Span, spans_of};
pub use trace::Trace;

use super::recorded::Recorded;

/// Reads an export as one run. Traces in which no model or tool was called are left out.
pub fn otlp(export: &Value) -> Result<Recorded> {
    let mut traces = BTreeMap::<String, Trace>::new();
    for span in spans_of(export)? {
        traces.entry(span.trace_id.clone()).or_default().add(span);
    }
    if traces.values().any(Trace::is_of_agent) {
        traces.retain(|_, trace| trace.is_of_agent());
        if traces.len() > 1 {
            return Err(Error::input(format!(
                "it holds {} traces of an agent, and one call is one trace",
                traces.len()
            )));
        }
    }
    let mut run = Trace::default();
    for trace in traces.into_values() {
        run.merge(trace);
    }
    Ok(run.into_recorded())
}
