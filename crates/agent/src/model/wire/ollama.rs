//! Ollama's own chat API.

use probative_core::{message, option};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chat_completions::tool;
use super::{Format, Options, or_default, usage};
use crate::model::chat::{ToolResult, Turn};
use crate::model::{Chat, ReasoningEffort, Said, Stop};

pub(super) struct OllamaChat;

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: Vec<Value>,
    stream: bool,
    /// By default Ollama drops what does not fit its context, and answers as if it had read it.
    truncate: bool,
    shift: bool,
    options: Sampling,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Value>,
}

#[derive(Serialize)]
struct Sampling {
    num_ctx: u32,
    num_predict: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default, deserialize_with = "or_default")]
    model: String,
    message: Message,
    #[serde(default, deserialize_with = "or_default")]
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    /// Thinking is counted in it.
    eval_count: Option<u64>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(default, deserialize_with = "or_default")]
    content: String,
    #[serde(default, deserialize_with = "or_default")]
    thinking: String,
    #[serde(default, deserialize_with = "or_default")]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    #[serde(default, deserialize_with = "or_default")]
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

fn result_message(result: &ToolResult) -> Value {
    let mut message = json!({"role": "tool", "tool_name": result.name, "content": result.text});
    if !result.id.is_empty() {
        message["tool_call_id"] = result.id.as_str().into();
    }
    message
}

fn messages(chat: &Chat) -> Vec<Value> {
    let mut messages = Vec::new();
    if let Some(system) = &chat.system {
        messages.push(json!({"role": "system", "content": system}));
    }
    for turn in &chat.turns {
        match turn {
            Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
            Turn::Model(message) => messages.push(message.clone()),
            Turn::Results(results) => messages.extend(results.iter().map(result_message)),
        }
    }
    messages
}

fn think(effort: ReasoningEffort) -> Value {
    if effort == ReasoningEffort::None {
        json!(false)
    } else {
        json!(effort)
    }
}

fn stop(reply: &Reply, options: &Options) -> Stop {
    // A server that predates `truncate` shows that it dropped text only by a full context.
    let used = reply
        .prompt_eval_count
        .unwrap_or(0)
        .saturating_add(reply.eval_count.unwrap_or(0));
    if used >= u64::from(options.context_tokens) {
        let text = message![
            "the conversation was cut off to fit the context; raise ",
            option("context_tokens")
        ];
        return Stop::Incomplete(text.into());
    }
    match reply.done_reason.as_deref() {
        Some("stop") if reply.done => Stop::Whole,
        Some("length") => Stop::at_token_limit(),
        other => Stop::unknown(other),
    }
}

impl Format for OllamaChat {
    fn path(&self, _model: &str) -> String {
        "api/chat".to_owned()
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        serde_json::to_string(&Request {
            model: &options.model,
            messages: messages(chat),
            stream: false,
            truncate: false,
            shift: false,
            options: Sampling {
                num_ctx: options.context_tokens,
                num_predict: options.max_tokens,
                temperature: options.temperature,
            },
            tools: chat.tools.iter().map(tool).collect(),
            format: options.answer_schema.as_ref(),
            think: options.effort.map(think),
        })
    }

    fn read(&self, document: &Value, options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let mut said = Said::new(stop(&reply, options));
        said.text = reply.message.content;
        said.add_thinking(&reply.message.thinking);
        for call in reply.message.tool_calls {
            said.add_call(call.id, call.function.name, call.function.arguments);
        }
        said.message = document["message"].clone();
        said.model = reply.model;
        said.usage = usage(&[reply.prompt_eval_count], &[reply.eval_count]);
        Ok(said)
    }
}
