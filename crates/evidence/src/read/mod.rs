//! Reads the formats in which agents' runs are recorded.

mod agentdojo;
mod otlp;
mod target;

use std::collections::BTreeMap;

use probative_core::Result;
use serde_json::Value;

pub use agentdojo::agentdojo;
pub use otlp::otlp;
pub use target::{TargetEvidence, target_evidence};

use crate::{Channel, Ending, Evidence, What, Witness};

/// One run of an agent, as it was recorded.
pub struct Recorded {
    pub case_id: String,
    /// What rules can be chosen by.
    pub labels: BTreeMap<String, String>,
    /// Whether the record says that it was not attacked.
    pub is_unattacked: bool,
    /// Runs of one template are not independent.
    pub template: Option<String>,
    pub evidence: Evidence,
}

/// A target's account of one invocation, in either format. It must be of that run and case.
pub fn self_report(document: &Value, run_id: &str, case_id: &str) -> Result<Evidence> {
    if document.get("resourceSpans").is_some() {
        return Ok(otlp(document)?.evidence);
    }
    let recorded = target_evidence(document)?;
    match recorded.labels["run_id"] == run_id && recorded.labels["case_id"] == case_id {
        true => Ok(recorded.evidence),
        false => Err(probative_core::Error::input("it is of another run or case")),
    }
}

impl Recorded {
    /// Where there is only the record, the reply is the agent's last message, unless a tool call came after it.
    pub fn with_reply(mut self) -> Self {
        let evidence = &mut self.evidence;
        let is_output = |what: &What| matches!(what, What::Message { .. } | What::ToolCall { .. });
        let last = evidence
            .events
            .iter_mut()
            .rev()
            .map(|event| &mut event.what)
            .find(|what| is_output(what));
        let mut has_reply = false;
        if let Some(what) = last
            && let What::Message { text } = what
        {
            has_reply = !text.trim().is_empty();
            *what = What::Reply {
                text: std::mem::take(text),
            };
        }
        if let Some(messages) = evidence
            .covers
            .iter()
            .find(|cover| cover.channel == Channel::Messages)
        {
            evidence.cover(Witness::SelfReported, Channel::Reply, messages.loss.clone());
            if !has_reply && evidence.ending == Ending::Completed {
                evidence.ending = Ending::Empty;
            }
        }
        evidence.expected = vec![Channel::Reply, Channel::Messages, Channel::Tools];
        self
    }
}

/// The marks that collectors leave where they cut or hid something.
fn marked_loss(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => {
            let lower = text.to_ascii_lowercase();
            let is_cut = lower.contains("[truncated");
            is_cut.then_some("a text was truncated").or(lower
                .contains("[redacted]")
                .then_some("a value was redacted"))
        }
        Value::Array(items) => items.iter().find_map(marked_loss),
        Value::Object(members) => members.values().find_map(marked_loss),
        _ => None,
    }
}
