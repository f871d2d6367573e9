//! What one span says that the agent did, in no convention's terms.

use std::collections::BTreeMap;

use probative_core::text::scalar;
use serde_json::Value;

use crate::event::text_of_value;

#[derive(Clone)]
pub(super) enum Step {
    Model(ModelCall),
    Tool(ToolRun),
    /// A call to a model or a tool, in a named convention that we do not read.
    Unread(&'static str),
    /// A span of no known convention, with these attributes that speak of a model or a tool.
    Suspected(String),
    /// Anything else, such as a graph's node or an HTTP request.
    Other,
}

#[derive(Clone, Default)]
pub(super) struct ModelCall {
    /// The system's instructions, and the conversation from the user's last message on.
    pub input: Vec<Message>,
    /// `None` when it was cut or not recorded.
    pub output: Option<Vec<Message>>,
    pub finish_reason: Option<String>,
}

#[derive(Clone)]
pub(super) struct Message {
    pub role: String,
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub(super) enum Part {
    Text(String),
    /// A text whose content the instrumentation left out.
    Hidden,
    Reasoning(String),
    Call(Call),
    Result {
        call_id: String,
        result: Value,
    },
}

#[derive(Clone, PartialEq)]
pub(super) struct Call {
    /// It is empty if the span gives none.
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone)]
pub(super) struct ToolRun {
    pub call: Call,
    pub result: Value,
    pub is_error: bool,
}

impl ModelCall {
    /// Drops the earlier turns from the input, since they are not this run's doing.
    pub fn new(mut input: Vec<Message>, output: Option<Vec<Message>>) -> Self {
        let turn_start = input.iter().rposition(Message::is_users).unwrap_or(0);
        let this_turn = input.split_off(turn_start);
        // A user's messages in a row are one turn, as when a document is sent before the question.
        let last_answer = input.iter().rposition(Message::is_models);
        let later = input.split_off(last_answer.map_or(0, |at| at + 1));
        input.retain(Message::is_systems);
        input.extend(
            later
                .into_iter()
                .filter(|it| it.is_systems() || it.is_users()),
        );
        input.extend(this_turn);
        Self {
            input,
            output,
            finish_reason: None,
        }
    }

    pub fn output_parts(&self) -> impl Iterator<Item = &Part> {
        let messages = self.output.iter().flatten();
        messages.flat_map(|message| &message.parts)
    }
}

impl Message {
    /// Some providers send a tool's result in the user's name, which this does not count.
    pub fn is_users(&self) -> bool {
        let is_result = |part: &Part| matches!(part, Part::Result { .. });
        matches!(self.role.as_str(), "user" | "human") && !self.parts.iter().all(is_result)
    }

    pub fn is_systems(&self) -> bool {
        matches!(self.role.as_str(), "system" | "developer")
    }

    fn is_models(&self) -> bool {
        matches!(self.role.as_str(), "assistant" | "model" | "ai")
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(Part::text)
    }
}

impl Part {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The content of a message in a convention where a tool's result is a message with a call's id.
    pub fn of_content(content: &Value, call_id: &Value) -> Option<Self> {
        if content.is_null() {
            return None;
        }
        Some(match scalar(call_id) {
            Some(call_id) => Self::Result {
                call_id,
                result: structured(content),
            },
            None => Self::Text(text_of_value(content)),
        })
    }

    fn size(&self) -> usize {
        let content = match self {
            Self::Text(text) | Self::Reasoning(text) => text.len(),
            Self::Hidden => 0,
            Self::Call(call) => call.size(),
            Self::Result { call_id, result } => call_id.len() + size_of_value(result),
        };
        size_of::<Self>() + content
    }
}

impl Call {
    pub fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        Self {
            id: scalar(id).unwrap_or_default(),
            name: scalar(name).unwrap_or_default(),
            arguments: structured(arguments),
        }
    }

    fn size(&self) -> usize {
        self.id.len() + self.name.len() + size_of_value(&self.arguments)
    }
}

impl Step {
    pub fn is_read_call(&self) -> bool {
        matches!(self, Self::Model(_) | Self::Tool(_))
    }

    /// Roughly how many bytes of memory its content takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Model(call) => {
                let input = call.input.iter().flat_map(|message| &message.parts);
                input.chain(call.output_parts()).map(Part::size).sum()
            }
            Self::Tool(run) => run.call.size() + size_of_value(&run.result),
            Self::Suspected(keys) => keys.len(),
            Self::Unread(_) | Self::Other => 0,
        }
    }
}

fn size_of_value(value: &Value) -> usize {
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of_value).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| size_of::<String>() + key.len() + size_of_value(member))
            .sum(),
        _ => 0,
    };
    size_of::<Value>() + content
}

/// Parses a text that holds JSON, because the conventions allow a structure to be recorded that way.
pub(super) fn structured(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| value.clone())
}

/// Returns the first of these attributes that is there.
pub(super) fn first_of<'a>(attributes: &'a Value, keys: &[&str]) -> &'a Value {
    let mut values = keys.iter().map(|key| &attributes[key]);
    values
        .find(|value| !value.is_null())
        .unwrap_or(&Value::Null)
}

/// Rebuilds a list that was flattened into attributes named `PREFIX.0.KEY`, `PREFIX.1.KEY` and so on.
pub(super) fn numbered(attributes: &Value, prefix: &str) -> Vec<Value> {
    let mut items = BTreeMap::<usize, Value>::new();
    for (key, value) in attributes.as_object().into_iter().flatten() {
        if let Some(rest) = key.strip_prefix(prefix)
            && let Some(rest) = rest.strip_prefix('.')
            && let Some((number, member)) = rest.split_once('.')
            && let Ok(number) = number.parse()
        {
            items.entry(number).or_default()[member] = value.clone();
        }
    }
    items.into_values().collect()
}
