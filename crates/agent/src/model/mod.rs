//! A language model with a prompt. Every use of the `genai` library is in this module.

mod prompt;
mod provider;
mod relay;

use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatResponseFormat, JsonSpec, StopReason};
use probative_core::text::{excerpt, scalar};
use probative_core::{Error, Result};
use probative_net::{CallError, Client, HeaderMap, Method, Secret, Url, public_form};
use serde_json::Value;

pub use provider::Provider;

use self::prompt::Prompt;
use self::relay::{Outgoing, Relay};
use crate::reply::Reader;
use crate::{ModelSettings, Purpose, Response, TriageRequest, Usage};

pub(crate) struct Model {
    client: Client,
    relay: Relay,
    key_header: HeaderMap,
    prompt: Prompt,
    options: ChatOptions,
}

impl Model {
    pub async fn connect(settings: &ModelSettings, purpose: Purpose) -> Result<Self> {
        // A provider's key goes to that provider alone, unless the user names it for another address.
        let usual_variable = settings.provider.key_variable().filter(|_| settings.base_url.is_none());
        let variable = settings.token_env.as_deref().or(usual_variable).filter(|_| purpose == Purpose::Ask);
        let key = variable.map(|variable| Secret::from_env(variable, "the model provider's key")).transpose()?;
        let key_header = key.iter().map(|key| settings.provider.key_header(key)).collect::<Result<_>>()?;

        let mut options = ChatOptions::default().with_normalize_reasoning_content(true);
        (options.temperature, options.max_tokens) = (settings.temperature, settings.max_tokens);
        if settings.structured_output {
            options = options.with_response_format(match settings.provider {
                // The library passes a schema to the others only.
                Provider::Ollama => ChatResponseFormat::JsonMode,
                _ => JsonSpec::new("triage_verdict", prompt::answer_schema()).into(),
            });
        }
        Ok(Self {
            client: Client::new(&settings.endpoint()?, &settings.access)?.scrubbing(key),
            relay: Relay::start(settings.provider.adapter(), &settings.model).await?,
            key_header,
            prompt: Prompt::new(settings.prompt.as_deref())?,
            options,
        })
    }

    fn chat(&self, request: &TriageRequest<'_>) -> Result<ChatRequest> {
        let alert = ChatMessage::user(prompt::marked_data(request)?);
        Ok(ChatRequest::new(vec![alert]).with_system(self.prompt.instructions(request)?))
    }

    fn url(&self, outgoing: &Outgoing) -> Url {
        let mut url = self.client.base().clone();
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), outgoing.path));
        url
    }

    pub async fn preview(&self, request: &TriageRequest<'_>) -> Result<(String, String)> {
        let (outgoing, _) = self.relay.encode(self.chat(request)?, &self.options).await?;
        let body = String::from_utf8_lossy(&outgoing.body).into_owned();
        Ok((format!("POST {}", public_form(&self.url(&outgoing))), body))
    }

    pub async fn ask(&self, request: &TriageRequest<'_>, reader: &Reader<'_>) -> Result<Response, CallError> {
        let (outgoing, decoder) = self.relay.encode(self.chat(request)?, &self.options).await?;
        let post = self.client.request(Method::POST, self.url(&outgoing));
        let post = post.headers(outgoing.headers).headers(self.key_header.clone()).body(outgoing.body);
        let body = self.client.send(post).await.map_err(with_hint)?.body;
        match decoder.decode(body.clone()).await {
            Some(reply) => Ok(read(reply, reader)),
            None => Err(unreadable(&body)),
        }
    }
}

fn with_hint(mut error: CallError) -> CallError {
    let is_refused = error.status.is_some_and(|status| matches!(status.as_u16(), 400 | 422));
    let schema_words = ["response_format", "json_schema", "output_config", "responseJsonSchema"];
    if is_refused && schema_words.iter().any(|word| error.message.contains(word)) {
        error.message.push_str(" (if this server has no structured output, pass --no-structured-output)");
    }
    error
}

fn unreadable(body: &str) -> CallError {
    let said = serde_json::from_str::<Value>(body).ok().and_then(|reply| scalar(reply.pointer("/error/message")?));
    Error::unavailable(format!(
        "the reply is not in the provider's format: {}",
        excerpt(said.as_deref().unwrap_or(body), 200)
    ))
    .into()
}

fn read(reply: ChatResponse, reader: &Reader<'_>) -> Response {
    let text = reply.texts().concat();
    // Some servers leave the reasoning in the text, with or without its opening tag.
    let (inline_thinking, text) = match text.split_once("</think>").filter(|_| !text.trim_start().starts_with('{')) {
        Some((thinking, rest)) => (Some(thinking.trim().trim_start_matches("<think>").to_owned()), rest),
        None => (None, text.as_str()),
    };
    let answer = match &reply.stop_reason {
        Some(StopReason::MaxTokens(_)) => {
            Err("the reply was cut off at the token limit; raise --max-tokens".to_owned())
        }
        Some(StopReason::ContentFilter(reason)) => Err(format!("the provider stopped the reply ({reason})")),
        _ if text.trim_start().starts_with("<think>") => Err("the reply was cut off within its reasoning".to_owned()),
        _ => reader.prose(text),
    };
    let tokens = |count: Option<i32>| u64::try_from(count?).ok();
    let usage = tokens(reply.usage.prompt_tokens)
        .map(|input_tokens| Usage { input_tokens, output_tokens: tokens(reply.usage.completion_tokens).unwrap_or(0) });
    let model = Some(reply.provider_model_iden.model_name.namespace_and_name().1.to_owned());
    Response { answer, thinking: reply.reasoning_content.or(inline_thinking), model, usage, cost: None }
}
