//! Amazon Bedrock's Converse API.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Format, Options, or_default, path_segment, usage};
use crate::model::chat::{ToolResult, Turn};
use crate::model::{Chat, ChatTool, Said, Stop};

pub(super) struct Converse;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<Value>,
    messages: Vec<Value>,
    inference_config: Inference,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    output_config: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inference {
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    output: Output,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Output {
    #[serde(default, deserialize_with = "or_default")]
    message: Message,
}

#[derive(Default, Deserialize)]
struct Message {
    #[serde(default, deserialize_with = "or_default")]
    content: Vec<Block>,
}

/// A block has exactly one member.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block {
    text: Option<String>,
    tool_use: Option<ToolUse>,
    reasoning_content: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolUse {
    tool_use_id: String,
    name: String,
    #[serde(default)]
    input: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

fn tool(tool: &ChatTool) -> Value {
    let mut specification = json!({"name": tool.name, "inputSchema": {"json": tool.schema}});
    if !tool.description.is_empty() {
        specification["description"] = tool.description.as_str().into();
    }
    json!({"toolSpec": specification})
}

fn result_block(result: &ToolResult) -> Value {
    // Bedrock refuses a blank text.
    let text = if result.text.trim().is_empty() {
        "(empty)"
    } else {
        &result.text
    };
    json!({"toolResult": {"toolUseId": result.id, "content": [{"text": text}]}})
}

fn message(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({"role": "user", "content": [{"text": text}]}),
        Turn::Model(blocks) => json!({"role": "assistant", "content": blocks}),
        Turn::Results(results) => {
            json!({"role": "user", "content": results.iter().map(result_block).collect::<Value>()})
        }
    }
}

fn stop(reason: Option<&str>) -> Stop {
    match reason {
        Some("end_turn" | "stop_sequence" | "tool_use") => Stop::Whole,
        Some("max_tokens") => Stop::at_token_limit(),
        Some("model_context_window_exceeded") => Stop::at_context_limit(),
        Some(reason @ ("guardrail_intervened" | "content_filtered")) => Stop::filtered(reason),
        Some(reason @ "malformed_tool_use") => Stop::malformed_call(reason),
        other => Stop::unknown(other),
    }
}

impl Format for Converse {
    fn path(&self, model: &str) -> String {
        format!("model/{}/converse", path_segment(model))
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        // Many of Bedrock's models refuse a schema, so the prompt alone asks for JSON.
        let mut output_config = Map::new();
        if let Some(effort) = options.effort {
            output_config.insert("effort".to_owned(), json!(effort));
        }
        let tools: Vec<Value> = chat.tools.iter().map(tool).collect();
        serde_json::to_string(&Request {
            system: chat.system.as_ref().map(|text| json!([{"text": text}])),
            messages: chat.turns.iter().map(message).collect(),
            inference_config: Inference {
                max_tokens: options.max_tokens,
                temperature: options.temperature,
            },
            tool_config: (!tools.is_empty()).then(|| json!({"tools": tools})),
            output_config,
        })
    }

    fn read(&self, document: &Value, _options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let mut said = Said::new(stop(reply.stop_reason.as_deref()));
        let mut sent_back = Vec::new();
        for block in reply.output.message.content {
            if let Some(text) = block.text {
                said.text.push_str(&text);
                // Some models send a blank text before a call, which Bedrock then refuses to take back.
                if !text.trim().is_empty() {
                    sent_back.push(json!({"text": text}));
                }
            } else if let Some(call) = block.tool_use {
                let input = said.add_call(call.tool_use_id.clone(), call.name.clone(), call.input);
                sent_back.push(json!({"toolUse": {"toolUseId": call.tool_use_id, "name": call.name, "input": input}}));
            } else if let Some(reasoning) = block.reasoning_content {
                said.add_thinking(
                    reasoning["reasoningText"]["text"]
                        .as_str()
                        .unwrap_or_default(),
                );
                sent_back.push(json!({"reasoningContent": reasoning}));
            } else {
                said.add_unknown_part();
            }
        }
        if reply.stop_reason.as_deref() == Some("tool_use") {
            said.expect_calls();
        }
        said.message = sent_back.into();
        said.usage = reply.usage.and_then(|tokens| {
            let input = [
                tokens.input_tokens,
                tokens.cache_read_input_tokens,
                tokens.cache_write_input_tokens,
            ];
            usage(&input, &[tokens.output_tokens])
        });
        Ok(said)
    }
}
