//! Fields that exports keep inside other values.

use probative_core::{Error, Result, limits};
use serde_json::Value;

/// The name in a `{"name": …, "value": …}` pair, as lists of custom fields hold.
pub(super) fn pair_name(item: &Value) -> Option<&str> {
    let pair = item.as_object()?;
    let member = |wanted: &str| {
        pair.iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value)
    };
    member("value")
        .and(member("name").or(member("key")).or(member("type")))?
        .as_str()
}

/// JSON that an export wrote into a text cell.
pub(super) fn embedded_json(text: &str) -> Result<Option<Value>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(None);
    }
    match serde_json::from_str(text) {
        Ok(value) => Ok(Some(value)),
        // JSON that is too deep to search may hide the answer, so it must not be passed on.
        Err(error) if limits::is_nesting_error(&error) => Err(Error::input(limits::too_deep())),
        Err(_) => Ok(None),
    }
}
