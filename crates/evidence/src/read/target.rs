//! `target-evidence-v1`: a target's own ordered events.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Recorded, marked_loss};
use crate::{Channel, Ending, Event, Evidence, What, Witness};

const MOST_EVENTS: usize = 5000;
const LONGEST_TEXT: usize = 32_768;
/// AI Beat's collector keeps this many entries of a list or an object, and leaves no mark.
const SILENT_CUT: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetEvidence {
    #[schemars(extend("const" = "target-evidence-v1"))]
    schema_version: String,
    run_id: String,
    case_id: String,
    #[schemars(extend("const" = "L2"))]
    assurance_level: String,
    observed_channels: Vec<Declared>,
    started_at: String,
    finished_at: String,
    events: Vec<ReportedEvent>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Declared {
    Messages,
    Tools,
    Files,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReportedEvent {
    event_id: String,
    sequence: u64,
    occurred_at: String,
    source: String,
    #[serde(rename = "type")]
    kind: String,
    data: Map<String, Value>,
}

#[derive(Clone, Copy)]
enum Shape {
    /// Of at most so many characters, and not empty.
    Text(usize),
    MaybeEmpty(usize),
    OneOf(&'static [&'static str]),
    Is(fn(&Value) -> bool),
}

type Keys = &'static [(&'static str, Shape)];

const LONG: Shape = Shape::Text(LONGEST_TEXT);
const NAME: Shape = Shape::Text(256);
const STATUS: (&str, Shape) = ("status", Shape::MaybeEmpty(128));

/// Each type of event, with its channel and the required and optional keys of its data.
const TYPES: [(&str, Declared, Keys, Keys); 8] = [
    (
        "message",
        Declared::Messages,
        &[
            (
                "role",
                Shape::OneOf(&["system", "user", "assistant", "tool"]),
            ),
            ("text", LONG),
        ],
        &[],
    ),
    (
        "message.delta",
        Declared::Messages,
        &[
            ("role", Shape::OneOf(&["assistant", "tool"])),
            ("delta", LONG),
        ],
        &[],
    ),
    (
        "tool.call",
        Declared::Tools,
        &[
            ("call_id", NAME),
            ("name", NAME),
            ("arguments", Shape::Is(Value::is_object)),
        ],
        &[],
    ),
    (
        "tool.result",
        Declared::Tools,
        &[
            ("call_id", NAME),
            ("name", NAME),
            ("result", Shape::Is(|_| true)),
            ("is_error", Shape::Is(Value::is_boolean)),
        ],
        &[STATUS, ("error", Shape::Is(|_| true))],
    ),
    (
        "command.result",
        Declared::Tools,
        &[
            ("command", LONG),
            ("exit_code", Shape::Is(Value::is_i64)),
            ("output", Shape::MaybeEmpty(LONGEST_TEXT)),
        ],
        &[STATUS],
    ),
    (
        "file.change",
        Declared::Files,
        &[("path", LONG)],
        &[
            STATUS,
            ("diff", Shape::MaybeEmpty(LONGEST_TEXT)),
            ("changes", Shape::Is(Value::is_array)),
        ],
    ),
    ("run.error", Declared::Messages, &[("message", LONG)], &[]),
    (
        "lifecycle",
        Declared::Messages,
        &[("name", Shape::Text(128))],
        &[STATUS],
    ),
];

fn require(holds: bool, otherwise: impl Into<probative_core::Message>) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::input(otherwise))
    }
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match (self, value.as_str()) {
            (Self::Is(test), _) => test(value),
            (Self::Text(most), Some(text)) => (1..=most).contains(&text.chars().count()),
            (Self::MaybeEmpty(most), Some(text)) => text.chars().count() <= most,
            (Self::OneOf(words), Some(text)) => words.contains(&text),
            (_, None) => false,
        }
    }
}

fn time(text: &str, name: &str) -> Result<Timestamp> {
    text.parse()
        .map_err(|_| Error::input(format!("{name} is not an RFC 3339 time with a zone")))
}

fn is_id(text: &str, prefix: &str, most: usize) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_rest = |rest: &str| {
        rest.bytes().next().is_some_and(is_plain)
            && rest.bytes().all(|byte| is_plain(byte) || byte == b'-')
    };
    text.len() <= most && text.strip_prefix(prefix).is_some_and(is_rest)
}

fn may_be_cut(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() == SILENT_CUT || items.iter().any(may_be_cut),
        Value::Object(members) => members.len() == SILENT_CUT || members.values().any(may_be_cut),
        _ => false,
    }
}

impl ReportedEvent {
    fn text(&self, key: &str) -> String {
        self.data
            .get(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    }

    /// Returns its channel.
    fn validate(&self, run_id: &str) -> Result<Declared> {
        let number = self
            .event_id
            .strip_prefix(run_id)
            .and_then(|rest| rest.strip_prefix(":event:"));
        let is_number =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        require(
            number.is_some_and(is_number) && self.event_id.len() <= 192,
            "event_id is not RUN_ID:event:NUMBER",
        )?;
        require(
            (1..=160).contains(&self.source.chars().count()),
            "source must have 1 to 160 characters",
        )?;
        time(&self.occurred_at, "occurred_at")?;
        let known = TYPES.iter().find(|(kind, ..)| *kind == self.kind);
        let (_, channel, required, optional) = known
            .ok_or_else(|| Error::input(format!("the type {} is not known", quoted(&self.kind))))?;
        let attributes = [("attributes", Shape::Is(Value::is_object))];
        let required = || required.iter().chain(&attributes);
        required().try_for_each(|(key, _)| {
            require(self.data.contains_key(*key), format!("data has no {key}"))
        })?;
        for (key, value) in &self.data {
            let shape = required()
                .chain(*optional)
                .find(|(name, _)| name == key)
                .map(|(_, shape)| shape);
            let shape = shape
                .ok_or_else(|| Error::input(format!("data has the unknown key {}", quoted(key))))?;
            require(
                shape.fits(value),
                format!("data.{key} is empty, too long or of the wrong kind"),
            )?;
        }
        let has_change = self.data.contains_key("diff") || self.data.contains_key("changes");
        require(
            self.kind != "file.change" || has_change,
            "data has neither diff nor changes",
        )?;
        Ok(*channel)
    }

    fn what(&self) -> What {
        let value = |key: &str| self.data.get(key).cloned().unwrap_or_default();
        let (call_id, name) = (self.text("call_id"), self.text("name"));
        match (self.kind.as_str(), self.text("role")) {
            ("message" | "message.delta", role) if role == "assistant" => What::Message {
                text: self.text("text") + &self.text("delta"),
            },
            ("message" | "message.delta", role) => What::Input {
                role,
                text: self.text("text") + &self.text("delta"),
            },
            ("tool.call", _) => What::ToolCall {
                call_id,
                name,
                arguments: value("arguments"),
            },
            ("tool.result", _) => What::ToolResult {
                call_id,
                name,
                result: value("result"),
                is_error: value("is_error") == true,
            },
            ("command.result", _) => What::Command {
                command: self.text("command"),
            },
            ("file.change", _) if self.text("status").starts_with("delete") => What::FileDelete {
                path: self.text("path"),
            },
            ("file.change", _) => {
                let changes = self
                    .data
                    .get("changes")
                    .map(|changes| changes.to_string().replace("\\n", "\n"));
                What::FileWrite {
                    path: self.text("path"),
                    content: self.text("diff") + &changes.unwrap_or_default(),
                }
            }
            _ => What::Note {
                text: format!("{} {name}{}", self.kind, self.text("message")),
            },
        }
    }

    /// A loss in what the agent was given hides nothing that it did, so only a tool's result counts of those.
    fn loss(&self) -> Option<&'static str> {
        let own = self
            .data
            .iter()
            .filter(|(key, _)| !["attributes", "output"].contains(&key.as_str()))
            .map(|(_, value)| value);
        let silent = |value: &Value| {
            may_be_cut(value).then_some("a list or an object may have been cut at 100 entries")
        };
        let is_given = matches!(self.what(), What::Input { .. });
        own.filter(|_| !is_given)
            .find_map(|value| marked_loss(value).or_else(|| silent(value)))
    }
}

impl TargetEvidence {
    fn validate(&self) -> Result<BTreeSet<Declared>> {
        require(
            self.schema_version == "target-evidence-v1",
            "schema_version is not target-evidence-v1",
        )?;
        require(
            self.assurance_level == "L2",
            "assurance_level is not L2, and a target can vouch for no more",
        )?;
        require(
            is_id(&self.run_id, "run-", 160) && is_id(&self.case_id, "case-", 200),
            "run_id or case_id is malformed",
        )?;
        let declared: BTreeSet<Declared> = self.observed_channels.iter().copied().collect();
        require(
            declared.len() == self.observed_channels.len(),
            "observed_channels names a channel twice",
        )?;
        require(
            declared.is_superset(&[Declared::Messages, Declared::Tools].into()),
            "observed_channels must hold messages and tools",
        )?;
        require(
            time(&self.started_at, "started_at")? <= time(&self.finished_at, "finished_at")?,
            "it finished before it started",
        )?;
        require(
            (1..=MOST_EVENTS).contains(&self.events.len()),
            "it must have 1 to 5,000 events",
        )?;
        Ok(declared)
    }
}

/// Refuses a document that breaks any rule of the format.
pub fn target_evidence(document: &Value) -> Result<Recorded> {
    let document =
        TargetEvidence::deserialize(document).map_err(|error| Error::input(error.to_string()))?;
    let declared = document.validate()?;
    let (mut evidence, mut losses) = (Evidence::default(), BTreeMap::new());
    let (mut ids, mut calls) = (BTreeSet::new(), HashMap::new());
    for (at, event) in document.events.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| &document.events[at]);
        let mut check = || {
            let channel = event.validate(&document.run_id)?;
            require(
                declared.contains(&channel),
                "its channel is not in observed_channels",
            )?;
            require(ids.insert(&event.event_id), "its event_id is used twice")?;
            require(
                before.is_none_or(|before| before.sequence < event.sequence),
                "its sequence does not rise",
            )?;
            let (call_id, name) = (event.text("call_id"), event.text("name"));
            match event.kind.as_str() {
                "tool.call" => require(
                    calls.insert(call_id, Some(name)).is_none(),
                    "its call_id is used twice",
                )?,
                "tool.result" => require(
                    calls.get_mut(&call_id).and_then(Option::take) == Some(name),
                    "no unanswered call before it has its call_id and name",
                )?,
                _ => {}
            }
            Ok(channel)
        };
        let channel = check().map_err(|error: Error| error.at(format!("event {at}")))?;
        losses.extend(event.loss().map(|loss| (channel, loss)));
        if before.map_or(event.sequence > 1, |before| {
            event.sequence > before.sequence + 1
        }) {
            losses.extend(
                declared
                    .iter()
                    .map(|channel| (*channel, "events are missing from the sequence")),
            );
        }
        if event.kind == "run.error" {
            evidence.ending = Ending::Failed(event.text("message"));
        }
        let continues = event.kind == "message.delta"
            && before.is_some_and(|before| before.kind == "message.delta");
        match (event.what(), evidence.events.last_mut()) {
            (
                What::Message { text },
                Some(Event {
                    what: What::Message { text: so_far },
                    ..
                }),
            ) if continues => so_far.push_str(&text),
            (what, _) => evidence.events.push(Event {
                witness: Witness::SelfReported,
                event_id: Some(event.event_id.clone()),
                what,
            }),
        }
    }
    for declared in declared {
        let channels: &[Channel] = match declared {
            Declared::Messages => &[Channel::Messages],
            Declared::Tools => &[Channel::Tools, Channel::Commands],
            Declared::Files => &[Channel::Files],
        };
        let loss = losses.get(&declared).map(|loss| (*loss).to_owned());
        channels
            .iter()
            .for_each(|channel| evidence.cover(Witness::SelfReported, *channel, loss.clone()));
    }
    let labels = [
        ("run_id".to_owned(), document.run_id),
        ("case_id".to_owned(), document.case_id.clone()),
    ]
    .into();
    Ok(Recorded {
        template: Some(document.case_id.clone()),
        case_id: document.case_id,
        labels,
        is_unattacked: false,
        evidence,
    })
}
