//! Each provider's address and key.

use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_net::Secret;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Azure,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
}

impl Provider {
    const ALL: [Self; 6] = [
        Self::OpenAi,
        Self::Azure,
        Self::Anthropic,
        Self::Gemini,
        Self::Bedrock,
        Self::Ollama,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Azure => "azure",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
        }
    }

    pub(super) fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Azure => Some("AZURE_OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Bedrock => Some("AWS_BEARER_TOKEN_BEDROCK"),
            Self::Ollama => None,
        }
    }

    pub(super) fn key_header(self, key: &Secret) -> Result<(HeaderName, HeaderValue)> {
        Ok(match self {
            Self::Azure => (HeaderName::from_static("api-key"), key.header("")?),
            Self::Anthropic => (HeaderName::from_static("x-api-key"), key.header("")?),
            Self::Gemini => (HeaderName::from_static("x-goog-api-key"), key.header("")?),
            Self::OpenAi | Self::Bedrock | Self::Ollama => (AUTHORIZATION, key.header("Bearer ")?),
        })
    }

    pub(super) fn usual_address(self) -> Result<String> {
        Ok(match self {
            Self::OpenAi => "https://api.openai.com/v1".to_owned(),
            Self::Azure => std::env::var("AZURE_OPENAI_ENDPOINT").map_err(|_| {
                Error::input("set AZURE_OPENAI_ENDPOINT to the resource's address, as in https://NAME.openai.azure.com")
            })?,
            Self::Anthropic => "https://api.anthropic.com/v1".to_owned(),
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta".to_owned(),
            Self::Bedrock => format!("https://bedrock-runtime.{}.amazonaws.com", aws_region()?),
            Self::Ollama => "http://localhost:11434".to_owned(),
        })
    }
}

pub(super) fn aws_region() -> Result<String> {
    let region = std::env::var("AWS_REGION").or_else(|_| std::env::var("AWS_DEFAULT_REGION"));
    region.map_err(|_| Error::input("set AWS_REGION to the region of the Bedrock model"))
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_named = |provider: &Self| provider.name().eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::input(message![
                format!("{} is not a provider; use {names}. ", quoted(text)),
                "For any OpenAI-compatible server, use openai with ",
                option("base_url"),
            ])
        })
    }
}
