//! Helpers for the JSON that the readers share.

use serde_json::Value;

/// Returns an array's items. Any other value counts as an empty array.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Looks for the marks that collectors leave where they cut or hid something, and describes the first.
pub(super) fn marked_loss(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => {
            let lower = text.to_ascii_lowercase();
            if lower.contains("[truncated") {
                Some("a text was truncated")
            } else if lower.contains("[redacted]") {
                Some("a value was redacted")
            } else {
                None
            }
        }
        Value::Array(items) => items.iter().find_map(marked_loss),
        Value::Object(members) => members.values().find_map(marked_loss),
        _ => None,
    }
}
