//! OpenLLMetry's own attributes. Its newer releases use OpenTelemetry's conventions for most spans.

use probative_core::text::scalar;
use serde_json::Value;

use super::langchain;
use super::step::{Call, Message, ModelCall, Part, Step, ToolRun, numbered, structured};

/// Returns `None` for a span that has none of these attributes, or says the same in OpenTelemetry's.
pub(super) fn read(span_name: &str, attributes: &Value) -> Option<Step> {
    let has = |key: &str| !attributes[key].is_null();
    if has("gen_ai.output.messages") || has("gen_ai.tool.call.arguments") {
        return None;
    }
    if attributes["traceloop.span.kind"] == "tool" {
        return Some(read_tool(span_name, attributes));
    }
    let completions = numbered(attributes, "gen_ai.completion");
    let is_model_call = matches!(
        attributes["llm.request.type"].as_str(),
        Some("chat" | "completion")
    );
    if is_model_call || !completions.is_empty() {
        return Some(read_model(attributes, &completions));
    }
    let is_other_kind = has("traceloop.span.kind") || has("llm.request.type");
    if is_other_kind && !has("gen_ai.operation.name") {
        return Some(Step::Other);
    }
    None
}

fn read_tool(span_name: &str, attributes: &Value) -> Step {
    let mut call = Call::new(
        &attributes["gen_ai.tool.call.id"],
        &attributes["traceloop.entity.name"],
        &attributes["traceloop.entity.input"],
    );
    if call.name.is_empty() {
        call.name = span_name.trim_end_matches(".tool").to_owned();
    }
    // Its decorator records a function's positional and named arguments apart.
    if call.arguments["args"].as_array().is_some_and(Vec::is_empty)
        && call.arguments["kwargs"].is_object()
    {
        call.arguments = call.arguments["kwargs"].take();
    }
    Step::Tool(langchain::unwrapped(ToolRun {
        call,
        result: structured(&attributes["traceloop.entity.output"]),
        is_error: !attributes["error.type"].is_null(),
    }))
}

fn read_model(attributes: &Value, completions: &[Value]) -> Step {
    let prompts = numbered(attributes, "gen_ai.prompt");
    let input = prompts.iter().map(read_message).collect();
    let output: Vec<Message> = completions.iter().map(read_message).collect();
    // With content switched off, a completion may still have its role and its finish reason.
    let has_content = output.iter().any(|message| !message.parts.is_empty());
    let mut call = ModelCall::new(input, has_content.then_some(output));
    let last_message = completions.last();
    call.finish_reason = last_message.and_then(|message| scalar(&message["finish_reason"]));
    Step::Model(call)
}

fn read_message(message: &Value) -> Message {
    let mut parts = Vec::new();
    parts.extend(Part::of_content(
        &message["content"],
        &message["tool_call_id"],
    ));
    for call in numbered(message, "tool_calls") {
        let call = Call::new(&call["id"], &call["name"], &call["arguments"]);
        parts.push(Part::Call(call));
    }
    Message {
        role: scalar(&message["role"]).unwrap_or_default(),
        parts,
    }
}
