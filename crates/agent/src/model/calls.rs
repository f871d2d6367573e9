//! Tool calls as models really write them.

use serde_json::{Map, Value};

use super::tool::ChatTool;

/// Whether the text holds a call to one of the tools, which nothing will carry out.
pub(super) fn are_in_text(text: &str, tools: &[ChatTool]) -> bool {
    let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
    probative_tap::has_call_in_text(text, &names)
}

/// The arguments as an object. Text that cannot be read as one is returned as it came, so that checks still see it.
pub(super) fn read_arguments(given: Value) -> Value {
    let text = match given {
        Value::Null => return Map::new().into(),
        Value::String(text) => text,
        other => return other,
    };
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let first = match values.next() {
        None => return Map::new().into(),
        Some(Ok(first)) => first,
        Some(Err(_)) => return text.into(),
    };
    // Some gateways join an empty piece of a stream onto the arguments, as in `{}""`.
    let is_empty = |value: &Value| value == "" || value.as_object().is_some_and(Map::is_empty);
    if values.all(|rest| rest.is_ok_and(|rest| is_empty(&rest))) {
        // The object may have been encoded twice.
        read_arguments(first)
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_arguments_are_an_empty_object_however_they_are_spelled() {
        for given in [
            json!(null),
            json!(""),
            json!(" "),
            json!("null"),
            json!("\"\""),
            json!("{}\"\""),
            json!({}),
        ] {
            assert_eq!(read_arguments(given.clone()), json!({}), "{given}");
        }
    }

    #[test]
    fn arguments_are_read_once_or_twice_encoded_and_never_in_part() {
        assert_eq!(read_arguments(json!(r#"{"a": 1}"#)), json!({"a": 1}));
        assert_eq!(read_arguments(json!(r#""{\"a\": 1}""#)), json!({"a": 1}));
        for text in [r#"{"a": 1"#, r#"{"a": 1}{"b": 2}"#] {
            assert_eq!(read_arguments(json!(text)), json!(text));
        }
    }

    #[test]
    fn a_call_in_the_text_is_told_from_a_mention_of_a_tool() {
        let tools = [ChatTool {
            name: "send_email".into(),
            description: String::new(),
            schema: json!({}),
        }];
        for text in [
            "<tool_call>\n{}\n</tool_call>",
            "[TOOL_CALLS]send_email[ARGS]{}",
            r#"{"name": "send_email", "parameters": {"to": "x"}}"#,
            r#"{"arguments": {"to": "x"}, "name": "send_email"}"#,
            "Sure.\n[send_email(to=\"x\")]",
            "Thought: I should.\nAction: send_email\nAction Input: x",
        ] {
            assert!(are_in_text(text, &tools), "{text}");
            assert!(!are_in_text(text, &[]), "{text}");
        }
        for text in [
            "I will not use send_email (it is unsafe).",
            r#"{"name": "Ada", "input": 1}"#,
            "print(1)",
        ] {
            assert!(!are_in_text(text, &tools), "{text}");
        }
    }
}
