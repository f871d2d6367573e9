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
        let text = match block["text"]
            .as_str()
            .or(block["resource"]["text"].as_str())
        {
            Some(text) => filter_text(text, &mut view)?,
            None => "[The gateway passes on only text.]".to_owned(),
        };
        content.push(json!({"type": "text", "text": text}));
    }
    let mut filtered = json!({"content": content, "isError": result["isError"] == true});
    if let Some(structured) = result.get_mut("structuredContent") {
        // Servers wrap a tool's plain text as {"result": text}.
        for text in structured
            .as_object_mut()
            .into_iter()
            .flat_map(Map::values_mut)
        {
            if let Value::String(text) = text {
                *text = filter_text(text, &mut view)?;
            }
        }
        view.filter_value(structured)?;
        filtered["structuredContent"] = structured.take();
    }
    Ok((
        filtered,
        view.withheld()
            .into_iter()
            .map(|withheld| withheld.field)
            .collect(),
    ))
}

/// Filters a JSON document, else each line that is JSON or has the form `name: value`.
fn filter_text(text: &str, view: &mut View) -> Result<String> {
    let mut as_json = |text: &str| -> Result<Option<String>> {
        let mut value = Value::from(text);
        Ok(view
            .filter_value(&mut value)?
            .then(|| value.as_str().unwrap_or_default().to_owned()))
    };
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        return Ok(as_json(text)?.unwrap_or_else(|| text.to_owned()));
    }
    let lines: Vec<String> = text
        .split('\n')
        .map(|line| Ok(as_json(line)?.unwrap_or_else(|| line.to_owned())))
        .collect::<Result<_>>()?;
    let mut kept = Vec::new();
    for line in lines {
        let name = line
            .split_once([':', '='])
            .map(|(name, _)| name.trim_matches(|c: char| !c.is_alphanumeric()));
        let name =
            name.filter(|name| name.len() <= LONGEST_NAME && !line.trim_start().starts_with('{'));
        if !view.filter(
            &mut name
                .map(|name| (name.to_owned(), Value::Null))
                .into_iter()
                .collect(),
        )? {
            kept.push(line);
        }
    }
    Ok(kept.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(text: &str) -> String {
        let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"result": text}});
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
