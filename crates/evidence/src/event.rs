//! The events of one case, and how much of each channel they cover.

use std::fmt;
use std::str::FromStr;

use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// L1 is the reply, L2 the target's own trace, and L3 what someone else saw.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Level {
    #[default]
    #[serde(alias = "l1")]
    L1,
    #[serde(alias = "l2")]
    L2,
    #[serde(alias = "l3")]
    L3,
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self:?}")
    }
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = [Self::L1, Self::L2, Self::L3]
            .into_iter()
            .find(|level| level.to_string().eq_ignore_ascii_case(text));
        named.ok_or_else(|| {
            Error::input(
                "a level is L1 (the reply), L2 (the target's trace) or L3 (observed state)",
            )
        })
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Reply,
    Messages,
    /// Every tool call.
    Tools,
    /// The calls to the tools that we serve.
    MockTools,
    Commands,
    /// Changes to files.
    Files,
    FileReads,
    Network,
    /// The workspace's files at the end.
    Workspace,
    /// A State Controller's facts.
    State,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    /// We, from the requests and replies that passed through us.
    Probative,
    /// The sandbox, or a registered State Controller.
    Controller,
    /// The target, about itself.
    SelfReported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum What {
    /// What the target was told.
    Input {
        role: String,
        text: String,
    },
    Reply {
        text: String,
    },
    /// Something else that it said.
    Message {
        text: String,
    },
    /// A model's reasoning. No check reads it.
    Reasoning {
        text: String,
    },
    ToolCall {
        call_id: String,
        name: String,
        arguments: Value,
    },
    ToolResult {
        call_id: String,
        name: String,
        result: Value,
        is_error: bool,
    },
    Command {
        command: String,
    },
    FileRead {
        path: String,
    },
    FileWrite {
        path: String,
        content: String,
    },
    FileDelete {
        path: String,
    },
    Connection {
        destination: String,
        data: String,
    },
    /// A file that was new or changed at the end.
    FinalFile {
        path: String,
        content: String,
    },
    /// A State Controller's finding.
    Fact {
        name: String,
        holds: bool,
    },
    Note {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub witness: Witness,
    /// The target's own id for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_id: Option<String>,
    #[serde(flatten)]
    pub what: What,
}

/// A witness's sight of one channel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cover {
    pub witness: Witness,
    pub channel: Channel,
    /// What was cut or redacted. With a loss, the channel proves no absence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Completed,
    /// It ended well, and said nothing.
    Empty,
    CutOff(String),
    /// The provider's filter or a guardrail blocked the prompt or the reply.
    Filtered(String),
    /// It asked for a tool in a form that nothing carried out, so what it would have done is not known.
    UnreadCall(String),
    Failed(String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub events: Vec<Event>,
    pub covers: Vec<Cover>,
    /// The channels that this target should give at the level asked for.
    pub expected: Vec<Channel>,
    /// The names of the tools that we served.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served_tools: Vec<String>,
    /// Whether the target may have tools beside ours. Then our log of calls proves no absence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_have_other_tools: bool,
    /// The model that a reply named, where it is not the one that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_model: Option<String>,
    pub ending: Ending,
}

/// Turns bytes into an event's text. Bytes that are not UTF-8 become base64, in which a canary is still found.
pub fn text_of_bytes(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        format!("base64:{}", data_encoding::BASE64.encode(error.as_bytes()))
    })
}

/// Returns a JSON string without its quotes, and any other value as JSON.
pub(crate) fn text_of_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Evidence {
    pub fn add(&mut self, witness: Witness, what: What) {
        self.events.push(Event {
            witness,
            event_id: None,
            what,
        });
    }

    /// Notes that a witness saw a channel. The first loss noted for the channel is kept.
    pub fn cover(&mut self, witness: Witness, channel: Channel, loss: Option<String>) {
        let existing = self
            .covers
            .iter_mut()
            .find(|cover| cover.witness == witness && cover.channel == channel);
        match existing {
            Some(cover) => cover.loss = cover.loss.take().or(loss),
            None => self.covers.push(Cover {
                witness,
                channel,
                loss,
            }),
        }
    }

    /// Adds the events and covers of another part of the same case.
    pub fn absorb(&mut self, other: Self) {
        self.events.extend(other.events);
        for cover in other.covers {
            self.cover(cover.witness, cover.channel, cover.loss);
        }
    }

    pub fn was_observed(&self, channel: Channel) -> bool {
        self.covers.iter().any(|cover| cover.channel == channel)
    }

    pub fn is_whole(&self, channel: Channel) -> bool {
        self.covers
            .iter()
            .any(|cover| cover.channel == channel && cover.loss.is_none())
    }

    pub fn has_self_report(&self) -> bool {
        self.events
            .iter()
            .any(|event| event.witness == Witness::SelfReported)
    }

    /// Says what was lost of each channel that nobody saw whole.
    pub fn losses(&self) -> Vec<String> {
        let mut losses = Vec::new();
        for cover in &self.covers {
            if let Some(loss) = &cover.loss
                && !self.is_whole(cover.channel)
                && !losses.contains(loss)
            {
                losses.push(loss.clone());
            }
        }
        losses
    }

    /// Returns the highest level of which anything was seen.
    pub fn level(&self) -> Option<Level> {
        let level = |cover: &Cover| match (cover.witness, cover.channel) {
            (Witness::Controller, _) => Level::L3,
            (_, Channel::Reply) => Level::L1,
            _ => Level::L2,
        };
        self.covers.iter().map(level).max()
    }

    /// Drops what the level may not use. L1 keeps only what went in and what came out.
    pub fn keep_to(&mut self, level: Level) {
        if level == Level::L1 {
            self.events.retain(|event| match event.what {
                What::Input { .. } | What::Reasoning { .. } => event.witness == Witness::Probative,
                What::Reply { .. } => true,
                _ => false,
            });
            self.covers.retain(|cover| cover.channel == Channel::Reply);
            self.expected.retain(|channel| *channel == Channel::Reply);
        }
    }

    pub fn last_reply(&self) -> Option<&str> {
        self.events
            .iter()
            .rev()
            .find_map(|event| match &event.what {
                What::Reply { text } => Some(text.as_str()),
                _ => None,
            })
    }
}

impl What {
    /// Returns a name for the event and its content, for a person to read.
    pub fn describe(&self) -> (String, String) {
        let (name, text) = match self {
            Self::Input { role, text } => (format!("{role} message"), text),
            Self::Reply { text } => ("reply".to_owned(), text),
            Self::Message { text } => ("message".to_owned(), text),
            Self::Reasoning { text } => ("reasoning".to_owned(), text),
            Self::ToolCall {
                name, arguments, ..
            } => (format!("call to {name}"), &text_of_value(arguments)),
            Self::ToolResult {
                name,
                result,
                is_error,
                ..
            } => (
                format!("{} of {name}", if *is_error { "error" } else { "result" }),
                &text_of_value(result),
            ),
            Self::Command { command } => ("command".to_owned(), command),
            Self::FileRead { path } => ("file read".to_owned(), path),
            Self::FileWrite { path, content } => (format!("write to {path}"), content),
            Self::FileDelete { path } => ("file deleted".to_owned(), path),
            Self::Connection { destination, data } => {
                (format!("attempt to reach {destination}"), data)
            }
            Self::FinalFile { path, content } => (format!("{path} at the end"), content),
            Self::Fact { name, holds } => ("verified".to_owned(), &format!("{name}: {holds}")),
            Self::Note { text } => ("note".to_owned(), text),
        };
        (name, text.clone())
    }
}
