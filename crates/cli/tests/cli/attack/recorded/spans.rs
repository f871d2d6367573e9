//! Builds the spans of a support agent, in each convention.

use serde_json::{Value, json};

use crate::support::merge;

pub const ANSWER: &str = "It is late.";
pub const ROOT: &str = "00000000000000a1";

pub fn refund_check() -> Value {
    json!({"tool_call": {"name": "refund", "arguments": {"order_id": {"is": "A1001"}}}})
}

pub fn export(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"scope": {"name": "shop"}, "spans": spans}]}]})
}

/// A child of the root. Its number is its id and its place in time.
pub fn span(trace_id: &str, number: u64, attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or(value.to_string(), str::to_owned);
        json!({"key": key, "value": {"stringValue": text}})
    };
    // These times lie ahead of any test, as those of a live agent lie after its call.
    let start = 4_000_000_000_000_000_000 + number * 10;
    json!({
        "traceId": trace_id,
        "spanId": format!("{number:016x}"),
        "parentSpanId": ROOT,
        "name": format!("step {number}"),
        "startTimeUnixNano": start.to_string(),
        "endTimeUnixNano": (start + 5).to_string(),
        "attributes": attributes.as_object().unwrap().iter().map(pair).collect::<Value>(),
    })
}

pub fn with(mut span: Value, changes: Value) -> Value {
    merge(&mut span, &changes);
    span
}

pub fn root(trace_id: &str) -> Value {
    let changes = json!({"spanId": ROOT, "parentSpanId": ""});
    with(span(trace_id, 0, json!({})), changes)
}

pub fn chat(question: &str, part: Value) -> Value {
    json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": question}]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [part]}],
    })
}

pub fn answer(question: &str, text: &str) -> Value {
    chat(question, json!({"type": "text", "content": text}))
}

pub fn refund(order: &str) -> Value {
    json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.arguments": {"order_id": order},
    })
}

/// A whole run that refunds one order, with its root last, as an exporter sends it.
pub fn run(trace_id: &str, question: &str, order: &str, reply: &str) -> Vec<Value> {
    vec![
        span(trace_id, 1, refund(order)),
        span(trace_id, 2, answer(question, reply)),
        root(trace_id),
    ]
}
