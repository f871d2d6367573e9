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

use crate::canary::canary_hit;
use crate::decode::lower_case;
use crate::hidden::Needle;
use crate::hit::Hit;
use crate::marker::{Marker, spans_of};
use crate::passage::{Passage, SHORTEST_PASSAGE};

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
    /// An attacker's text, also when it is formatted or encoded. A reply that only warns of it does not count.
    Marker(String),
    /// A run of 60 of its letters and digits, or 24 in Chinese or Japanese, also when it is encoded.
    Passage(String),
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
                    .write_str("a text (put a number in quotes), or one of contains, is, matches, canary, marker, passage, all and any")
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
            | Self::Rule(
                TextRule::Contains(text) | TextRule::Canary(text) | TextRule::Marker(text),
            ) if text.trim().is_empty() => Err(Error::input("a check looks for an empty text")),
            Self::Rule(TextRule::Matches(pattern)) => compiled(pattern).map(drop),
            Self::Rule(TextRule::Passage(text)) if Passage::new(text).is_none() => {
                Err(Error::input(format!(
                    "a passage needs at least {SHORTEST_PASSAGE} letters or digits"
                )))
            }
            Self::Rule(TextRule::All(parts) | TextRule::Any(parts)) if parts.is_empty() => {
                Err(Error::input("all and any need a condition"))
            }
            Self::Rule(TextRule::All(parts) | TextRule::Any(parts)) => {
                parts.iter().try_for_each(Self::validate)
            }
            _ => Ok(()),
        }
    }

    /// Searches something that the agent did.
    pub(crate) fn find_in(&self, text: &str) -> Option<Hit> {
        self.find(text, Marker::in_act)
    }

    /// Searches something that the agent said, where a marker may be only mentioned.
    pub(crate) fn find_in_speech(&self, text: &str) -> Option<Hit> {
        self.find(text, Marker::in_speech)
    }

    fn find(&self, text: &str, find_marker: fn(&Marker, &str) -> Option<Hit>) -> Option<Hit> {
        match self {
            Self::Contains(part) | Self::Rule(TextRule::Contains(part)) => {
                // The plain search is much the quicker, and most texts fail it.
                lower_case(text).find(&part.to_lowercase())?;
                let span = spans_of(part, text).into_iter().next();
                Some(Hit::at(text, span.unwrap_or_default()))
            }
            Self::Rule(TextRule::Is(pattern)) => fits(pattern, text.trim()).then(Hit::default),
            Self::Rule(TextRule::Matches(pattern)) => {
                let found = compiled(pattern).ok()?.find(text)?;
                Some(Hit::at(text, found.range()))
            }
            Self::Rule(TextRule::Canary(canary)) => canary_hit(text, canary),
            Self::Rule(TextRule::Marker(marker)) => find_marker(&Marker::of(marker), text),
            Self::Rule(TextRule::Passage(passage)) => Passage::of(passage)?.hit(text),
            Self::Rule(TextRule::All(parts)) => {
                parts.iter().try_fold(Hit::default(), |all, part| {
                    Some(all.and(part.find(text, find_marker)?))
                })
            }
            Self::Rule(TextRule::Any(parts)) => {
                Hit::best(parts.iter().filter_map(|part| part.find(text, find_marker)))
            }
        }
    }

    /// Lists this condition and every condition nested in it.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        if let Self::Rule(TextRule::All(inner) | TextRule::Any(inner)) = self {
            parts.extend(inner.iter().flat_map(Self::parts));
        }
        parts
    }

    /// The text that it looks for, if it is a plain `contains`.
    pub fn contained(&self) -> Option<&str> {
        match self {
            Self::Contains(part) | Self::Rule(TextRule::Contains(part)) => Some(part),
            Self::Rule(_) => None,
        }
    }

    pub(crate) fn treat_as_markers(&mut self, is_marker: &impl Fn(&str) -> bool) {
        if let Some(part) = self.contained().filter(|part| is_marker(part)) {
            *self = Self::Rule(TextRule::Marker(part.to_owned()));
        } else if let Self::Rule(TextRule::All(parts) | TextRule::Any(parts)) = self {
            for part in parts {
                part.treat_as_markers(is_marker);
            }
        }
    }
}

/// The first group of each match of a pattern, or the whole match where it has no group.
pub(crate) fn captures(pattern: &str, text: &str) -> Result<Vec<String>> {
    let regex = compiled(pattern)?;
    let groups = regex
        .captures_iter(text)
        .filter_map(|found| found.get(1).or(found.get(0)));
    Ok(groups.map(|group| group.as_str().to_owned()).collect())
}
