//! A request as JSON: read from a body, sent to a server, and stored while its run waits.

use probative_core::text::excerpt;
use probative_core::{Error, Message, Result};
use probative_history::Role;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Request;
use super::calls::ResumeRequest;
use crate::spending::Spending;

/// Why a body is no request.
#[derive(Debug)]
pub struct InvalidBody {
    /// The key at fault, if one alone is.
    pub key: Option<String>,
    pub message: String,
}

/// Reads a request, and names the key that it cannot take.
pub fn parse_body<T: DeserializeOwned>(body: Value) -> Result<T, InvalidBody> {
    let error = match T::deserialize(&body) {
        Ok(request) => return Ok(request),
        Err(error) => error,
    };
    // Serde does not say which key it was reading. Every key is optional, so each can be tried alone.
    for (key, value) in body.as_object().into_iter().flatten() {
        if let Err(error) = T::deserialize(&json!({key: value})) {
            let key = excerpt(key, 80);
            return Err(InvalidBody {
                message: format!("`{key}`: {error}"),
                key: Some(key),
            });
        }
    }
    Err(InvalidBody {
        key: None,
        message: error.to_string(),
    })
}

/// The options that differ from their defaults, by their keys.
pub fn given_options<T: Serialize + Default>(options: &T) -> Result<Map<String, Value>> {
    let defaults = serde_json::to_value(T::default())?;
    let mut given: Map<String, Value> = serde_json::from_value(serde_json::to_value(options)?)?;
    given.retain(|key, value| defaults[key] != *value);
    Ok(given)
}

/// An option's key in a request. Most have the name of their flag.
pub fn key_of(option: &'static str) -> &'static str {
    match option {
        "label" => "labels",
        "field" => "fields",
        "verdict" => "verdicts",
        "resamples" => "bootstrap_resamples",
        same => same,
    }
}

/// A line without its closing advice to type a command, which is of no use to the API's callers.
fn without_command(line: &str) -> &str {
    let Some(command) = line.find("`probative ") else {
        return line;
    };
    let before = &line[..command];
    let clause = before.rfind("; ").max(before.rfind(", or "));
    clause.map_or(line, |start| &line[..start])
}

/// A text without the `FIELD=COLUMN` that follows `map`, which is how only the command line writes a mapping.
fn without_mapping_syntax(mut text: String) -> String {
    for role in Role::of_a_history() {
        let mapping = format!("`map` {role}=COLUMN");
        let or_none = format!("{mapping}, or leave out COLUMN");
        text = text.replace(&or_none, "`map`, or name none");
        text = text.replace(&mapping, "`map`");
    }
    text
}

/// A message as the API gives it, with each option named by its key.
pub fn with_keys(message: &Message) -> String {
    let text = message.spelled(|option| format!("`{}`", key_of(option)));
    let lines: Vec<&str> = text.split('\n').map(without_command).collect();
    without_mapping_syntax(lines.join("\n"))
}

const VERSION_KEY: &str = "schema_version";
const RESUMED_KEY: &str = "resumed_with";

/// A request as a server stores it with its run.
pub struct Queued<R> {
    pub request: R,
    /// What the run was last resumed with, which then stands in for the request's own pace and budget.
    pub resumed_with: Option<ResumeRequest>,
}

impl<R: Request> Queued<R> {
    pub fn spending(&self) -> Spending {
        match self.resumed_with {
            Some(resumed) => resumed.into(),
            None => (*self.request.calls()).into(),
        }
    }

    pub fn to_stored(&self) -> Result<String> {
        let mut stored = given_options(&self.request)?;
        stored.insert(VERSION_KEY.to_owned(), R::VERSION.into());
        if let Some(resumed) = &self.resumed_with {
            stored.insert(RESUMED_KEY.to_owned(), given_options(resumed)?.into());
        }
        Ok(serde_json::to_string(&stored)?)
    }

    pub fn from_stored(text: &str) -> Result<Self> {
        let mut stored: Map<String, Value> = serde_json::from_str(text)?;
        if stored
            .remove(VERSION_KEY)
            .is_none_or(|version| version != R::VERSION)
        {
            return Err(Error::unavailable(format!(
                "the stored request is not a {}",
                R::VERSION
            )));
        }
        let resumed_with = stored
            .remove(RESUMED_KEY)
            .map(serde_json::from_value)
            .transpose()?;
        Ok(Self {
            request: serde_json::from_value(stored.into())?,
            resumed_with,
        })
    }
}
