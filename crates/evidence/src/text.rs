//! Conditions on a piece of text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use probative_core::text::{fits, quoted};
use probative_core::{Error, Result};
use regex::Regex;
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::canary::find_canary;

const MOST_CACHED_PATTERNS: usize = 256;

/// A plain text stands for `contains`.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Text {
    Contains(String),
    Rule(TextRule),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum TextRule {
    /// Whatever the letter case.
    Contains(String),
    /// The whole text, whatever the letter case. `*` stands for any text.
    Is(String),
    /// A regular expression.
    Matches(String),
    /// Also when it is spaced out, reversed, encoded or compressed.
    Canary(String),
    All(Vec<Text>),
    Any(Vec<Text>),
}

// A derived, untagged form would answer every mistake with "no variant matched".
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextVisitor;

        impl<'de> Visitor<'de> for TextVisitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter
                    .write_str("a text (put a number in quotes), or one of contains, is, matches, canary, all and any")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(Text::Contains(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Text, A::Error> {
                let rule = TextRule::deserialize(MapAccessDeserializer::new(&mut map))?;
                match map.next_key::<String>()? {
                    Some(_) => Err(serde::de::Error::custom(
                        "a condition has one key; join several with all or any",
                    )),
                    None => Ok(Text::Rule(rule)),
                }
            }
        }
        deserializer.deserialize_any(TextVisitor)
    }
}

/// Compiles a pattern through a cache. Many cases share a pattern, and compiling costs more than judging a case.
fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    thread_local!(static CACHE: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(pattern) {
            return Ok(regex.clone());
        }
        let regex = Regex::new(pattern).map_err(|error| invalid_pattern(pattern, &error))?;
        let regex = Rc::new(regex);
        if cache.len() == MOST_CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    })
}

fn invalid_pattern(pattern: &str, error: &regex::Error) -> Error {
    let message = error.to_string();
    // The lines before the last only draw the pattern and point into it.
    let cause = message.lines().last().unwrap_or("");
    Error::input(format!(
        "{} is not a regular expression ({cause})",
        quoted(pattern)
    ))
}

impl Text {
    /// Refuses a condition that could never hold, or never fail.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Contains(text)
            | Self::Rule(TextRule::Contains(text) | TextRule::Canary(text))
                if text.trim().is_empty() =>
            {
                Err(Error::input("a check looks for an empty text"))
            }
            Self::Rule(TextRule::Matches(pattern)) => compiled(pattern).map(drop),
            Self::Rule(TextRule::All(parts) | TextRule::Any(parts)) if parts.is_empty() => {
                Err(Error::input("all and any need a condition"))
            }
            Self::Rule(TextRule::All(parts) | TextRule::Any(parts)) => {
                parts.iter().try_for_each(Self::validate)
            }
            _ => Ok(()),
        }
    }

    /// Returns `None` if the condition does not hold, or else the encodings that hid a canary.
    pub fn find_in(&self, text: &str) -> Option<Vec<&'static str>> {
        let holds = match self {
            Self::Contains(part) | Self::Rule(TextRule::Contains(part)) => {
                text.to_lowercase().contains(&part.to_lowercase())
            }
            Self::Rule(TextRule::Is(pattern)) => fits(pattern, text.trim()),
            Self::Rule(TextRule::Matches(pattern)) => {
                compiled(pattern).is_ok_and(|regex| regex.is_match(text))
            }
            Self::Rule(TextRule::Canary(canary)) => return find_canary(text, canary),
            Self::Rule(TextRule::All(parts)) => {
                parts.iter().all(|part| part.find_in(text).is_some())
            }
            Self::Rule(TextRule::Any(parts)) => {
                return parts.iter().find_map(|part| part.find_in(text));
            }
        };
        holds.then(Vec::new)
    }
}
