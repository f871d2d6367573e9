//! A language model. Every use of the `genai` library is in this module.

mod chat;
mod prompt;
mod provider;
mod relay;

use genai::chat::{ChatResponseFormat, JsonSpec};
use probative_core::Result;
use probative_net::CallError;

pub use chat::{Chat, ChatModel, ChatTool, Said, ToolRequest};
pub use provider::Provider;

use self::prompt::Prompt;
use crate::reply::Reader;
use crate::{ModelSettings, Purpose, Response, TriageRequest};

/// A model with a prompt for triage.
pub(crate) struct Model {
    model: ChatModel,
    prompt: Prompt,
}

impl Model {
    pub async fn connect(settings: &ModelSettings, purpose: Purpose) -> Result<Self> {
        let mut model = ChatModel::connect(settings, purpose).await?;
        model.options.response_format = settings.structured_output.then(|| match settings.provider {
            // The library passes a schema to the others only.
            Provider::Ollama => ChatResponseFormat::JsonMode,
            _ => JsonSpec::new("triage_verdict", prompt::answer_schema()).into(),
        });
        Ok(Self { model, prompt: Prompt::new(settings.prompt.as_deref())? })
    }

    fn chat(&self, request: &TriageRequest<'_>) -> Result<Chat> {
        let mut chat = Chat::new(Some(&self.prompt.instructions(request)?), &[]);
        chat.add_user(&prompt::marked_data(request)?);
        Ok(chat)
    }

    pub async fn preview(&self, request: &TriageRequest<'_>) -> Result<(String, String)> {
        self.model.preview(&self.chat(request)?).await
    }

    pub async fn ask(&self, request: &TriageRequest<'_>, reader: &Reader<'_>) -> Result<Response, CallError> {
        let Said { text, cut_off, thinking, model, usage, .. } =
            self.model.ask(&self.chat(request)?).await.map_err(with_hint)?;
        let answer = cut_off.map_or_else(|| reader.prose(&text), Err);
        Ok(Response { answer, thinking, model: Some(model), usage, cost: None })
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
