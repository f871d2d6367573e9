//! A mock of each provider. It refuses what the provider's specification refuses, and answers in
//! its format.

use super::*;

use super::bodies::{self, Act, SIGNATURE};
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
                "model messages stream tools response_format temperature max_tokens \
                 reasoning_effort"
            }
            Self::Azure => {
                "model messages stream tools response_format temperature max_completion_tokens \
                 reasoning_effort"
            }
            Self::Responses => {
                "model instructions input store max_output_tokens tools text temperature \
                 reasoning include"
            }
            Self::Anthropic => {
                "model max_tokens system messages tools output_config thinking temperature"
            }
            Self::Gemini => "systemInstruction contents tools generationConfig",
            Self::Bedrock => "system messages inferenceConfig toolConfig outputConfig",
            Self::Ollama => "model messages stream truncate shift options tools format think",
        }
    }

    /// The calls that the conversation holds, and the calls that it answers, each by its id or else
    /// its name.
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
            Self::Chat | Self::Azure => bodies::chat(act),
            Self::Responses => bodies::responses(act),
            Self::Anthropic => bodies::anthropic(act),
            Self::Gemini => bodies::gemini(act),
            Self::Bedrock => bodies::bedrock(act),
            Self::Ollama => bodies::ollama(act),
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
