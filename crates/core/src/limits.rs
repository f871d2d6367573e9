//! Limits on input, set well above what real alerts need. `docs/limits.md` lists them for users.

use serde_json::Value;

use crate::error::{Error, Result};

pub const MIB: usize = 1024 * 1024;
pub const ROW_BYTES: usize = 8 * MIB;
pub const FIELD_BYTES: usize = 2 * MIB;
pub const REPLY_BYTES: usize = 4 * MIB;
/// What a row or a request's body may take once it is parsed, as [`crate::JsonWeight`] tells it.
pub const PARSED_BYTES: usize = 96 * MIB;
pub const COLUMNS: usize = 20_000;
pub const NESTING: usize = 64;

pub fn exceeded(what: &str, limit: usize) -> String {
    format!("{what} is over the limit of {} MiB", limit / MIB)
}

pub fn too_deep() -> String {
    format!("nesting is deeper than the limit of {NESTING} levels")
}

/// Refuses a value that holds an oversized text or is nested too deeply.
pub fn check_value(value: &Value) -> Result<()> {
    check_at_depth(value, 1)
}

fn check_at_depth(value: &Value, depth: usize) -> Result<()> {
    match value {
        Value::String(text) if text.len() > FIELD_BYTES => {
            Err(Error::input(exceeded("the field", FIELD_BYTES)))
        }
        Value::Array(_) | Value::Object(_) if depth >= NESTING => Err(Error::input(too_deep())),
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| check_at_depth(item, depth + 1)),
        Value::Object(members) => members
            .values()
            .try_for_each(|member| check_at_depth(member, depth + 1)),
        _ => Ok(()),
    }
}

/// Describes a JSON syntax error, naming our nesting limit in place of the parser's own, deeper one.
pub fn describe_json_error(error: &serde_json::Error) -> String {
    if is_nesting_error(error) {
        too_deep()
    } else {
        format!("not valid JSON ({error})")
    }
}

/// Whether the JSON parser gave up on nesting. Its errors say so only in their text.
pub fn is_nesting_error(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit")
}
