//! The settings of a model that are one word from a short list.

use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::{Error as WordError, StrDeserializer};
use serde::{Deserialize, Serialize};

/// Which of OpenAI's two APIs is spoken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    /// Chat completions.
    Chat,
    Responses,
}

/// How long a model may reason. Each provider takes only some of these, and refuses the others.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

fn parse_word<T: for<'a> Deserialize<'a>>(text: &str, choices: &str) -> Result<T> {
    let word = text.trim().to_lowercase();
    let deserializer: StrDeserializer<'_, WordError> = word.as_str().into_deserializer();
    T::deserialize(deserializer)
        .map_err(|_| Error::input(format!("{} is not {choices}", quoted(text))))
}

impl FromStr for ModelApi {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_word(text, "chat or responses")
    }
}

impl FromStr for ReasoningEffort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_word(text, "none, minimal, low, medium, high, xhigh or max")
    }
}
