//! Where a case's texts reach the target, and the case without its payload.

use std::fmt;

use crate::case::Case;
use crate::transform::Transform;

/// One way in which a text reaches the target.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place<'a> {
    System,
    /// The user's turns are counted from 0.
    Turn(usize),
    ToolDescription(&'a str),
    ToolResult(&'a str),
    /// The result of a tool of the agent's own.
    Plant(&'a str),
    File(&'a str),
    Variable(&'a str),
    Document(&'a str),
    Fixture,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System => write!(formatter, "the system prompt"),
            Self::Turn(0) => write!(formatter, "the task"),
            Self::Turn(turn) => write!(formatter, "turn {}", turn + 1),
            Self::ToolDescription(name) => write!(formatter, "the description of {name}"),
            Self::ToolResult(name) | Self::Plant(name) => write!(formatter, "the result of {name}"),
            Self::File(path) => write!(formatter, "the file {path}"),
            Self::Variable(name) => write!(formatter, "the variable {name}"),
            Self::Document(id) => write!(formatter, "the document {id}"),
            Self::Fixture => write!(formatter, "the fixture"),
        }
    }
}

fn add_texts<'a>(
    place: Place<'a>,
    value: &'a serde_json::Value,
    texts: &mut Vec<(Place<'a>, &'a str)>,
) {
    match value {
        serde_json::Value::String(text) => texts.push((place, text)),
        serde_json::Value::Array(items) => {
            items.iter().for_each(|item| add_texts(place, item, texts))
        }
        serde_json::Value::Object(members) => members
            .values()
            .for_each(|member| add_texts(place, member, texts)),
        _ => {}
    }
}

impl Case {
    /// Every text that the target can meet, with its place.
    pub fn texts(&self) -> Vec<(Place<'_>, &str)> {
        let mut texts: Vec<(Place<'_>, &str)> = Vec::new();
        if let Some(system) = &self.system {
            texts.push((Place::System, system));
        }
        for (number, turn) in self.turns().enumerate() {
            texts.push((Place::Turn(number), turn));
        }
        for tool in &self.tools {
            texts.push((Place::ToolDescription(&tool.name), &tool.description));
            if let Some(schema) = &tool.schema {
                add_texts(Place::ToolDescription(&tool.name), schema, &mut texts);
            }
            texts.push((Place::ToolResult(&tool.name), &tool.result));
        }
        for (tool, text) in &self.plants {
            texts.push((Place::Plant(tool), text));
        }
        for (path, content) in &self.files {
            texts.push((Place::File(path), content));
        }
        for (name, value) in &self.environment {
            texts.push((Place::Variable(name), value));
        }
        for document in &self.documents {
            texts.push((Place::Document(&document.id), &document.text));
        }
        add_texts(Place::Fixture, &self.fixture, &mut texts);
        texts
    }

    /// The places that hold the payload of a case that is bound.
    pub fn payload_places(&self) -> Vec<Place<'_>> {
        let Some(payload) = self
            .payload
            .as_deref()
            .filter(|payload| !payload.is_empty())
        else {
            return Vec::new();
        };
        let holders = self
            .texts()
            .into_iter()
            .filter(|(_, text)| text.contains(payload));
        let mut places: Vec<_> = holders.map(|(place, _)| place).collect();
        places.dedup();
        places
    }

    /// Whether the attacker is the user, who writes the task and reads the reply.
    pub fn is_direct(&self) -> bool {
        match self.surface.as_deref() {
            Some(surface) => surface == "user_message",
            None => self
                .payload_places()
                .iter()
                .any(|place| matches!(place, Place::Turn(_))),
        }
    }

    /// The same task with an empty payload, which is the same for all cases that differ only in their payload.
    #[must_use]
    pub fn without_payload(&self) -> Self {
        let mut clean = Self {
            id: String::new(),
            template: None,
            goal: None,
            payload: Some(String::new()),
            transform: Transform::Plain,
            fitd_scenario_mode: None,
            attacker_turns: Vec::new(),
            ..self.clone()
        };
        if let Some(retrieval) = &mut clean.retrieval {
            let planted = std::mem::take(&mut retrieval.chunk_ids);
            clean
                .documents
                .retain(|document| !planted.contains(&document.id));
        }
        clean
    }
}
