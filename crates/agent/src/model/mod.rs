//! A language model.
//!
//! A [`Chat`] is a conversation in no provider's format. [`ChatModel`] writes it in one of the formats of `wire`, and
//! reads the reply into a [`Said`], whose [`Stop`] tells whether it is whole.

mod calls;
mod chat;
mod choices;
mod client;
mod credentials;
mod fault;
mod names;
mod prompt;
mod provider;
mod reasoning;
mod said;
mod settings;
mod tool;
mod wire;

use probative_core::{Result, message, option};
use probative_net::CallError;

pub use chat::Chat;
pub use choices::{ModelApi, ReasoningEffort};
pub use client::ChatModel;
pub use fault::provider_error;
pub(crate) use names::is_same_model;
pub use provider::Provider;
pub use said::{Said, Stop, ToolRequest};
pub use settings::ModelSettings;
pub use tool::ChatTool;

use self::prompt::Prompt;
use crate::protocol::{Response, TriageRequest};
use crate::purpose::Purpose;
use crate::reply::Reader;

/// A model with a prompt for triage.
pub(crate) struct Model {
    model: ChatModel,
    prompt: Prompt,
}

impl Model {
    pub async fn connect(settings: &ModelSettings, purpose: Purpose) -> Result<Self> {
        let mut model = ChatModel::connect(settings, purpose).await?;
        model.options.answer_schema = settings.structured_output.then(prompt::answer_schema);
        Ok(Self {
            model,
            prompt: Prompt::new(settings.prompt.as_deref())?,
        })
    }

    fn chat(&self, request: &TriageRequest<'_>) -> Result<Chat> {
        let mut chat = Chat::new(Some(&self.prompt.instructions(request)?), &[]);
        chat.add_user(&prompt::marked_data(request)?);
        Ok(chat)
    }

    pub async fn preview(&self, request: &TriageRequest<'_>) -> Result<(String, String)> {
        self.model.preview(&self.chat(request)?).await
    }

    pub async fn ask(
        &self,
        request: &TriageRequest<'_>,
        reader: &Reader<'_>,
    ) -> Result<Response, CallError> {
        let said = self
            .model
            .ask(&self.chat(request)?)
            .await
            .map_err(with_hint)?;
        Ok(Response {
            answer: said.answer().and_then(|text| reader.prose(text)),
            provider_filtered: matches!(said.stop, Stop::Filtered(_)),
            thinking: said.thinking,
            model: Some(said.model),
            usage: said.usage,
            cost: None,
        })
    }
}

fn with_hint(mut error: CallError) -> CallError {
    let is_refused = error
        .status
        .is_some_and(|status| matches!(status.as_u16(), 400 | 422));
    let schema_words = [
        "response_format",
        "json_schema",
        "output_config",
        "outputConfig",
        "responseJsonSchema",
    ];
    if is_refused && error.body_mentions(&schema_words) {
        error.message = message![
            error.message,
            " (if this server has no structured output, pass ",
            option("no_structured_output"),
            ")"
        ];
    }
    error
}
