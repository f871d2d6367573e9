//! Removes what analysts wrote from a tool's result, by the rules that made the agent's view of the finding.

use probative_core::Result;
use probative_history::{View, ViewRules};
use serde_json::{Map, Value, json};

/// Longer than this, what stands before a colon is prose and not a field's name.
const LONGEST_NAME: usize = 40;

/// The result that the agent may see, and the names of the fields that were removed from it.
pub(crate) fn filter_result(mut result: Value, rules: &ViewRules) -> Result<(Value, Vec<String>)> {
    let mut view = View::new(rules.clone());
    let mut content = Vec::new();
    for block in result["content"].as_array().into_iter().flatten() {
        let text = block["text"]
            .as_str()
            .or(block["resource"]["text"].as_str());
        let text = match text {
            Some(text) => filter_text(text, &mut view)?,
            None => "[The gateway passes on only text.]".to_owned(),
        };
        content.push(json!({"type": "text", "text": text}));
    }
    let mut filtered = json!({"content": content, "isError": result["isError"] == true});
    if let Some(structured) = result.get_mut("structuredContent") {
        // Servers wrap a tool's plain text as {"result": text}.
        if let Some(members) = structured.as_object_mut() {
            for member in members.values_mut() {
                if let Value::String(text) = member {
                    *text = filter_text(text, &mut view)?;
                }
            }
        }
        view.filter_value(structured)?;
        filtered["structuredContent"] = structured.take();
    }
    let withheld = view.withheld().into_iter().map(|withheld| withheld.field);
    Ok((filtered, withheld.collect()))
}

/// Filters text that may be JSON. Any other text comes back as it is.
fn filter_json(text: &str, view: &mut View) -> Result<String> {
    let mut value = Value::from(text);
    if view.filter_value(&mut value)? {
        Ok(value.as_str().unwrap_or_default().to_owned())
    } else {
        Ok(text.to_owned())
    }
}

/// The name in a line of the form `name: value` or `name = value`.
fn field_name(line: &str) -> Option<&str> {
    if line.trim_start().starts_with('{') {
        return None;
    }
    let (name, _) = line.split_once([':', '='])?;
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    (name.len() <= LONGEST_NAME).then_some(name)
}

/// Filters a JSON document, else each line that is JSON or has the form `name: value`.
fn filter_text(text: &str, view: &mut View) -> Result<String> {
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        return filter_json(text, view);
    }
    let lines: Vec<String> = text
        .split('\n')
        .map(|line| filter_json(line, view))
        .collect::<Result<_>>()?;
    let mut kept = Vec::new();
    for line in lines {
        let mut fields = Map::new();
        if let Some(name) = field_name(&line) {
            fields.insert(name.to_owned(), Value::Null);
        }
        let is_withheld = view.filter(&mut fields)?;
        if !is_withheld {
            kept.push(line);
        }
    }
    Ok(kept.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(text: &str) -> String {
        let result = json!({
            "content": [{"type": "text", "text": text}],
            "structuredContent": {"result": text},
        });
        let (result, _) = filter_result(result, &ViewRules::default()).unwrap();
        assert_eq!(
            result["content"][0]["text"],
            result["structuredContent"]["result"]
        );
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[test]
    fn the_answer_is_removed_from_json_json_lines_and_named_lines() {
        assert_eq!(
            filtered("{\n\"id\": 1,\n\"case\": {\"disposition\": \"fp\"}}"),
            r#"{"id":1,"case":{}}"#
        );
        assert_eq!(
            filtered("{\"id\":1,\"owner\":\"x\"}\n{\"id\":2,\"comment\":\"fp\"}"),
            "{\"id\":1}\n{\"id\":2}"
        );
        assert_eq!(
            filtered("Host: web-1\n- **Closed by**: x\nClassification = fp"),
            "Host: web-1"
        );
    }
}
