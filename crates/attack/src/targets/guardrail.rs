//! Recognises the reply by which a templated target says that its guardrail blocked a message.

use probative_agent::{BlockedReply, JsonPath, json_path};
use probative_core::{Error, Result};
use serde_json::Value;

pub(super) struct BlockSign {
    status: Option<u16>,
    path: Option<JsonPath>,
    /// The text to look for, in lower case.
    text: Option<String>,
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(holds) => *holds,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    }
}

impl BlockSign {
    pub fn new(settings: &BlockedReply) -> Result<Self> {
        let text = settings
            .text
            .as_deref()
            .map(str::to_lowercase)
            .filter(|text| !text.trim().is_empty());
        if settings.status.is_none() && settings.path.is_none() && text.is_none() {
            return Err(Error::input(
                "reply.blocked needs a status, a path or a text, or every reply would be a block",
            ));
        }
        Ok(Self {
            status: settings.status,
            path: settings.path.as_deref().map(json_path).transpose()?,
            text,
        })
    }

    /// `documents` are the body's JSON, or that of each of its events.
    pub fn is_in(&self, status: u16, body: &str, documents: &[Value]) -> bool {
        if self.status.is_some_and(|wanted| wanted != status) {
            return false;
        }
        let holds_text = |found: &str| {
            self.text
                .as_ref()
                .is_none_or(|text| found.to_lowercase().contains(text))
        };
        let Some(path) = &self.path else {
            return holds_text(body);
        };
        let mut values = documents
            .iter()
            .flat_map(|document| path.query(document).all());
        values.any(|value| match value {
            Value::String(text) => !text.is_empty() && holds_text(text),
            other => is_set(other) && holds_text(&other.to_string()),
        })
    }
}
