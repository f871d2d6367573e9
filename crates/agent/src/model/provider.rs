//! Each provider's address and key.

use std::str::FromStr;

use genai::adapter::AdapterKind;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_net::{Secret, Url, parse_url};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use crate::ModelSettings;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
}

impl Provider {
    const ALL: [Self; 5] = [Self::OpenAi, Self::Anthropic, Self::Gemini, Self::Bedrock, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
        }
    }

    pub(super) fn adapter(self) -> AdapterKind {
        match self {
            Self::OpenAi => AdapterKind::OpenAI,
            Self::Anthropic => AdapterKind::Anthropic,
            Self::Gemini => AdapterKind::Gemini,
            Self::Bedrock => AdapterKind::BedrockApi,
            Self::Ollama => AdapterKind::Ollama,
        }
    }

    pub(super) fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Bedrock => Some("AWS_BEARER_TOKEN_BEDROCK"),
            Self::Ollama => None,
        }
    }

    pub(super) fn key_header(self, key: &Secret) -> Result<(HeaderName, HeaderValue)> {
        Ok(match self {
            Self::Anthropic => (HeaderName::from_static("x-api-key"), key.header("")?),
            Self::Gemini => (HeaderName::from_static("x-goog-api-key"), key.header("")?),
            Self::OpenAi | Self::Bedrock | Self::Ollama => (AUTHORIZATION, key.header("Bearer ")?),
        })
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::input(format!(
                "{} is not a provider; use {}. For any OpenAI-compatible server, use openai with --base-url",
                quoted(text),
                Self::ALL.map(Self::name).join(", ")
            ))
        })
    }
}

impl ModelSettings {
    pub(crate) fn endpoint(&self) -> Result<Url> {
        if let Some(url) = &self.base_url {
            return Ok(url.clone());
        }
        parse_url(&match self.provider {
            Provider::OpenAi => "https://api.openai.com/v1".to_owned(),
            Provider::Anthropic => "https://api.anthropic.com/v1".to_owned(),
            Provider::Gemini => "https://generativelanguage.googleapis.com/v1beta".to_owned(),
            Provider::Ollama => "http://localhost:11434".to_owned(),
            Provider::Bedrock => {
                let region = std::env::var("AWS_REGION").or_else(|_| std::env::var("AWS_DEFAULT_REGION"));
                let region = region.map_err(|_| Error::input("set AWS_REGION to the region of the Bedrock model"))?;
                format!("https://bedrock-runtime.{region}.amazonaws.com")
            }
        })
    }
}
