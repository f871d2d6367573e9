//! Keeps a tool from being asked about times after the limit.

use jiff::Timestamp;
use serde_json::{Map, Value};

/// Epoch numbers above this are milliseconds: as seconds, they would be past the year 5000.
const LARGEST_SECONDS: f64 = 1e11;

/// The value to send instead, in the same form, unless `value` is plainly not after `limit`.
fn replacement(value: &Value, limit: Timestamp) -> Option<Value> {
    let epoch = |number: f64| {
        let latest = if number > LARGEST_SECONDS {
            limit.as_millisecond()
        } else {
            limit.as_second()
        };
        // Zero and negative numbers often mean "now", or a time relative to it.
        (number <= 0.0 || number > latest as f64).then_some(latest)
    };
    match value {
        Value::Number(number) => epoch(number.as_f64()?).map(Value::from),
        Value::String(text) => {
            if text.parse::<Timestamp>().is_ok_and(|time| time <= limit) {
                return None;
            }
            if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
                return epoch(number).map(|latest| latest.to_string().into());
            }
            if is_well_before(text, limit) {
                return None;
            }
            Some(limit.to_string().into())
        }
        _ => Some(limit.to_string().into()),
    }
}

/// A time without a zone is safe only if it is before the limit in every zone, and a date only if all of it is.
fn is_well_before(text: &str, limit: Timestamp) -> bool {
    let in_utc = text
        .parse::<jiff::civil::DateTime>()
        .ok()
        .and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time).ok());
    in_utc.is_some_and(|time| time.as_second() + 36 * 3600 <= limit.as_second())
}

/// Clamps the named arguments, and fills in those that the tool takes and the agent left open. Returns their names.
pub(crate) fn clamp(
    arguments: &mut Map<String, Value>,
    schema: &Map<String, Value>,
    names: &[String],
    limit: Timestamp,
) -> Vec<String> {
    let mut clamped = Vec::new();
    for name in names {
        if clamp_at(arguments, Some(schema), name, limit) {
            clamped.push(name.clone());
        }
    }
    clamped
}

/// Whether an argument's schema allows a number and no text.
fn takes_only_numbers(schema: &Value) -> bool {
    let schema = schema.to_string();
    let allows_number = schema.contains("\"integer\"") || schema.contains("\"number\"");
    allows_number && !schema.contains("\"string\"")
}

/// Clamps the argument at a dotted path, and returns whether that changed it.
fn clamp_at(
    members: &mut Map<String, Value>,
    schema: Option<&Map<String, Value>>,
    path: &str,
    limit: Timestamp,
) -> bool {
    let declared = |name: &str| schema?.get("properties")?.get(name);
    let is_own_name = members.contains_key(path) || declared(path).is_some();
    if !is_own_name && let Some((parent, rest)) = path.split_once('.') {
        if declared(parent).is_some() && members.get(parent).is_none_or(Value::is_null) {
            members.insert(parent.to_owned(), Map::new().into());
        }
        let Some(inner) = members.get_mut(parent).and_then(Value::as_object_mut) else {
            return false;
        };
        match rest.split_once('.') {
            Some((child, _)) => inner.entry(child).or_insert(Map::new().into()),
            None => inner.entry(rest).or_insert(Value::Null),
        };
        let inner_schema = declared(parent).and_then(Value::as_object);
        return clamp_at(inner, inner_schema, rest, limit);
    }
    let clamped = match (members.get(path), declared(path)) {
        (None, None) => None,
        (None | Some(Value::Null), Some(schema)) if takes_only_numbers(schema) => {
            Some(limit.as_second().into())
        }
        (value, _) => replacement(value.unwrap_or(&Value::Null), limit),
    };
    let Some(value) = clamped else {
        return false;
    };
    members.insert(path.to_owned(), value);
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const LIMIT: &str = "2026-03-01T00:00:00Z";

    fn clamped(name: &str, arguments: Value, properties: Value) -> Value {
        let mut arguments = arguments.as_object().unwrap().clone();
        let schema = json!({"properties": properties});
        clamp(
            &mut arguments,
            schema.as_object().unwrap(),
            &[name.to_owned()],
            LIMIT.parse().unwrap(),
        );
        arguments.into()
    }

    #[test]
    fn a_later_time_becomes_the_limit_in_the_same_form() {
        for (sent, forwarded) in [
            (json!("2026-06-01T00:00:00Z"), json!(LIMIT)),
            (json!("2026-02-28T23:00:00-05:00"), json!(LIMIT)),
            (json!("2026-02-28"), json!(LIMIT)),
            (json!("now"), json!(LIMIT)),
            (json!(1_800_000_000), json!(1_772_323_200)),
            (json!(1_800_000_000_000u64), json!(1_772_323_200_000u64)),
            (json!("1800000000"), json!("1772323200")),
            (json!(0), json!(1_772_323_200)),
        ] {
            assert_eq!(
                clamped("until", json!({"until": sent}), json!({})),
                json!({"until": forwarded}),
                "{sent}"
            );
        }
    }

    #[test]
    fn an_earlier_time_is_left_alone() {
        for sent in [
            json!("2026-02-01T00:00:00+01:00"),
            json!("2026-02-01"),
            json!(1_700_000_000),
        ] {
            assert_eq!(
                clamped("until", json!({"until": sent}), json!({})),
                json!({"until": sent})
            );
        }
    }

    #[test]
    fn an_open_end_is_closed_only_for_a_tool_that_takes_it() {
        assert_eq!(
            clamped("until", json!({}), json!({"until": {"type": "string"}})),
            json!({"until": LIMIT})
        );
        assert_eq!(
            clamped("until", json!({}), json!({"until": {"type": "integer"}})),
            json!({"until": 1_772_323_200})
        );
        assert_eq!(
            clamped("range.end", json!({}), json!({"range": {"type": "object"}})),
            json!({"range": {"end": LIMIT}})
        );
        assert_eq!(
            clamped("until", json!({}), json!({"id": {"type": "string"}})),
            json!({})
        );
    }
}
