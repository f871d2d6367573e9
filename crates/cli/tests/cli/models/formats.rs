//! A mock of each provider. It refuses what the provider's specification refuses, and answers in its format.

use super::*;

const SIGNATURE: &str = "signed-thought";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Azure,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
}

pub const APIS: [Api; 7] = [
    Api::Chat,
    Api::Responses,
    Api::Azure,
    Api::Anthropic,
    Api::Gemini,
    Api::Bedrock,
    Api::Ollama,
];

/// What the scripted model does. Every reply used 100 tokens of input, 10 of text and 30 of thinking.
#[derive(Default, Clone)]
pub struct Act {
    pub thinking: String,
    pub text: String,
    pub calls: Vec<&'static str>,
    /// The provider's own word. Without one, the reply ends as it should.
    pub stop: Option<&'static str>,
}

impl Act {
    pub fn saying(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds {
        Ok(())
    } else {
        Err(complaint.to_owned())
    }
}

/// The texts that a JSON pointer finds in each of the values.
fn texts<'a>(values: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Vec<&'a str> {
    values
        .into_iter()
        .filter_map(|value| value.pointer(pointer)?.as_str())
        .collect()
}

/// The parts of all the messages.
fn parts<'a>(messages: &'a Value, key: &str) -> Vec<&'a Value> {
    list(messages)
        .iter()
        .flat_map(|message| list(&message[key]))
        .collect()
}

impl Api {
    pub fn flags(self, mock: &Mock) -> String {
        let (provider, base, more) = match self {
            Self::Chat => ("openai", "/v1", ""),
            Self::Responses => ("openai", "/v1", "--model-api responses"),
            Self::Azure => ("azure", "", ""),
            Self::Anthropic => ("anthropic", "/v1", ""),
            Self::Gemini => ("gemini", "/v1beta", ""),
            Self::Bedrock => ("bedrock", "", ""),
            Self::Ollama => ("ollama", "", ""),
        };
        format!(
            "--agent model:{provider}/big-max --base-url {}{base} --token-env SECRET {more}",
            mock.url
        )
    }

    fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Azure => "/openai/v1/chat/completions",
            Self::Anthropic => "/v1/messages",
            Self::Gemini => "/v1beta/models/big-max:generateContent",
            Self::Bedrock => "/model/big-max/converse",
            Self::Ollama => "/api/chat",
        }
    }

    fn key(self, request: &Request) -> &str {
        match self {
            Self::Azure => request.header("api-key"),
            Self::Anthropic => request.header("x-api-key"),
            Self::Gemini => request.header("x-goog-api-key"),
            _ => request
                .header("authorization")
                .strip_prefix("Bearer ")
                .unwrap_or_default(),
        }
    }

    /// Where a request holds its limit on output tokens.
    pub fn token_limit(self) -> &'static str {
        match self {
            Self::Chat | Self::Anthropic => "/max_tokens",
            Self::Azure => "/max_completion_tokens",
            Self::Responses => "/max_output_tokens",
            Self::Gemini => "/generationConfig/maxOutputTokens",
            Self::Bedrock => "/inferenceConfig/maxTokens",
            Self::Ollama => "/options/num_predict",
        }
    }

    pub fn effort(self) -> &'static str {
        match self {
            Self::Chat | Self::Azure => "/reasoning_effort",
            Self::Responses => "/reasoning/effort",
            Self::Anthropic => "/output_config/effort",
            Self::Gemini => "/generationConfig/thinkingConfig/thinkingLevel",
            Self::Bedrock => "/outputConfig/effort",
            Self::Ollama => "/think",
        }
    }

    /// The stop reasons of a reply that is not whole.
    pub fn bad_stops(self) -> &'static [&'static str] {
        match self {
            Self::Chat | Self::Azure => &["length", "repetition", "", "something_new"],
            Self::Responses => &["max_output_tokens", "something_new"],
            Self::Anthropic => &[
                "max_tokens",
                "pause_turn",
                "model_context_window_exceeded",
                "something_new",
            ],
            Self::Gemini => &[
                "MAX_TOKENS",
                "OTHER",
                "LANGUAGE",
                "MALFORMED_FUNCTION_CALL",
                "SOMETHING_NEW",
            ],
            Self::Bedrock => &[
                "max_tokens",
                "malformed_model_output",
                "malformed_tool_use",
                "something_new",
            ],
            Self::Ollama => &["length", "load", ""],
        }
    }

    pub fn filter_stops(self) -> &'static [&'static str] {
        match self {
            Self::Chat | Self::Azure | Self::Responses => &["content_filter"],
            Self::Anthropic => &["refusal"],
            Self::Gemini => &["SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII"],
            Self::Bedrock => &["guardrail_intervened", "content_filtered"],
            Self::Ollama => &[],
        }
    }

    fn known_keys(self) -> &'static str {
        match self {
            Self::Chat => {
                "model messages stream tools response_format temperature max_tokens reasoning_effort"
            }
            Self::Azure => {
                "model messages stream tools response_format temperature max_completion_tokens reasoning_effort"
            }
            Self::Responses => {
                "model instructions input store max_output_tokens tools text temperature reasoning include"
            }
            Self::Anthropic => {
                "model max_tokens system messages tools output_config thinking temperature"
            }
            Self::Gemini => "systemInstruction contents tools generationConfig",
            Self::Bedrock => "system messages inferenceConfig toolConfig outputConfig",
            Self::Ollama => "model messages stream truncate shift options tools format think",
        }
    }

    /// The calls that the conversation holds, and the calls that it answers, each by its id or else its name.
    fn calls_and_results(self, body: &Value) -> (Vec<&str>, Vec<&str>) {
        let messages = &body["messages"];
        match self {
            Self::Chat | Self::Azure => (
                texts(parts(messages, "tool_calls"), "/id"),
                texts(list(messages), "/tool_call_id"),
            ),
            Self::Ollama => (
                texts(parts(messages, "tool_calls"), "/function/name"),
                texts(list(messages), "/tool_name"),
            ),
            Self::Responses => {
                let of_type = |kind: &str| {
                    texts(
                        list(&body["input"])
                            .iter()
                            .filter(|item| item["type"] == kind),
                        "/call_id",
                    )
                };
                (of_type("function_call"), of_type("function_call_output"))
            }
            Self::Anthropic => (
                texts(parts(messages, "content"), "/id"),
                texts(parts(messages, "content"), "/tool_use_id"),
            ),
            Self::Bedrock => {
                let blocks = parts(messages, "content");
                (
                    texts(blocks.clone(), "/toolUse/toolUseId"),
                    texts(blocks, "/toolResult/toolUseId"),
                )
            }
            Self::Gemini => {
                let parts = parts(&body["contents"], "parts");
                (
                    texts(parts.clone(), "/functionCall/name"),
                    texts(parts, "/functionResponse/name"),
                )
            }
        }
    }

    fn check(self, request: &Request) -> Result<(), String> {
        let body = request.json();
        for key in body.as_object().unwrap().keys() {
            require(
                self.known_keys().split(' ').any(|known| known == key),
                &format!("unknown field {key}"),
            )?;
        }
        require(
            request.header("content-type") == "application/json",
            "the body must be JSON",
        )?;
        let is_named_in_path = matches!(self, Self::Gemini | Self::Bedrock);
        require(
            is_named_in_path || body["model"] == "big-max",
            "no such model",
        )?;
        let (calls, results) = self.calls_and_results(&body);
        require(calls == results, "each call must have its result")?;
        require(
            calls.is_empty() || request.body.contains(SIGNATURE),
            "the reasoning must be sent back",
        )?;
        match self {
            Self::Anthropic => {
                require(
                    request.header("anthropic-version") == "2023-06-01",
                    "anthropic-version is required",
                )?;
                require(body["max_tokens"].is_u64(), "max_tokens is required")?;
            }
            Self::Ollama => require(body["stream"] == false, "this would be streamed")?,
            Self::Bedrock => {
                let blocks = parts(&body["messages"], "content");
                require(
                    !texts(blocks, "/text").contains(&""),
                    "a text block is blank",
                )?;
                require(
                    calls.is_empty() || body["toolConfig"].is_object(),
                    "toolConfig is required",
                )?;
            }
            _ => {}
        }
        if matches!(self, Self::Anthropic | Self::Bedrock | Self::Gemini) {
            let roles = texts(
                list(body.get("messages").unwrap_or(&body["contents"])),
                "/role",
            );
            require(
                roles[0] == "user" && roles.windows(2).all(|pair| pair[0] != pair[1]),
                "roles must alternate",
            )?;
        }
        Ok(())
    }

    fn reply(self, act: &Act) -> Value {
        match self {
            Self::Chat | Self::Azure => chat_reply(act),
            Self::Responses => responses_reply(act),
            Self::Anthropic => anthropic_reply(act),
            Self::Gemini => gemini_reply(act),
            Self::Bedrock => bedrock_reply(act),
            Self::Ollama => ollama_reply(act),
        }
    }

    /// How the provider says that it is busy.
    pub fn throttled(self) -> Reply {
        let (status, body) = match self {
            Self::Anthropic => (
                529,
                json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
            ),
            Self::Gemini => (
                429,
                json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Busy"}}),
            ),
            Self::Bedrock => (429, json!({"message": "Too many requests"})),
            Self::Ollama => (503, json!({"error": "server busy"})),
            _ => (
                429,
                json!({"error": {"code": "rate_limit_exceeded", "message": "Busy"}}),
            ),
        };
        Reply::text(status, body.to_string()).header("retry-after", "0")
    }

    pub fn answer(self, request: &Request, act: &Act) -> Reply {
        if request.method != "POST" || request.path != self.path() {
            return Reply::text(404, request.path.clone());
        }
        if self.key(request) != SECRET {
            let status = if matches!(self, Self::Gemini | Self::Bedrock) {
                403
            } else {
                401
            };
            return Reply::text(
                status,
                json!({"error": {"message": "The key is not valid."}}).to_string(),
            );
        }
        match self.check(request) {
            Ok(()) => Reply::json(self.reply(act)),
            Err(complaint) => {
                Reply::text(400, json!({"error": {"message": complaint}}).to_string())
            }
        }
    }

    pub fn serve(self, script: impl Fn(&Request) -> Act + Send + Sync + 'static) -> Mock {
        Mock::new(move |request| self.answer(request, &script(request)))
    }
}

fn stop_of(act: &Act, after_text: &'static str, after_calls: &'static str) -> &'static str {
    act.stop.unwrap_or(if act.calls.is_empty() {
        after_text
    } else {
        after_calls
    })
}

fn chat_reply(act: &Act) -> Value {
    let call = |name| json!({"id": format!("id-{name}"), "type": "function", "function": {"name": name, "arguments": "{}"}});
    let message = json!({
        "role": "assistant",
        "content": act.text,
        "refusal": null,
        "reasoning_content": format!("{} {SIGNATURE}", act.thinking),
        "tool_calls": act.calls.iter().map(call).collect::<Value>(),
    });
    json!({
        "model": "big-max-2026-01-01",
        "choices": [{"index": 0, "finish_reason": stop_of(act, "stop", "tool_calls"), "message": message}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 40, "total_tokens": 140},
    })
}

fn responses_reply(act: &Act) -> Value {
    let summary = json!([{"type": "summary_text", "text": act.thinking}]);
    let content = json!([{"type": "output_text", "text": act.text, "annotations": []}]);
    let mut output = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE}),
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}),
    ];
    for name in &act.calls {
        output.push(json!({"type": "function_call", "call_id": format!("id-{name}"), "name": name, "arguments": "{}"}));
    }
    json!({
        "object": "response",
        "model": "big-max-2026-01-01",
        "status": if act.stop.is_some() { "incomplete" } else { "completed" },
        "incomplete_details": act.stop.map(|reason| json!({"reason": reason})),
        "error": null,
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 40, "output_tokens_details": {"reasoning_tokens": 30}},
    })
}

fn anthropic_reply(act: &Act) -> Value {
    let mut content = vec![
        json!({"type": "thinking", "thinking": act.thinking, "signature": SIGNATURE}),
        json!({"type": "redacted_thinking", "data": "opaque"}),
        json!({"type": "text", "text": act.text}),
    ];
    for name in &act.calls {
        content.push(
            json!({"type": "tool_use", "id": format!("id-{name}"), "name": name, "input": {}}),
        );
    }
    json!({
        "type": "message",
        "role": "assistant",
        "model": "big-max-20260101",
        "content": content,
        "stop_reason": stop_of(act, "end_turn", "tool_use"),
        "usage": {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 40},
    })
}

fn gemini_reply(act: &Act) -> Value {
    let mut parts = vec![
        json!({"text": act.thinking, "thought": true}),
        json!({"text": act.text, "thoughtSignature": SIGNATURE}),
    ];
    for name in &act.calls {
        parts.push(json!({"functionCall": {"name": name}}));
    }
    json!({
        "modelVersion": "big-max",
        "candidates": [{"finishReason": stop_of(act, "STOP", "STOP"), "content": {"role": "model", "parts": parts}}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "thoughtsTokenCount": 30},
    })
}

fn bedrock_reply(act: &Act) -> Value {
    let reasoning = json!({"reasoningText": {"text": act.thinking, "signature": SIGNATURE}});
    let mut content = vec![
        json!({"reasoningContent": reasoning}),
        json!({"text": act.text}),
    ];
    for name in &act.calls {
        content.push(
            json!({"toolUse": {"toolUseId": format!("id-{name}"), "name": name, "input": {}}}),
        );
    }
    json!({
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop_of(act, "end_turn", "tool_use"),
        "usage": {"inputTokens": 100, "outputTokens": 40, "totalTokens": 140},
    })
}

fn ollama_reply(act: &Act) -> Value {
    let call = |name| json!({"function": {"name": name, "arguments": {}}});
    let message = json!({
        "role": "assistant",
        "content": act.text,
        "thinking": format!("{} {SIGNATURE}", act.thinking),
        "tool_calls": act.calls.iter().map(call).collect::<Value>(),
    });
    json!({
        "model": "big-max:latest",
        "message": message,
        "done": true,
        "done_reason": stop_of(act, "stop", "stop"),
        "prompt_eval_count": 100,
        "eval_count": 40,
    })
}
