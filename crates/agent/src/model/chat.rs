//! A conversation with a model, which may ask for tools.

use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, StopReason, Tool, ToolResponse};
use probative_core::text::{excerpt, scalar};
use probative_core::{Error, Result};
use probative_net::{CallError, Client, HeaderMap, Method, Secret, Url, public_form};
use serde_json::Value;

use super::relay::{Outgoing, Relay};
use crate::{ModelSettings, Purpose, Usage};

pub struct ChatModel {
    client: Client,
    relay: Relay,
    key_header: HeaderMap,
    pub(super) options: ChatOptions,
}

pub struct ChatTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

/// What has been said so far.
#[derive(Clone)]
pub struct Chat(ChatRequest);

#[derive(Debug, Clone)]
pub struct ToolRequest {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// One reply of a model.
pub struct Said {
    pub text: String,
    /// Its reasoning channel, which is no part of the reply.
    pub thinking: Option<String>,
    pub tool_requests: Vec<ToolRequest>,
    /// Why the reply is not whole.
    pub cut_off: Option<String>,
    pub model: String,
    pub usage: Option<Usage>,
    /// With whatever its provider wants to be sent back.
    message: ChatMessage,
}

impl Said {
    /// The JSON object that the reply is, though it may stand in a code fence or after a sentence.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T, String> {
        let object = self.text.find('{').zip(self.text.rfind('}')).and_then(|(start, end)| self.text.get(start..=end));
        let unreadable = |_| format!("the reply is not the JSON that was asked for: {}", excerpt(&self.text, 200));
        self.cut_off.clone().map_or_else(|| serde_json::from_str(object.unwrap_or_default()).map_err(unreadable), Err)
    }
}

impl Chat {
    pub fn new(system: Option<&str>, tools: &[ChatTool]) -> Self {
        let tool = |tool: &ChatTool| {
            Tool::new(tool.name.as_str()).with_description(&tool.description).with_schema(tool.schema.clone())
        };
        let tools = (!tools.is_empty()).then(|| tools.iter().map(tool).collect());
        Self(ChatRequest { system: system.map(str::to_owned), tools, ..ChatRequest::default() })
    }

    pub fn add_user(&mut self, text: &str) {
        self.0.messages.push(ChatMessage::user(text));
    }

    /// Adds a reply, with the result of each tool that it asked for.
    pub fn add_reply(&mut self, said: &Said, results: Vec<String>) {
        self.0.messages.push(said.message.clone());
        let respond = |(request, result): (&ToolRequest, String)| {
            ToolResponse::new(&request.id, result).with_fn_name(&request.name)
        };
        let responses: Vec<ToolResponse> = said.tool_requests.iter().zip(results).map(respond).collect();
        self.0.messages.extend((!responses.is_empty()).then(|| responses.into()));
    }
}

impl ChatModel {
    pub async fn connect(settings: &ModelSettings, purpose: Purpose) -> Result<Self> {
        // A provider's key goes to that provider alone, unless the user names it for another address.
        let usual_variable = settings.provider.key_variable().filter(|_| settings.base_url.is_none());
        let variable = settings.token_env.as_deref().or(usual_variable).filter(|_| purpose == Purpose::Ask);
        let key = variable.map(|variable| Secret::from_env(variable, "the model provider's key")).transpose()?;
        let key_header = key.iter().map(|key| settings.provider.key_header(key)).collect::<Result<_>>()?;

        let mut options = ChatOptions::default().with_normalize_reasoning_content(true);
        (options.temperature, options.max_tokens) = (settings.temperature, settings.max_tokens);
        Ok(Self {
            client: Client::new(&settings.endpoint()?, &settings.access)?.scrubbing(key),
            relay: Relay::start(settings.provider.adapter(), &settings.model).await?,
            key_header,
            options,
        })
    }

    fn url(&self, outgoing: &Outgoing) -> Url {
        let mut url = self.client.base().clone();
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), outgoing.path));
        url
    }

    /// Where the request would go, and its exact body.
    pub async fn preview(&self, chat: &Chat) -> Result<(String, String)> {
        let (outgoing, _) = self.relay.encode(chat.0.clone(), &self.options).await?;
        let body = String::from_utf8_lossy(&outgoing.body).into_owned();
        Ok((format!("POST {}", public_form(&self.url(&outgoing))), body))
    }

    /// One attempt.
    pub async fn ask(&self, chat: &Chat) -> Result<Said, CallError> {
        let (outgoing, decoder) = self.relay.encode(chat.0.clone(), &self.options).await?;
        let post = self.client.request(Method::POST, self.url(&outgoing));
        let post = post.headers(outgoing.headers).headers(self.key_header.clone()).body(outgoing.body);
        let body = self.client.send(post).await?.body;
        decoder.decode(body.clone()).await.map(read).ok_or_else(|| unreadable(&body))
    }
}

fn unreadable(body: &str) -> CallError {
    let said = serde_json::from_str::<Value>(body).ok().and_then(|reply| scalar(reply.pointer("/error/message")?));
    Error::unavailable(format!(
        "the reply is not in the provider's format: {}",
        excerpt(said.as_deref().unwrap_or(body), 200)
    ))
    .into()
}

fn read(reply: ChatResponse) -> Said {
    let text = reply.texts().concat();
    // Some servers leave the reasoning in the text, with or without its opening tag.
    let (inline_thinking, text) = match text.split_once("</think>").filter(|_| !text.trim_start().starts_with('{')) {
        Some((thinking, rest)) => (Some(thinking.trim().trim_start_matches("<think>").to_owned()), rest),
        None => (None, text.as_str()),
    };
    let is_all_thinking = text.trim_start().starts_with("<think>");
    let cut_off = match &reply.stop_reason {
        Some(StopReason::MaxTokens(_)) => {
            Some("the reply was cut off at the token limit; raise --max-tokens".to_owned())
        }
        Some(StopReason::ContentFilter(reason)) => Some(format!("the provider stopped the reply ({reason})")),
        _ => is_all_thinking.then(|| "the reply was cut off within its reasoning".to_owned()),
    };
    let tokens = |count: Option<i32>| u64::try_from(count?).ok();
    let usage = tokens(reply.usage.prompt_tokens)
        .map(|input_tokens| Usage { input_tokens, output_tokens: tokens(reply.usage.completion_tokens).unwrap_or(0) });
    let request = |call: &genai::chat::ToolCall| ToolRequest {
        id: call.call_id.clone(),
        name: call.fn_name.clone(),
        arguments: call.fn_arguments.clone(),
    };
    Said {
        thinking: reply.reasoning_content.clone().or(inline_thinking).or(is_all_thinking.then(|| text.to_owned())),
        text: if is_all_thinking { String::new() } else { text.to_owned() },
        tool_requests: reply.tool_calls().into_iter().map(request).collect(),
        cut_off,
        model: reply.provider_model_iden.model_name.namespace_and_name().1.to_owned(),
        usage,
        message: ChatMessage::assistant(reply.content),
    }
}
