//! The providers' formats, one to a file. Each writes a request's exact bytes and reads a reply's.

mod anthropic;
mod bedrock;
mod chat_completions;
mod gemini;
mod ollama;
mod responses;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use probative_core::{Error, Result};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::settings::ModelSettings;
use super::{Chat, ModelApi, Provider, ReasoningEffort, Said};
use crate::protocol::Usage;

/// Enough for a verdict or a task's reply, with some reasoning before it.
const OUTPUT_TOKENS: u32 = 4096;
/// Reasoning counts towards the same limit, so a model that is asked for much of it gets more room.
const OUTPUT_TOKENS_WITH_REASONING: u32 = 16_384;
/// Room for the prompt in Ollama's context, whose own default holds little more than our instructions and an alert.
const PROMPT_TOKENS: u32 = 12_288;
const SCHEMA_NAME: &str = "triage_verdict";

pub(super) trait Format: Sync {
    /// What follows the provider's base address.
    fn path(&self, model: &str) -> String;

    /// Those that the format needs, besides the key's.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn request(&self, chat: &Chat, options: &Options) -> serde_json::Result<String>;

    fn read(&self, reply: &Value, options: &Options) -> serde_json::Result<Said>;
}

/// What is asked of the model in every request.
pub(super) struct Options {
    /// As the user typed it.
    pub model: String,
    pub temperature: Option<f64>,
    pub max_tokens: u32,
    pub context_tokens: u32,
    pub effort: Option<ReasoningEffort>,
    /// The JSON Schema that the reply must fit.
    pub answer_schema: Option<Value>,
    /// Whether the server is OpenAI's or Azure's, and not only compatible with them.
    pub is_openai_service: bool,
}

impl Options {
    pub fn new(settings: &ModelSettings) -> Self {
        let reasons_at_length = settings.reasoning_effort > Some(ReasoningEffort::Low);
        let usual_limit = if reasons_at_length {
            OUTPUT_TOKENS_WITH_REASONING
        } else {
            OUTPUT_TOKENS
        };
        let max_tokens = settings.max_tokens.unwrap_or(usual_limit);
        Self {
            model: settings.model.clone(),
            temperature: settings.temperature,
            max_tokens,
            context_tokens: settings
                .context_tokens
                .unwrap_or(PROMPT_TOKENS.saturating_add(max_tokens)),
            effort: settings.reasoning_effort,
            answer_schema: None,
            is_openai_service: settings.provider == Provider::Azure || settings.is_at_openai(),
        }
    }
}

pub(super) fn format_of(settings: &ModelSettings) -> Result<&'static dyn Format> {
    let provider = settings.provider;
    if settings.context_tokens.is_some() && provider != Provider::Ollama {
        return Err(Error::input(format!(
            "a context size is only for ollama; {} sets its own",
            provider.name()
        )));
    }
    // OpenAI's newest models refuse tools on chat completions.
    let has_responses =
        settings.is_at_openai() || settings.endpoint()?.path().ends_with("/responses");
    Ok(match (provider, settings.model_api) {
        (Provider::OpenAi | Provider::Azure, Some(ModelApi::Responses)) => &responses::Responses,
        (Provider::OpenAi | Provider::Azure, None) if has_responses => &responses::Responses,
        (Provider::OpenAi | Provider::Azure, _) => &chat_completions::ChatCompletions,
        (_, Some(_)) => {
            return Err(Error::input(format!(
                "only openai and azure have a choice of API; {} has one",
                provider.name()
            )));
        }
        (Provider::Anthropic, None) => &anthropic::Messages,
        (Provider::Gemini, None) => &gemini::GenerateContent,
        (Provider::Bedrock, None) => &bedrock::Converse,
        (Provider::Ollama, None) => &ollama::OllamaChat,
    })
}

/// A model's name as one segment of a path, whatever it holds.
fn path_segment(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(name, RESERVED).to_string()
}

/// Servers send null for an empty list or text as often as they leave it out.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Sums the counts that a provider gives apart. Without the first count of input, the usage is not known.
fn usage(input: &[Option<u64>], output: &[Option<u64>]) -> Option<Usage> {
    let sum = |counts: &[Option<u64>]| {
        counts
            .iter()
            .flatten()
            .fold(0, |sum: u64, count| sum.saturating_add(*count))
    };
    input.first().copied().flatten()?;
    Some(Usage {
        input_tokens: sum(input),
        output_tokens: sum(output),
    })
}
