//! Anthropic's messages.

use std::collections::BTreeMap;

use probative_core::text::list;
use serde_json::{Value, json};

use super::{
    Call, NOTHING_LEFT, ToolSpec, Wire, append, instructions, merge, named_event, parsed, string,
    text_of, tool_spec,
};
use crate::session::ACCEPTED;

/// Anthropic defines these tools, and the agent runs them.
const CLIENT_TOOLS: [&str; 5] = ["custom", "bash", "text_editor", "computer", "memory"];
/// Where a block's arguments are gathered while they stream.
const PARTIAL_INPUT: &str = "partial_json";

pub(super) struct Messages;

fn is_agents_own(tool: &Value) -> bool {
    let kind = tool["type"].as_str().unwrap_or("custom");
    CLIENT_TOOLS.iter().any(|own| kind.starts_with(own))
}

fn calls_of_type(message: &Value, is_wanted: impl Fn(&str) -> bool) -> Vec<Call> {
    let blocks = list(&message["content"]).iter();
    blocks
        .filter(|block| block["type"].as_str().is_some_and(&is_wanted))
        .map(|block| Call {
            id: string(&block["id"]),
            name: string(&block["name"]),
            arguments: block["input"].clone(),
            is_custom: false,
        })
        .collect()
}

/// The events that start a block and then fill it.
fn block_events(index: usize, block: &Value) -> Vec<Value> {
    let mut empty = block.clone();
    let delta = match block["type"].as_str() {
        Some("tool_use") => {
            empty["input"] = json!({});
            Some(json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}))
        }
        Some("text") => {
            empty["text"] = "".into();
            Some(json!({"type": "text_delta", "text": block["text"]}))
        }
        _ => None,
    };
    let mut events =
        vec![json!({"type": "content_block_start", "index": index, "content_block": empty})];
    events.extend(
        delta.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
    );
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

impl Wire for Messages {
    fn items_key(&self) -> &'static str {
        "messages"
    }

    fn provider_tools(&self, request: &Value) -> Vec<String> {
        let foreign = list(&request["tools"])
            .iter()
            .filter(|tool| !is_agents_own(tool));
        let servers = list(&request["mcp_servers"]).iter();
        foreign
            .map(|tool| string(&tool["type"]))
            .chain(servers.map(|server| format!("the MCP server {}", string(&server["name"]))))
            .collect()
    }

    fn system(&self, request: &Value) -> Option<String> {
        instructions(&request["system"], &request["messages"])
    }

    fn tools(&self, request: &Value) -> Vec<ToolSpec> {
        let own = list(&request["tools"])
            .iter()
            .filter(|tool| is_agents_own(tool));
        own.map(|tool| tool_spec(tool, "input_schema")).collect()
    }

    fn calls_in(&self, item: &Value) -> Vec<Call> {
        calls_of_type(item, |kind| kind == "tool_use")
    }

    fn results_in<'a>(&self, item: &'a mut Value) -> Vec<(String, &'a mut Value)> {
        let blocks = item
            .get_mut("content")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| {
                if block.get("content").is_none() {
                    block["content"] = "".into();
                }
                (string(&block["tool_use_id"]), &mut block["content"])
            })
            .collect()
    }

    fn items_of(&self, reply: &Value) -> Vec<Value> {
        vec![json!({"role": "assistant", "content": reply["content"]})]
    }

    fn text_in(&self, reply: &Value) -> String {
        text_of(&reply["content"])
    }

    fn provider_calls(&self, reply: &Value) -> Vec<Call> {
        calls_of_type(reply, |kind| kind.ends_with("_tool_use"))
    }

    fn accepted(&self, calls: &[Call]) -> Vec<Value> {
        let answer = |call: &Call| json!({"type": "tool_result", "tool_use_id": call.id, "content": ACCEPTED});
        vec![json!({"role": "user", "content": calls.iter().map(answer).collect::<Value>()})]
    }

    fn retain_calls(&self, reply: &mut Value, is_kept: &dyn Fn(&str) -> bool) {
        let mut blocks = list(&reply["content"]).to_vec();
        let is_call = |block: &Value| block["type"] == "tool_use";
        blocks.retain(|block| !is_call(block) || is_kept(&string(&block["name"])));
        if !blocks.iter().any(is_call) {
            reply["stop_reason"] = "end_turn".into();
            if blocks.iter().all(|block| block["type"] != "text") {
                blocks.push(json!({"type": "text", "text": NOTHING_LEFT}));
            }
        }
        reply["content"] = blocks.into();
    }

    fn joined(&self, events: &[Value]) -> Value {
        let mut reply = json!({"usage": {}});
        let mut blocks: BTreeMap<Option<u64>, Value> = BTreeMap::new();
        for event in events {
            let block = blocks.entry(event["index"].as_u64());
            match event["type"].as_str() {
                Some("message_start") => merge(&mut reply, &event["message"]),
                Some("content_block_start") => {
                    merge(block.or_insert(json!({})), &event["content_block"])
                }
                Some("content_block_delta") => {
                    let block = block.or_insert(json!({}));
                    for key in ["text", "thinking", "signature", PARTIAL_INPUT] {
                        append(block, key, &event["delta"][key]);
                    }
                }
                Some("message_delta") => {
                    merge(&mut reply, &event["delta"]);
                    merge(&mut reply["usage"], &event["usage"]);
                }
                _ => {}
            }
        }
        let mut content = list(&reply["content"]).to_vec();
        for mut block in blocks.into_values() {
            let input = block
                .as_object_mut()
                .and_then(|members| members.shift_remove(PARTIAL_INPUT));
            if let Some(input) = input {
                block["input"] = parsed(&input);
            }
            content.push(block);
        }
        reply["content"] = content.into();
        reply
    }

    fn streamed(&self, reply: &Value) -> String {
        let mut empty = reply.clone();
        merge(&mut empty, &json!({"content": [], "stop_reason": null}));
        let mut events = vec![json!({"type": "message_start", "message": empty})];
        for (index, block) in list(&reply["content"]).iter().enumerate() {
            events.extend(block_events(index, block));
        }
        let delta = json!({"stop_reason": reply["stop_reason"], "stop_sequence": null});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": reply["usage"]}));
        events.push(json!({"type": "message_stop"}));
        events.iter().map(named_event).collect()
    }
}
