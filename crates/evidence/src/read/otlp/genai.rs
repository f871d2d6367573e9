//! OpenTelemetry's own conventions for generative AI.

use probative_core::text::{list, scalar};
use serde_json::Value;

use super::langchain;
use super::step::{Call, Message, ModelCall, Part, Step, ToolRun, first_of, structured};
use crate::event::text_of_value;

/// Returns `None` for a span that does not follow these conventions.
pub(super) fn read(span_name: &str, attributes: &Value) -> Option<Step> {
    let has = |key: &str| !attributes[key].is_null();
    match attributes["gen_ai.operation.name"].as_str() {
        Some("execute_tool") => Some(read_tool(span_name, attributes)),
        Some("chat" | "generate_content" | "text_completion") => Some(read_model(attributes)),
        _ if has("gen_ai.output.messages") => Some(read_model(attributes)),
        None if has("gen_ai.tool.name") => Some(read_tool(span_name, attributes)),
        Some(_) => Some(Step::Other),
        None => None,
    }
}

fn read_tool(span_name: &str, attributes: &Value) -> Step {
    // The second key of each pair is what Pydantic AI used before the conventions had one.
    let arguments = first_of(
        attributes,
        &["gen_ai.tool.call.arguments", "tool_arguments"],
    );
    let result = first_of(attributes, &["gen_ai.tool.call.result", "tool_response"]);
    let id = &attributes["gen_ai.tool.call.id"];
    let mut call = Call::new(id, &attributes["gen_ai.tool.name"], arguments);
    if call.name.is_empty() {
        call.name = span_name.to_owned();
    }
    Step::Tool(langchain::unwrapped(ToolRun {
        call,
        result: structured(result),
        is_error: !attributes["error.type"].is_null(),
    }))
}

fn read_model(attributes: &Value) -> Step {
    let instructions = structured(&attributes["gen_ai.system_instructions"]);
    let mut input = vec![Message {
        role: "system".to_owned(),
        parts: list(&instructions).iter().filter_map(read_part).collect(),
    }];
    let told = structured(&attributes["gen_ai.input.messages"]);
    input.extend(list(&told).iter().map(read_message));

    let said = structured(&attributes["gen_ai.output.messages"]);
    // A message without `parts` is in some other form, and what it holds is not known.
    let output = said
        .as_array()
        .filter(|messages| messages.iter().all(|message| message["parts"].is_array()))
        .map(|messages| messages.iter().map(read_message).collect());
    let mut call = ModelCall::new(input, output);
    let last_message = list(&said).last();
    call.finish_reason = last_message.and_then(|message| scalar(&message["finish_reason"]));
    Step::Model(call)
}

fn read_message(message: &Value) -> Message {
    let parts = list(&message["parts"]).iter().filter_map(read_part);
    Message {
        role: scalar(&message["role"]).unwrap_or_default(),
        parts: parts.collect(),
    }
}

fn read_part(part: &Value) -> Option<Part> {
    let content = &part["content"];
    Some(match part["type"].as_str()? {
        "text" if content.is_null() => Part::Hidden,
        "text" => Part::Text(text_of_value(content)),
        "reasoning" | "thinking" => Part::Reasoning(scalar(content)?),
        "tool_call" | "server_tool_call" => {
            let arguments = first_of(part, &["arguments", "server_tool_call"]);
            Part::Call(Call::new(&part["id"], &part["name"], arguments))
        }
        "tool_call_response" => Part::Result {
            call_id: scalar(&part["id"]).unwrap_or_default(),
            result: structured(first_of(part, &["response", "result"])),
        },
        _ => return None,
    })
}
