//! OpenAI's chat completions, which most other servers and gateways speak too.

use probative_net::CallError;
use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Format, Options, SCHEMA_NAME, or_default, usage};
use crate::model::chat::Turn;
use crate::model::{Chat, ChatTool, ReasoningEffort, Said, Stop};

/// Where servers put the reasoning. DeepSeek and OpenRouter refuse a tool loop that does not send it back.
const REASONING_KEYS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];
/// OpenAI's reasoning models refuse `max_tokens`, through a gateway too.
const REASONING_FAMILIES: [&str; 5] = ["gpt-5", "gpt-6", "o1", "o3", "o4"];

pub(super) struct ChatCompletions;

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: Vec<Value>,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<ReasoningEffort>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default, deserialize_with = "or_default")]
    model: String,
    choices: Vec<Choice>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    message: Message,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Option<Content>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    tool_calls: Vec<Call>,
    /// The form that calls had before `tool_calls`.
    function_call: Option<Function>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text {
        text: String,
    },
    Thinking {
        thinking: Content,
    },
    Refusal {
        refusal: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
    /// Gemini keeps its signature here.
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

/// A tool's definition, which Ollama takes in the same form.
pub(super) fn tool(tool: &ChatTool) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
    json!({"type": "function", "function": function})
}

fn messages(chat: &Chat) -> Vec<Value> {
    let mut messages = Vec::new();
    if let Some(system) = &chat.system {
        messages.push(json!({"role": "system", "content": system}));
    }
    for turn in &chat.turns {
        match turn {
            Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
            // Outside a tool loop no server needs the reasoning, and some refuse it.
            Turn::Model(message) if chat.tools.is_empty() => {
                messages.push(json!({"role": "assistant", "content": message["content"]}));
            }
            Turn::Model(message) => messages.push(message.clone()),
            Turn::Results(results) => {
                for result in results {
                    messages.push(
                        json!({"role": "tool", "tool_call_id": result.id, "content": result.text}),
                    );
                }
            }
        }
    }
    messages
}

fn stop(finish_reason: Option<&str>) -> Stop {
    match finish_reason.map(str::to_lowercase).as_deref() {
        // The last three are Together's and Hugging Face's words for a natural end.
        Some("stop" | "tool_calls" | "eos" | "eos_token" | "stop_sequence") => Stop::Whole,
        Some("length") => Stop::at_token_limit(),
        Some("model_length") => Stop::at_context_limit(),
        Some(reason @ ("content_filter" | "guardrail_intervened" | "sensitive")) => {
            Stop::filtered(reason)
        }
        Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => Stop::Failed(
            CallError::transient(format!("the provider broke the reply off (\"{reason}\")")),
        ),
        _ => Stop::unknown(finish_reason),
    }
}

fn add_content(said: &mut Said, content: Content) {
    let parts = match content {
        Content::Text(text) => vec![Part::Text { text }],
        Content::Parts(parts) => parts,
    };
    for part in parts {
        match part {
            Part::Text { text } => said.text.push_str(&text),
            Part::Refusal { refusal } => said.add_refusal(&refusal),
            Part::Thinking { thinking } => {
                let mut thought = Said::new(Stop::Whole);
                add_content(&mut thought, thinking);
                said.add_thinking(&thought.text);
            }
            Part::Unknown => said.add_unknown_part(),
        }
    }
}

/// Returns the calls as they are sent back, since a server may refuse the empty arguments that it sent itself.
fn add_calls(said: &mut Said, calls: Vec<Call>) -> Vec<Value> {
    let mut sent_back = Vec::new();
    for (index, call) in calls.into_iter().enumerate() {
        let id = call
            .id
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| format!("call{index:05}"));
        let name = call.function.name;
        let arguments = said.add_call(id.clone(), name.clone(), call.function.arguments);
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let mut entry = json!({"id": id, "type": "function", "function": function});
        if let Some(extra_content) = call.extra_content {
            entry["extra_content"] = extra_content;
        }
        sent_back.push(entry);
    }
    sent_back
}

/// The message as a server takes it back. Strict servers refuse any other key, even one that they sent.
fn sent_back(received: &Value, said: &Said, calls: Vec<Value>) -> Value {
    let mut message = json!({"role": "assistant", "content": received["content"]});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    } else if received["content"].is_null() {
        message["content"] = said.text.as_str().into();
    }
    for key in REASONING_KEYS {
        if !received[key].is_null() {
            message[key] = received[key].clone();
        }
    }
    message
}

impl Format for ChatCompletions {
    fn path(&self, _model: &str) -> String {
        "chat/completions".to_owned()
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        let is_reasoning_family = REASONING_FAMILIES
            .iter()
            .any(|family| options.model.starts_with(family));
        // Other servers ignore the newer name of the limit, or refuse it.
        let takes_newer_limit = options.is_openai_service || is_reasoning_family;
        let response_format = options.answer_schema.as_ref().map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": SCHEMA_NAME, "strict": true, "schema": schema}})
        });
        serde_json::to_string(&Request {
            model: &options.model,
            messages: messages(chat),
            stream: false,
            tools: chat.tools.iter().map(tool).collect(),
            response_format,
            temperature: options.temperature,
            max_tokens: (!takes_newer_limit).then_some(options.max_tokens),
            max_completion_tokens: takes_newer_limit.then_some(options.max_tokens),
            reasoning_effort: options.effort,
        })
    }

    fn read(&self, document: &Value, _options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let choice = reply
            .choices
            .into_iter()
            .next()
            .ok_or_else(|| serde_json::Error::custom("it has no choice"))?;
        let message = choice.message;
        let mut said = Said::new(stop(choice.finish_reason.as_deref()));
        said.add_thinking(
            &message
                .reasoning_content
                .or(message.reasoning)
                .unwrap_or_default(),
        );
        if let Some(content) = message.content {
            add_content(&mut said, content);
        }
        said.add_refusal(&message.refusal.unwrap_or_default());
        let calls = add_calls(&mut said, message.tool_calls);
        if let Some(function) = message.function_call.filter(|_| calls.is_empty()) {
            said.add_call(String::new(), function.name, function.arguments);
            said.doubt(Stop::UnreadCall(
                "the server sent function_call in place of tool_calls".to_owned(),
            ));
        }
        if choice.finish_reason.as_deref() == Some("tool_calls") {
            said.expect_calls();
        }
        said.message = sent_back(&document["choices"][0]["message"], &said, calls);
        said.model = reply.model;
        said.usage = reply.usage.and_then(|tokens| {
            // Gemini and xAI count reasoning in the total alone.
            let beyond_prompt = tokens
                .total_tokens
                .and_then(|total| total.checked_sub(tokens.prompt_tokens?));
            usage(
                &[tokens.prompt_tokens],
                &[tokens.completion_tokens.max(beyond_prompt)],
            )
        });
        Ok(said)
    }
}
