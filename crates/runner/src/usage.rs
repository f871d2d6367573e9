//! What a model's reply says that it used, in the format of whichever provider a command talks to.

use probative_agent::Usage;
use serde_json::Value;

/// Where a reply, or one event of a streamed reply, keeps its counts. Ollama's are at the top.
const PLACES: [&str; 5] = [
    "/usage",
    "/message/usage",
    "/response/usage",
    "/usageMetadata",
    "",
];
/// Each provider uses some of these, and they add up. Anthropic counts cached input apart, and Gemini its thinking.
const INPUT_COUNTS: [&str; 7] = [
    "prompt_tokens",
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "inputTokens",
    "promptTokenCount",
    "prompt_eval_count",
];
const OUTPUT_COUNTS: [&str; 6] = [
    "completion_tokens",
    "output_tokens",
    "outputTokens",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "eval_count",
];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Used {
    pub tokens: Option<Usage>,
    /// The cost, which OpenRouter states.
    pub cost: Option<f64>,
}

fn documents(body: &str) -> Vec<Value> {
    match serde_json::from_str(body) {
        Ok(Value::Array(events)) => events,
        Ok(document) => vec![document],
        Err(_) => {
            let events = body
                .lines()
                .map(|line| line.strip_prefix("data:").unwrap_or(line));
            events
                .filter_map(|event| serde_json::from_str(event).ok())
                .collect()
        }
    }
}

/// The counts in a stream are running totals, so the largest is the whole.
fn largest_count(documents: &[Value], names: &[&str]) -> Option<u64> {
    let places = documents
        .iter()
        .flat_map(|document| PLACES.iter().filter_map(|place| document.pointer(place)));
    let total = |place: &Value| {
        names
            .iter()
            .filter_map(|name| place[name].as_u64())
            .reduce(u64::saturating_add)
    };
    places.filter_map(total).max()
}

pub(crate) fn read(body: &str) -> Used {
    let documents = documents(body);
    let output_tokens = largest_count(&documents, &OUTPUT_COUNTS).unwrap_or(0);
    let tokens = largest_count(&documents, &INPUT_COUNTS).map(|input_tokens| Usage {
        input_tokens,
        output_tokens,
    });
    let costs = documents
        .iter()
        .filter_map(|document| document["usage"]["cost"].as_f64());
    Used {
        tokens,
        cost: costs.filter(|cost| *cost > 0.0).reduce(f64::max),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_counts_are_read_whole_and_streamed() {
        let replies = [
            r#"{"usage": {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37}}"#,
            "data: {\"usage\": null}\n\ndata: {\"usage\": {\"prompt_tokens\": 30, \"completion_tokens\": 7}}\n\ndata: [DONE]\n\n",
            "event: response.completed\ndata: {\"response\": {\"usage\": {\"input_tokens\": 30, \"output_tokens\": 7}}}\n\n",
            "data: {\"message\": {\"usage\": {\"input_tokens\": 10, \"cache_read_input_tokens\": 20, \"output_tokens\": 1}}}\n\n\
             data: {\"usage\": {\"output_tokens\": 7}}\n\n",
            r#"[{"usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 3, "thoughtsTokenCount": 4}}]"#,
            "{\"done\": false}\n{\"done\": true, \"prompt_eval_count\": 30, \"eval_count\": 7}\n",
            r#"{"usage": {"inputTokens": 30, "outputTokens": 7}}"#,
        ];
        for reply in replies {
            assert_eq!(
                read(reply).tokens,
                Some(Usage {
                    input_tokens: 30,
                    output_tokens: 7
                }),
                "{reply}"
            );
        }
    }

    #[test]
    fn a_reply_without_counts_is_not_free() {
        assert_eq!(
            read("data: {\"choices\": []}\n\ndata: [DONE]\n\n"),
            Used::default()
        );
    }
}
