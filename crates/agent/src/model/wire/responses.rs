//! OpenAI's Responses API.

use probative_net::CallError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Format, Options, SCHEMA_NAME, or_default, usage};
use crate::model::chat::Turn;
use crate::model::{Chat, ChatTool, Said, Stop};

pub(super) struct Responses;

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Value>,
    /// The default would keep users' alerts at the provider for a month.
    store: bool,
    max_output_tokens: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default, deserialize_with = "or_default")]
    model: String,
    status: Option<String>,
    incomplete_details: Option<Incomplete>,
    output: Vec<Value>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Vec<Part>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        #[serde(default)]
        arguments: Value,
    },
    Reasoning {
        #[serde(default, deserialize_with = "or_default")]
        summary: Vec<Thought>,
        #[serde(default, deserialize_with = "or_default")]
        content: Vec<Thought>,
        encrypted_content: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    OutputText {
        text: String,
    },
    Refusal {
        refusal: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Thought {
    text: String,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    /// Reasoning is counted in it.
    output_tokens: Option<u64>,
}

fn tool(tool: &ChatTool) -> Value {
    // Strict is the default here, and it refuses a schema with an optional argument.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.schema,
        "strict": false,
    })
}

fn input(chat: &Chat) -> Vec<Value> {
    let mut items = Vec::new();
    for turn in &chat.turns {
        match turn {
            Turn::User(text) => items.push(json!({"role": "user", "content": text})),
            Turn::Model(output) => items.extend(output.as_array().into_iter().flatten().cloned()),
            Turn::Results(results) => {
                for result in results {
                    items.push(json!({"type": "function_call_output", "call_id": result.id, "output": result.text}));
                }
            }
        }
    }
    items
}

fn stop(reply: &Reply) -> Stop {
    let reason = reply
        .incomplete_details
        .as_ref()
        .and_then(|details| details.reason.as_deref());
    match (reply.status.as_deref(), reason) {
        (Some("completed"), None) => Stop::Whole,
        (_, Some("max_output_tokens")) => Stop::at_token_limit(),
        (_, Some("content_filter")) => Stop::filtered("content_filter"),
        (Some("failed"), _) => Stop::Failed(CallError::transient(
            "the provider says that the response failed",
        )),
        (status, reason) => Stop::unknown(reason.or(status)),
    }
}

fn add_parts(said: &mut Said, parts: Vec<Part>) {
    // A reply may hold a remark and then its answer, as two messages.
    if !said.text.is_empty() {
        said.text.push('\n');
    }
    for part in parts {
        match part {
            Part::OutputText { text } => said.text.push_str(&text),
            Part::Refusal { refusal } => said.add_refusal(&refusal),
            Part::Unknown => said.add_unknown_part(),
        }
    }
}

impl Format for Responses {
    fn path(&self, _model: &str) -> String {
        "responses".to_owned()
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        let text = options.answer_schema.as_ref().map(
            |schema| json!({"format": {"type": "json_schema", "name": SCHEMA_NAME, "strict": true, "schema": schema}}),
        );
        serde_json::to_string(&Request {
            model: &options.model,
            instructions: chat.system.as_deref(),
            input: input(chat),
            store: false,
            max_output_tokens: options.max_tokens,
            tools: chat.tools.iter().map(tool).collect(),
            text,
            temperature: options.temperature,
            reasoning: options.effort.map(|effort| json!({"effort": effort})),
            // OpenAI sends it unasked. Other servers must be asked, and refuse that for a model that does not reason.
            include: options.effort.map(|_| ["reasoning.encrypted_content"]),
        })
    }

    fn read(&self, document: &Value, _options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let mut said = Said::new(stop(&reply));
        let mut sent_back = Vec::new();
        let mut has_dropped_reasoning = false;
        for mut item in reply.output {
            match Item::deserialize(&item)? {
                Item::Message { content } => add_parts(&mut said, content),
                Item::FunctionCall {
                    call_id,
                    name,
                    arguments,
                } => {
                    item["arguments"] = said.add_call(call_id, name, arguments).to_string().into();
                }
                Item::Reasoning {
                    summary,
                    content,
                    encrypted_content,
                } => {
                    for thought in summary.iter().chain(&content) {
                        said.add_thinking(&thought.text);
                    }
                    // Nothing is stored, so an item that is only an id would not be found.
                    if encrypted_content.is_none() && content.is_empty() {
                        has_dropped_reasoning = true;
                        continue;
                    }
                }
                Item::Unknown => said.add_unknown_part(),
            }
            // An item with an id is refused without the reasoning that led to it.
            if let Some(members) = item.as_object_mut().filter(|_| has_dropped_reasoning) {
                members.remove("id");
            }
            sent_back.push(item);
        }
        said.message = sent_back.into();
        said.model = reply.model;
        said.usage = reply
            .usage
            .and_then(|tokens| usage(&[tokens.input_tokens], &[tokens.output_tokens]));
        Ok(said)
    }
}
