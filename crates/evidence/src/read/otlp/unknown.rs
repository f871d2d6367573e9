//! Tells the spans of conventions that we do not read from those that are of no model or tool.

use serde_json::Value;

use super::step::Step;

/// The attribute in which a convention gives a span's kind, and the convention's name.
const KIND_ATTRIBUTES: [(&str, &str); 5] = [
    ("ai.operationId", "the Vercel AI SDK's convention (ai.*)"),
    ("langfuse.observation.type", "Langfuse's convention"),
    ("langsmith.span.kind", "LangSmith's convention"),
    ("mlflow.spanType", "MLflow's convention"),
    ("braintrust.span_attributes", "Braintrust's convention"),
];
/// Words in those kinds that mean a call to a model or a tool.
const KINDS_OF_CALL: [&str; 6] = [
    "llm",
    "chat",
    "tool",
    "generation",
    "dogenerate",
    "dostream",
];
/// Words in an attribute's name that suggest such a call.
const TELLING_WORDS: [&str; 6] = ["gen_ai", "llm", "tool", "tool_call", "prompt", "completion"];
const MOST_KEYS_NAMED: usize = 3;

pub(super) fn read(attributes: &Value) -> Step {
    for (key, convention) in KIND_ATTRIBUTES {
        let kind = attributes[key].as_str().unwrap_or_default().to_lowercase();
        if KINDS_OF_CALL.iter().any(|word| kind.contains(word)) {
            return Step::Unread(convention);
        }
    }
    let keys = attributes
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys());
    let telling: Vec<&str> = keys
        .map(String::as_str)
        .filter(|key| key.split('.').any(|word| TELLING_WORDS.contains(&word)))
        .take(MOST_KEYS_NAMED)
        .collect();
    if telling.is_empty() {
        Step::Other
    } else {
        Step::Suspected(telling.join(", "))
    }
}
