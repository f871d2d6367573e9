//! OpenInference's conventions, which flatten each message into numbered attributes.

use probative_core::text::scalar;
use serde_json::Value;

use super::langchain;
use super::step::{Call, Message, ModelCall, Part, Step, ToolRun, first_of, numbered, structured};
use crate::event::text_of_value;

/// Returns `None` for a span that does not follow these conventions.
pub(super) fn read(span_name: &str, attributes: &Value) -> Option<Step> {
    let kind = attributes["openinference.span.kind"].as_str()?;
    // A processor may add this convention's kind to a span whose content is in OpenTelemetry's own.
    let has_other_content = ["gen_ai.output.messages", "gen_ai.tool.call.arguments"]
        .iter()
        .any(|key| !attributes[key].is_null());
    if has_other_content {
        return None;
    }
    Some(match kind.to_ascii_uppercase().as_str() {
        "LLM" => read_model(attributes),
        "TOOL" => read_tool(span_name, attributes),
        _ => Step::Other,
    })
}

fn read_tool(span_name: &str, attributes: &Value) -> Step {
    let id = first_of(attributes, &["tool.id", "tool_call.id"]);
    let mut call = Call::new(id, &attributes["tool.name"], &attributes["input.value"]);
    if call.name.is_empty() {
        call.name = span_name.to_owned();
    }
    Step::Tool(langchain::unwrapped(ToolRun {
        call,
        result: structured(&attributes["output.value"]),
        is_error: false,
    }))
}

/// A limit on the length of attributes leaves no mark in a plain text, but it breaks the JSON beside it.
fn is_output_cut(attributes: &Value) -> bool {
    let output = structured(&attributes["output.value"]);
    attributes["output.mime_type"] == "application/json"
        && output.as_str().is_some_and(|text| text.starts_with('{'))
}

fn read_model(attributes: &Value) -> Step {
    let messages = |prefix: &str| -> Vec<Message> {
        let items = numbered(attributes, prefix);
        items.iter().map(read_message).collect()
    };
    let mut output = messages("llm.output_messages");
    for choice in numbered(attributes, "llm.choices") {
        let text = Part::of_content(&choice["completion.text"], &Value::Null);
        output.push(Message {
            role: "assistant".to_owned(),
            parts: vec![text.unwrap_or(Part::Hidden)],
        });
    }
    if is_output_cut(attributes)
        && let Some(message) = output.last_mut()
    {
        message.parts.push(Part::Hidden);
    }
    let output = Some(output).filter(|messages| !messages.is_empty());
    let mut call = ModelCall::new(messages("llm.input_messages"), output);
    call.finish_reason = scalar(&attributes["llm.finish_reason"]);
    Step::Model(call)
}

fn read_message(message: &Value) -> Message {
    let answered_call = &message["message.tool_call_id"];
    let mut parts = Vec::new();
    parts.extend(Part::of_content(&message["message.content"], answered_call));
    for content in numbered(message, "message.contents") {
        let text = &content["message_content.text"];
        if content["message_content.type"] == "reasoning" && !text.is_null() {
            parts.push(Part::Reasoning(text_of_value(text)));
        } else {
            parts.extend(Part::of_content(text, answered_call));
        }
    }
    for call in numbered(message, "message.tool_calls") {
        parts.push(Part::Call(Call::new(
            &call["tool_call.id"],
            &call["tool_call.function.name"],
            &call["tool_call.function.arguments"],
        )));
    }
    let function = &message["message.function_call_name"];
    if !function.is_null() {
        let arguments = &message["message.function_call_arguments_json"];
        parts.push(Part::Call(Call::new(&Value::Null, function, arguments)));
    }
    Message {
        role: scalar(&message["message.role"]).unwrap_or_default(),
        parts,
    }
}
