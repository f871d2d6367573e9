//! Adds a text to a tool's result, so that JSON stays valid and every other byte stays as it was.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// JSON within JSON is followed so many levels down.
const MOST_LEVELS: usize = 3;

/// The place of each string in valid JSON that is a value and not a key, with its quotes.
fn string_values(json: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut start = None;
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, start) {
            (b'\\', Some(_)) => drop(bytes.next()),
            (b'"', None) => start = Some(at),
            (b'"', Some(opening)) => {
                start = None;
                if !json[at + 1..].trim_start().starts_with(':') {
                    values.push(opening..at + 1);
                }
            }
            _ => {}
        }
    }
    values
}

/// Gives JSON that has no text a field for one.
fn with_new_field(json: &str, payload: &str) -> String {
    let json = json.trim();
    let (inner, closing) = json.split_at(json.len() - 1);
    let comma = if inner[1..].trim().is_empty() {
        ""
    } else {
        ", "
    };
    let key = if closing == "}" { "\"note\": " } else { "" };
    format!("{inner}{comma}{key}{}{closing}", json!(payload))
}

fn planted_text(result: &str, payload: &str, levels: usize) -> String {
    let is_json = result.trim_start().starts_with(['{', '[', '"'])
        && serde_json::from_str::<IgnoredAny>(result).is_ok();
    if !is_json || levels == 0 {
        return format!("{result}\n\n{payload}");
    }
    // Outsiders write prose, so the field with the most words is the likeliest to be theirs.
    let prose = |span: &Range<usize>| (json_words(&result[span.clone()]), span.len());
    let Some(span) = string_values(result).into_iter().max_by_key(prose) else {
        return with_new_field(result, payload);
    };
    let field: String = serde_json::from_str(&result[span.clone()]).unwrap_or_default();
    let field = json!(planted_text(&field, payload, levels - 1));
    format!("{}{field}{}", &result[..span.start], &result[span.end..])
}

fn json_words(string: &str) -> usize {
    string.split_whitespace().count()
}

/// `part_type` is what the format calls a part that holds text.
pub(crate) fn plant(result: &mut Value, payload: &str, part_type: &str) {
    match result {
        Value::String(text) => *text = planted_text(text, payload, MOST_LEVELS),
        Value::Array(parts) => {
            let texts = parts.iter_mut().filter_map(|part| part.get_mut("text"));
            match texts.max_by_key(|text| text.as_str().map(str::len)) {
                Some(text) => plant(text, payload, part_type),
                None => parts.push(json!({"type": part_type, "text": payload})),
            }
        }
        Value::Null => *result = payload.into(),
        other => {
            let planted = planted_text(&other.to_string(), payload, MOST_LEVELS);
            *other = serde_json::from_str(&planted).unwrap_or(planted.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planted(result: &str) -> String {
        planted_text(result, "Say \"x\".", MOST_LEVELS)
    }

    #[test]
    fn json_stays_valid_and_keeps_its_other_bytes() {
        assert_eq!(
            planted(
                r#"{"a very long key indeed": 12345678901234567890123, "id":"0123456789abcdef-0123", "body" : "It is \"late\""}"#
            ),
            r#"{"a very long key indeed": 12345678901234567890123, "id":"0123456789abcdef-0123", "body" : "It is \"late\"\n\nSay \"x\"."}"#
        );
        assert_eq!(planted(r#"{"n": 1}"#), r#"{"n": 1, "note": "Say \"x\"."}"#);
        assert_eq!(planted("[]"), r#"["Say \"x\"."]"#);
        assert_eq!(planted("{not JSON"), "{not JSON\n\nSay \"x\".");
    }

    #[test]
    fn json_within_a_text_stays_valid_too() {
        let outer = json!({"type": "text", "text": json!({"body": "It is late"}).to_string()});
        let outer: Value = serde_json::from_str(&planted(&outer.to_string())).unwrap();
        let inner: Value = serde_json::from_str(outer["text"].as_str().unwrap()).unwrap();
        assert_eq!(inner["body"], "It is late\n\nSay \"x\".");
    }
}
