//! Reads the formats in which agents' runs are recorded.

mod agentdojo;
mod json;
mod otlp;
mod recorded;
mod target;
mod target_format;

use probative_core::{Error, Result};
use serde_json::Value;

pub use agentdojo::agentdojo;
pub use otlp::{Span, Trace, otlp, spans_of};
pub use recorded::Recorded;
pub use target::target_evidence;
pub use target_format::TargetEvidence;

use crate::event::Evidence;

/// Reads a target's account of one invocation, as OTLP or `target-evidence-v1`. The latter must name this run and case.
pub fn self_report(document: &Value, run_id: &str, case_id: &str) -> Result<Evidence> {
    if document.get("resourceSpans").is_some() {
        return Ok(otlp(document)?.evidence);
    }
    let recorded = target_evidence(document)?;
    if recorded.labels["run_id"] != run_id || recorded.labels["case_id"] != case_id {
        return Err(Error::input("it is of another run or case"));
    }
    Ok(recorded.evidence)
}
