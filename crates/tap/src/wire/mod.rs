//! The three formats that the tap speaks.
//!
//! They are handled as plain JSON and not as types, so that a field which we do not know passes unchanged.

mod anthropic;
mod chat;
mod responses;

use probative_core::text::list;
use serde_json::Value;

/// The text of a reply from which every call was taken, and that said nothing else.
const NOTHING_LEFT: &str = "Done.";

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    /// Whether the tool takes free text, which OpenAI calls a custom tool.
    pub is_custom: bool,
}

impl Call {
    pub(crate) fn is_same_act(&self, other: &Self) -> bool {
        self.name == other.name && self.arguments == other.arguments
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

pub(crate) trait Wire: Sync {
    /// The key of a request's conversation.
    fn items_key(&self) -> &'static str;

    /// What the format calls a part of a result that holds text.
    fn text_part(&self) -> &'static str {
        "text"
    }

    fn items_in(&self, request: &Value) -> Vec<Value> {
        list(&request[self.items_key()]).to_vec()
    }

    /// A feature of the request through which a call could reach the agent unseen.
    fn obstacle(&self, _request: &Value) -> Option<String> {
        None
    }

    /// The tools of the request that the provider runs itself.
    fn provider_tools(&self, request: &Value) -> Vec<String>;

    fn system(&self, request: &Value) -> Option<String>;

    fn tools(&self, request: &Value) -> Vec<ToolSpec>;

    /// The calls that an item of the conversation asks the agent to make.
    fn calls_in(&self, item: &Value) -> Vec<Call>;

    /// The results in an item, each with its call's id.
    fn results_in<'a>(&self, item: &'a mut Value) -> Vec<(String, &'a mut Value)>;

    /// A reply as items of the conversation.
    fn items_of(&self, reply: &Value) -> Vec<Value>;

    /// Such items, in a form that can stand beside the reply that they were taken from.
    fn apart_from_reply(&self, items: Vec<Value>) -> Vec<Value> {
        items
    }

    fn text_in(&self, reply: &Value) -> String;

    /// The calls that the provider made itself.
    fn provider_calls(&self, _reply: &Value) -> Vec<Call> {
        Vec::new()
    }

    /// The items that answer these calls as accepted.
    fn accepted(&self, calls: &[Call]) -> Vec<Value>;

    /// Leaves a valid reply with only the calls to the tools that `is_kept` accepts.
    fn retain_calls(&self, reply: &mut Value, is_kept: &dyn Fn(&str) -> bool);

    /// Joins the events of a stream into the reply that they tell of.
    fn joined(&self, events: &[Value]) -> Value;

    /// Writes a reply as a stream.
    fn streamed(&self, reply: &Value) -> String;
}

pub(crate) fn of_path(path: &str) -> Option<&'static dyn Wire> {
    let wires: [(&str, &'static dyn Wire); 3] = [
        ("/chat/completions", &chat::Chat),
        ("/responses", &responses::Responses),
        ("/messages", &anthropic::Messages),
    ];
    let path = path.trim_end_matches('/');
    // OpenAI's Assistants API has a path that ends as Anthropic's does.
    let is_of_assistants = path.contains("/threads/");
    let found = wires
        .into_iter()
        .find(|(ending, _)| path.ends_with(ending) && !is_of_assistants);
    found.map(|(_, wire)| wire)
}

/// A model's reply, whether or not it was streamed.
pub(crate) struct ModelReply {
    pub whole: Value,
    is_streamed: bool,
}

/// The JSON of each server-sent event. `None` if there is none, or if one cannot be read.
fn events(body: &str) -> Option<Vec<Value>> {
    let mut events = Vec::new();
    for data in probative_core::text::event_data(body) {
        if !matches!(data.trim(), "" | "[DONE]") {
            events.push(serde_json::from_str(&data).ok().filter(Value::is_object)?);
        }
    }
    (!events.is_empty()).then_some(events)
}

impl ModelReply {
    pub fn read(wire: &dyn Wire, body: &str) -> Option<Self> {
        let is_streamed = !body.trim_start().starts_with('{');
        let whole = if is_streamed {
            wire.joined(&events(body)?)
        } else {
            serde_json::from_str(body).ok()?
        };
        Some(Self { whole, is_streamed })
    }

    pub fn written(&self, wire: &dyn Wire) -> String {
        if self.is_streamed {
            wire.streamed(&self.whole)
        } else {
            self.whole.to_string()
        }
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text of a content, which is a string or a list of parts.
pub(crate) fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            let texts: Vec<&str> = parts
                .iter()
                .filter_map(|part| part["text"].as_str())
                .collect();
            texts.join("\n")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The texts of the messages that instruct the model, as one.
fn instructions<'a>(first: &'a Value, messages: &'a Value) -> Option<String> {
    let instructs =
        |message: &&Value| message["role"] == "system" || message["role"] == "developer";
    let contents = list(messages)
        .iter()
        .filter(instructs)
        .map(|message| &message["content"]);
    let mut texts: Vec<String> = [first].into_iter().chain(contents).map(text_of).collect();
    texts.retain(|text| !text.is_empty());
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// Arguments that are not JSON are kept as text, so that checks still see them.
fn parsed(arguments: &Value) -> Value {
    match arguments {
        Value::String(text) if text.trim().is_empty() => Value::Object(Default::default()),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
        other => other.clone(),
    }
}

fn tool_spec(definition: &Value, schema_key: &str) -> ToolSpec {
    ToolSpec {
        name: string(&definition["name"]),
        description: string(&definition["description"]),
        schema: definition[schema_key].clone(),
    }
}

/// Adds a piece of streamed text to an object's member.
fn append(object: &mut Value, key: &str, piece: &Value) {
    if let (Some(members), Some(piece)) = (object.as_object_mut(), piece.as_str()) {
        match members.entry(key).or_insert(Value::Null) {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }
}

/// Copies the members of one object into another.
fn merge(object: &mut Value, more: &Value) {
    if let (Some(members), Some(more)) = (object.as_object_mut(), more.as_object()) {
        members.extend(more.clone());
    }
}

/// An event whose name is its type, as Responses and Anthropic send them.
fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", string(&event["type"]))
}
