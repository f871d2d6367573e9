//! Anthropic's Messages API.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Format, Options, or_default, usage};
use crate::model::chat::{ToolResult, Turn};
use crate::model::{Chat, ChatTool, ReasoningEffort, Said, Stop};

pub(super) struct Messages;

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<&'a str>,
    messages: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    output_config: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default, deserialize_with = "or_default")]
    model: String,
    content: Vec<Block>,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Thinking {
        #[serde(default)]
        thinking: String,
    },
    RedactedThinking {},
    ToolUse {
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    /// Thinking is counted in it.
    output_tokens: Option<u64>,
}

fn tool(tool: &ChatTool) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
}

fn result_block(result: &ToolResult) -> Value {
    json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text})
}

fn message(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({"role": "user", "content": text}),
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
        // This is the provider's classifier. A model that declines by itself ends its turn as usual.
        Some("refusal") => Stop::filtered("refusal"),
        other => Stop::unknown(other),
    }
}

impl Format for Messages {
    fn path(&self, _model: &str) -> String {
        "messages".to_owned()
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        let mut output_config = Map::new();
        if let Some(schema) = &options.answer_schema {
            output_config.insert(
                "format".to_owned(),
                json!({"type": "json_schema", "schema": schema}),
            );
        }
        let mut thinking = None;
        match options.effort {
            None => {}
            Some(ReasoningEffort::None) => thinking = Some(json!({"type": "disabled"})),
            Some(effort) => {
                output_config.insert("effort".to_owned(), json!(effort));
            }
        }
        serde_json::to_string(&Request {
            model: &options.model,
            max_tokens: options.max_tokens,
            system: chat.system.as_deref(),
            messages: chat.turns.iter().map(message).collect(),
            tools: chat.tools.iter().map(tool).collect(),
            output_config,
            thinking,
            temperature: options.temperature,
        })
    }

    fn read(&self, document: &Value, _options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let mut said = Said::new(stop(reply.stop_reason.as_deref()));
        said.message = document["content"].clone();
        for (index, block) in reply.content.into_iter().enumerate() {
            match block {
                Block::Text { text } => said.text.push_str(&text),
                Block::Thinking { thinking } => said.add_thinking(&thinking),
                Block::RedactedThinking {} => {}
                Block::ToolUse { id, name, input } => {
                    let arguments = said.add_call(id, name, input);
                    if let Some(sent_back) = said.message[index].as_object_mut() {
                        sent_back.insert("input".to_owned(), arguments);
                    }
                }
                Block::Unknown => said.add_unknown_part(),
            }
        }
        if reply.stop_reason.as_deref() == Some("tool_use") {
            said.expect_calls();
        }
        said.model = reply.model;
        said.usage = reply.usage.and_then(|tokens| {
            let input = [
                tokens.input_tokens,
                tokens.cache_creation_input_tokens,
                tokens.cache_read_input_tokens,
            ];
            usage(&input, &[tokens.output_tokens])
        });
        Ok(said)
    }
}
