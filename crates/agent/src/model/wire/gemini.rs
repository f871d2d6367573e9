//! Gemini's `generateContent`.

use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Format, Options, or_default, path_segment, usage};
use crate::model::chat::{ToolResult, Turn};
use crate::model::{Chat, ChatTool, ReasoningEffort, Said, Stop};

pub(super) struct GenerateContent;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Value>,
    contents: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Value>,
    generation_config: Generation<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Generation<'a> {
    max_output_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    #[serde(default, deserialize_with = "or_default")]
    model_version: String,
    #[serde(default, deserialize_with = "or_default")]
    candidates: Vec<Candidate>,
    prompt_feedback: Option<Feedback>,
    usage_metadata: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    #[serde(default, deserialize_with = "or_default")]
    content: Content,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Content {
    #[serde(default, deserialize_with = "or_default")]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    thought: bool,
    function_call: Option<Call>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Call {
    #[serde(default, deserialize_with = "or_default")]
    id: String,
    name: String,
    #[serde(default)]
    args: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}

fn declaration(tool: &ChatTool) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema})
}

fn result_part(result: &ToolResult) -> Value {
    let mut response = json!({"name": result.name, "response": {"output": result.text}});
    if !result.id.is_empty() {
        response["id"] = result.id.as_str().into();
    }
    json!({"functionResponse": response})
}

fn content(turn: &Turn) -> Value {
    match turn {
        Turn::User(text) => json!({"role": "user", "parts": [{"text": text}]}),
        Turn::Model(parts) => json!({"role": "model", "parts": parts}),
        Turn::Results(results) => {
            json!({"role": "user", "parts": results.iter().map(result_part).collect::<Value>()})
        }
    }
}

fn thinking_config(effort: ReasoningEffort) -> Value {
    if effort == ReasoningEffort::None {
        return json!({"thinkingBudget": 0});
    }
    json!({"thinkingLevel": json!(effort).as_str().map(str::to_uppercase)})
}

fn stop(reason: Option<&str>) -> Stop {
    match reason {
        Some("STOP") => Stop::Whole,
        Some("MAX_TOKENS") => Stop::at_token_limit(),
        Some(
            reason @ ("SAFETY"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "MODEL_ARMOR"),
        ) => Stop::filtered(reason),
        Some(reason @ ("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL")) => {
            Stop::malformed_call(reason)
        }
        other => Stop::unknown(other),
    }
}

fn read_candidate(candidate: Candidate) -> Said {
    let mut said = Said::new(stop(candidate.finish_reason.as_deref()));
    for part in candidate.content.parts {
        if let Some(call) = part.function_call {
            said.add_call(call.id, call.name, call.args);
            continue;
        }
        match part.text {
            Some(text) if part.thought => said.add_thinking(&text),
            Some(text) => said.text.push_str(&text),
            None if part.others.keys().all(|key| key == "thoughtSignature") => {}
            None => said.add_unknown_part(),
        }
    }
    said
}

impl Format for GenerateContent {
    fn path(&self, model: &str) -> String {
        // Google's own lists give each name with this prefix.
        let name = model.strip_prefix("models/").unwrap_or(model);
        format!("models/{}:generateContent", path_segment(name))
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String> {
        let declarations: Vec<Value> = chat.tools.iter().map(declaration).collect();
        serde_json::to_string(&Request {
            system_instruction: chat
                .system
                .as_ref()
                .map(|text| json!({"parts": [{"text": text}]})),
            contents: chat.turns.iter().map(content).collect(),
            tools: (!declarations.is_empty())
                .then(|| json!([{"functionDeclarations": declarations}])),
            generation_config: Generation {
                max_output_tokens: options.max_tokens,
                temperature: options.temperature,
                response_mime_type: options.answer_schema.as_ref().map(|_| "application/json"),
                response_json_schema: options.answer_schema.as_ref(),
                thinking_config: options.effort.map(thinking_config),
            },
        })
    }

    fn read(&self, document: &Value, _options: &Options) -> serde_json::Result<Said> {
        let reply = Reply::deserialize(document)?;
        let block_reason = reply
            .prompt_feedback
            .and_then(|feedback| feedback.block_reason);
        let mut said = match (reply.candidates.into_iter().next(), block_reason) {
            (Some(candidate), _) => read_candidate(candidate),
            (None, Some(reason)) => Said::new(Stop::filtered(&reason)),
            (None, None) => return Err(serde_json::Error::custom("it has no candidate")),
        };
        said.message = document["candidates"][0]["content"]["parts"].clone();
        said.model = reply.model_version;
        said.usage = reply.usage_metadata.and_then(|tokens| {
            let input = [
                tokens.prompt_token_count,
                tokens.tool_use_prompt_token_count,
            ];
            usage(
                &input,
                &[tokens.candidates_token_count, tokens.thoughts_token_count],
            )
        });
        Ok(said)
    }
}
