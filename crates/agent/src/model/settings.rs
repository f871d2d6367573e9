//! Which model to ask, and where.

use probative_core::Result;
use probative_net::{Access, Url, parse_url};
use serde::{Deserialize, Serialize};

use super::choices::{ModelApi, ReasoningEffort};
use super::provider::Provider;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelSettings {
    pub provider: Provider,
    pub model: String,
    pub base_url: Option<Url>,
    pub token_env: Option<String>,
    /// The text of the user's prompt, in place of ours.
    pub prompt: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<ReasoningEffort>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_api: Option<ModelApi>,
    pub structured_output: bool,
    pub access: Access,
}

impl ModelSettings {
    pub(crate) fn endpoint(&self) -> Result<Url> {
        let mut url = match &self.base_url {
            Some(url) => url.clone(),
            None => parse_url(&self.provider.usual_address()?)?,
        };
        // Azure's portal gives the resource's address without the path of its API.
        if self.provider == Provider::Azure
            && matches!(url.path().trim_end_matches('/'), "" | "/openai")
        {
            url.set_path("/openai/v1");
        }
        Ok(url)
    }

    /// Whether its calls go to OpenAI's own host, or to one of its regional ones.
    pub(super) fn is_at_openai(&self) -> bool {
        let is_openai = |host: &str| host == "api.openai.com" || host.ends_with(".api.openai.com");
        self.endpoint()
            .is_ok_and(|url| url.host_str().is_some_and(is_openai))
    }
}
