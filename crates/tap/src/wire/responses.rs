//! OpenAI's Responses.

use std::collections::BTreeMap;

use probative_core::text::list;
use serde_json::{Value, json};

use super::{
    Call, NOTHING_LEFT, ToolSpec, Wire, append, instructions, merge, named_event, parsed, string,
    text_of, tool_spec,
};
use crate::session::ACCEPTED;

const OWN_TOOLS: [&str; 3] = ["function", "custom", "namespace"];
/// The agent runs these too, but each has calls and results of a shape of its own.
const UNANSWERABLE_TOOLS: [&str; 5] = [
    "local_shell",
    "shell",
    "apply_patch",
    "computer",
    "computer_use_preview",
];

pub(super) struct Responses;

fn tool_types(request: &Value) -> impl Iterator<Item = &str> {
    list(&request["tools"])
        .iter()
        .filter_map(|tool| tool["type"].as_str())
}

fn call_of(item: &Value) -> Option<Call> {
    let (arguments, is_custom) = match item["type"].as_str()? {
        "function_call" => (parsed(&item["arguments"]), false),
        "custom_tool_call" => (json!({"input": item["input"]}), true),
        _ => return None,
    };
    Some(Call {
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        arguments,
        is_custom,
    })
}

/// The events that start an item, fill it and end it.
fn item_events(index: usize, item: &Value) -> Vec<Value> {
    let mut empty = item.clone();
    let mut filling = Vec::new();
    if item["type"] == "function_call" {
        empty["arguments"] = "".into();
        filling.push(
            json!({"type": "response.function_call_arguments.delta", "delta": item["arguments"]}),
        );
        filling.push(json!({"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}));
    } else if item["type"] == "message" {
        empty["content"] = json!([]);
        for (at, part) in list(&item["content"]).iter().enumerate() {
            let blank = json!({"type": "output_text", "text": "", "annotations": []});
            let text = string(&part["text"]);
            filling.push(
                json!({"type": "response.content_part.added", "content_index": at, "part": blank}),
            );
            filling.push(json!({"type": "response.output_text.delta", "content_index": at, "delta": text, "logprobs": []}));
            filling.push(json!({"type": "response.output_text.done", "content_index": at, "text": text, "logprobs": []}));
            filling.push(
                json!({"type": "response.content_part.done", "content_index": at, "part": part}),
            );
        }
    }
    let mut events = vec![json!({"type": "response.output_item.added", "item": empty})];
    for mut event in filling {
        event["item_id"] = item["id"].clone();
        events.push(event);
    }
    events.push(json!({"type": "response.output_item.done", "item": item}));
    for event in &mut events {
        event["output_index"] = index.into();
    }
    events
}

impl Wire for Responses {
    fn items_key(&self) -> &'static str {
        "input"
    }

    fn text_part(&self) -> &'static str {
        "input_text"
    }

    fn items_in(&self, request: &Value) -> Vec<Value> {
        match &request["input"] {
            Value::String(text) => vec![json!({"role": "user", "content": text})],
            items => list(items).to_vec(),
        }
    }

    fn obstacle(&self, request: &Value) -> Option<String> {
        if request["background"] == true {
            return Some("background responses".to_owned());
        }
        if !request["conversation"].is_null() {
            return Some("a conversation that the provider keeps".to_owned());
        }
        let tool = tool_types(request).find(|kind| UNANSWERABLE_TOOLS.contains(kind))?;
        Some(format!("OpenAI's tool {tool}"))
    }

    fn provider_tools(&self, request: &Value) -> Vec<String> {
        let foreign = tool_types(request).filter(|kind| !OWN_TOOLS.contains(kind));
        let mut tools: Vec<String> = foreign.map(str::to_owned).collect();
        if !request["prompt"].is_null() {
            tools.push("those of a stored prompt".to_owned());
        }
        tools
    }

    fn system(&self, request: &Value) -> Option<String> {
        instructions(&request["instructions"], &request["input"])
    }

    fn tools(&self, request: &Value) -> Vec<ToolSpec> {
        let tools = list(&request["tools"]).iter();
        // A namespace holds tools of its own.
        tools
            .flat_map(|tool| tool.get("tools").map_or(std::slice::from_ref(tool), list))
            .filter(|tool| tool["type"] == "function" || tool["type"] == "custom")
            .map(|tool| tool_spec(tool, "parameters"))
            .collect()
    }

    fn calls_in(&self, item: &Value) -> Vec<Call> {
        call_of(item).into_iter().collect()
    }

    fn results_in<'a>(&self, item: &'a mut Value) -> Vec<(String, &'a mut Value)> {
        if item["type"] != "function_call_output" && item["type"] != "custom_tool_call_output" {
            return Vec::new();
        }
        vec![(string(&item["call_id"]), &mut item["output"])]
    }

    fn items_of(&self, reply: &Value) -> Vec<Value> {
        list(&reply["output"]).to_vec()
    }

    /// An item's id may stand only once in a request, and a call that has one needs its reasoning before it.
    fn apart_from_reply(&self, mut items: Vec<Value>) -> Vec<Value> {
        items.retain(|item| call_of(item).is_some());
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.shift_remove("id");
        }
        items
    }

    fn text_in(&self, reply: &Value) -> String {
        let messages = list(&reply["output"])
            .iter()
            .filter(|item| item["type"] == "message");
        let texts: Vec<String> = messages
            .map(|message| text_of(&message["content"]))
            .collect();
        texts.join("\n")
    }

    fn provider_calls(&self, reply: &Value) -> Vec<Call> {
        let is_providers =
            |item: &&Value| string(&item["type"]).ends_with("_call") && call_of(item).is_none();
        let call = |item: &Value| Call {
            id: string(&item["id"]),
            name: string(item.get("name").unwrap_or(&item["type"])),
            arguments: item.get("arguments").map_or_else(|| item.clone(), parsed),
            is_custom: false,
        };
        list(&reply["output"])
            .iter()
            .filter(is_providers)
            .map(call)
            .collect()
    }

    fn accepted(&self, calls: &[Call]) -> Vec<Value> {
        let answer = |call: &Call| {
            let kind = if call.is_custom {
                "custom_tool_call_output"
            } else {
                "function_call_output"
            };
            json!({"type": kind, "call_id": call.id, "output": ACCEPTED})
        };
        calls.iter().map(answer).collect()
    }

    fn retain_calls(&self, reply: &mut Value, is_kept: &dyn Fn(&str) -> bool) {
        let mut items = self.items_of(reply);
        items.retain(|item| call_of(item).is_none_or(|call| is_kept(&call.name)));
        if items
            .iter()
            .all(|item| call_of(item).is_none() && item["type"] != "message")
        {
            let part = json!({"type": "output_text", "text": NOTHING_LEFT, "annotations": []});
            let id = format!("msg_{}", uuid::Uuid::new_v4().simple());
            items.push(json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "content": [part]}));
        }
        reply["output"] = items.into();
    }

    fn joined(&self, events: &[Value]) -> Value {
        let mut reply = json!({});
        let mut items: BTreeMap<u64, Value> = BTreeMap::new();
        for event in events {
            merge(&mut reply, &event["response"]);
            let index = event["output_index"].as_u64().unwrap_or(items.len() as u64);
            if event["item"].is_object() {
                items.insert(index, event["item"].clone());
            } else if event["type"] == "response.function_call_arguments.delta"
                && let Some(item) = items.get_mut(&index)
            {
                append(item, "arguments", &event["delta"]);
            }
        }
        // The last event repeats every item, unless the stream was cut or the server leaves them out.
        if list(&reply["output"]).len() < items.len() {
            reply["output"] = items.into_values().collect();
        }
        reply
    }

    fn streamed(&self, reply: &Value) -> String {
        let mut empty = reply.clone();
        merge(&mut empty, &json!({"output": [], "status": "in_progress"}));
        let mut events = vec![json!({"type": "response.created", "response": empty})];
        for (index, item) in list(&reply["output"]).iter().enumerate() {
            events.extend(item_events(index, item));
        }
        events.push(json!({"type": "response.completed", "response": reply}));
        for (number, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        events.iter().map(named_event).collect()
    }
}
