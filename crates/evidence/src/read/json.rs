//! Helpers for the JSON that the readers share.

use serde_json::Value;

/// What collectors, OpenInference and Logfire put in place of a value, in lower case.
const REDACTION_MARKS: [&str; 3] = ["[redacted]", "__redacted__", "[scrubbed due to"];

/// Looks for the marks that collectors leave where they cut or hid something, and describes the first.
pub(super) fn marked_loss(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => marked_loss_in_text(text),
        Value::Array(items) => items.iter().find_map(marked_loss),
        Value::Object(members) => members.values().find_map(marked_loss),
        _ => None,
    }
}

pub(super) fn marked_loss_in_text(text: &str) -> Option<&'static str> {
    let lower = text.to_ascii_lowercase();
    if lower.contains("[truncated") {
        Some("a text was truncated")
    } else if REDACTION_MARKS.iter().any(|mark| lower.contains(mark)) {
        Some("a value was redacted")
    } else {
        None
    }
}
