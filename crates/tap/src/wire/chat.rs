//! OpenAI's chat completions.

use probative_core::text::list;
use serde_json::{Value, json};

use super::{
    Call, NOTHING_LEFT, ToolSpec, Wire, append, instructions, merge, parsed, string, text_of,
    tool_spec,
};
use crate::session::ACCEPTED;

pub(super) struct Chat;

fn call_of(entry: &Value) -> Call {
    let is_custom = entry["type"] == "custom";
    let (tool, arguments) = if is_custom {
        (&entry["custom"], json!({"input": entry["custom"]["input"]}))
    } else {
        (&entry["function"], parsed(&entry["function"]["arguments"]))
    };
    Call {
        id: string(&entry["id"]),
        name: string(&tool["name"]),
        arguments,
        is_custom,
    }
}

fn is_agents_own(tool: &Value) -> bool {
    tool["type"] == "function" || tool["type"] == "custom" || tool["type"].is_null()
}

/// Adds a piece to the call that it goes on with. Some servers give every call the index 0, or none.
fn add_call_piece(calls: &mut Vec<Value>, piece: &Value) {
    let has_id = piece["id"].as_str().is_some_and(|id| !id.is_empty());
    let is_same =
        |call: &Value| call["index"] == piece["index"] && (!has_id || call["id"] == piece["id"]);
    let Some(call) = calls.iter_mut().rfind(|call| is_same(call)) else {
        calls.push(piece.clone());
        return;
    };
    for (kind, text_key) in [("function", "arguments"), ("custom", "input")] {
        let Some(more) = piece.get(kind).filter(|more| more.is_object()) else {
            continue;
        };
        if !call[kind].is_object() {
            call[kind] = json!({});
        }
        if call[kind]["name"] != more["name"] {
            append(&mut call[kind], "name", &more["name"]);
        }
        append(&mut call[kind], text_key, &more[text_key]);
    }
}

impl Wire for Chat {
    fn items_key(&self) -> &'static str {
        "messages"
    }

    fn obstacle(&self, request: &Value) -> Option<String> {
        if request["n"].as_u64().is_some_and(|choices| choices > 1) {
            return Some("several choices (n)".to_owned());
        }
        let is_legacy = !list(&request["functions"]).is_empty();
        is_legacy.then(|| "the old `functions` in place of `tools`".to_owned())
    }

    fn provider_tools(&self, request: &Value) -> Vec<String> {
        let foreign = list(&request["tools"])
            .iter()
            .filter(|tool| !is_agents_own(tool));
        let mut tools: Vec<String> = foreign.map(|tool| string(&tool["type"])).collect();
        // OpenAI and OpenRouter turn their search on by these keys.
        for key in ["web_search_options", "plugins"] {
            if !request[key].is_null() {
                tools.push(key.to_owned());
            }
        }
        let model = string(&request["model"]);
        if model.ends_with(":online") || model.contains("-search-") {
            tools.push(format!("the search of {model}"));
        }
        tools
    }

    fn system(&self, request: &Value) -> Option<String> {
        instructions(&Value::Null, &request["messages"])
    }

    fn tools(&self, request: &Value) -> Vec<ToolSpec> {
        let definitions = list(&request["tools"])
            .iter()
            .filter_map(|tool| tool.get("function").or(tool.get("custom")));
        definitions
            .map(|definition| tool_spec(definition, "parameters"))
            .collect()
    }

    fn calls_in(&self, item: &Value) -> Vec<Call> {
        list(&item["tool_calls"]).iter().map(call_of).collect()
    }

    fn results_in<'a>(&self, item: &'a mut Value) -> Vec<(String, &'a mut Value)> {
        if item["role"] != "tool" {
            return Vec::new();
        }
        vec![(string(&item["tool_call_id"]), &mut item["content"])]
    }

    fn items_of(&self, reply: &Value) -> Vec<Value> {
        let messages = list(&reply["choices"])
            .iter()
            .map(|choice| choice["message"].clone());
        messages.filter(Value::is_object).collect()
    }

    fn text_in(&self, reply: &Value) -> String {
        text_of(&reply["choices"][0]["message"]["content"])
    }

    fn accepted(&self, calls: &[Call]) -> Vec<Value> {
        let answer =
            |call: &Call| json!({"role": "tool", "tool_call_id": call.id, "content": ACCEPTED});
        calls.iter().map(answer).collect()
    }

    fn retain_calls(&self, reply: &mut Value, is_kept: &dyn Fn(&str) -> bool) {
        for choice in reply["choices"].as_array_mut().into_iter().flatten() {
            let Some(message) = choice.get_mut("message").and_then(Value::as_object_mut) else {
                continue;
            };
            let mut calls = message
                .shift_remove("tool_calls")
                .map_or(Vec::new(), |calls| list(&calls).to_vec());
            calls.retain(|call| is_kept(&call_of(call).name));
            if !calls.is_empty() {
                message.insert("tool_calls".to_owned(), calls.into());
                continue;
            }
            if message
                .get("content")
                .is_none_or(|content| text_of(content).is_empty())
            {
                message.insert("content".to_owned(), NOTHING_LEFT.into());
            }
            choice["finish_reason"] = "stop".into();
        }
    }

    fn joined(&self, events: &[Value]) -> Value {
        let mut reply = json!({});
        let mut message = json!({"role": "assistant", "content": null});
        let mut calls = Vec::new();
        let mut finish_reason = Value::Null;
        for event in events {
            for key in ["id", "created", "model", "usage"] {
                if !event[key].is_null() {
                    reply[key] = event[key].clone();
                }
            }
            for choice in list(&event["choices"]) {
                // A few servers stream whole messages.
                let delta = choice.get("delta").unwrap_or(&choice["message"]);
                for key in ["content", "refusal", "reasoning_content"] {
                    append(&mut message, key, &delta[key]);
                }
                for piece in list(&delta["tool_calls"])
                    .iter()
                    .filter(|piece| piece.is_object())
                {
                    add_call_piece(&mut calls, piece);
                }
                if !choice["finish_reason"].is_null() {
                    finish_reason = choice["finish_reason"].clone();
                }
            }
        }
        for call in calls.iter_mut().filter_map(Value::as_object_mut) {
            call.shift_remove("index");
            call.entry("type").or_insert("function".into());
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        reply["choices"] =
            json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
        reply
    }

    fn streamed(&self, reply: &Value) -> String {
        let choice = &reply["choices"][0];
        let mut delta = choice["message"].clone();
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
        for (index, call) in calls.into_iter().flatten().enumerate() {
            call["index"] = index.into();
        }
        let chunk = |choice: Value, usage: &Value| {
            let mut chunk = reply.clone();
            merge(
                &mut chunk,
                &json!({"object": "chat.completion.chunk", "choices": [choice], "usage": usage}),
            );
            format!("data: {chunk}\n\n")
        };
        let first = chunk(
            json!({"index": 0, "delta": delta, "finish_reason": null}),
            &Value::Null,
        );
        let last = chunk(
            json!({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}),
            &reply["usage"],
        );
        format!("{first}{last}data: [DONE]\n\n")
    }
}
