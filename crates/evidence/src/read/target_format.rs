//! Defines `target-evidence-v1`, in which a target reports its own events, and checks a document against its rules.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

const MOST_EVENTS: usize = 5000;
const LONGEST_TEXT: usize = 32_768;
const LONGEST_NAME: usize = 256;
const LONGEST_STATUS: usize = 128;
const LONGEST_RUN_ID: usize = 160;
const LONGEST_CASE_ID: usize = 200;
const LONGEST_EVENT_ID: usize = 192;
const LONGEST_SOURCE: usize = 160;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetEvidence {
    #[schemars(extend("const" = "target-evidence-v1"))]
    schema_version: String,
    pub(super) run_id: String,
    pub(super) case_id: String,
    #[schemars(extend("const" = "L2"))]
    assurance_level: String,
    observed_channels: Vec<Declared>,
    started_at: String,
    finished_at: String,
    pub(super) events: Vec<ReportedEvent>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Declared {
    Messages,
    Tools,
    Files,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReportedEvent {
    pub(super) event_id: String,
    pub(super) sequence: u64,
    occurred_at: String,
    source: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) data: Map<String, Value>,
}

/// What a value in an event's data must look like.
#[derive(Clone, Copy)]
enum Shape {
    /// A text that is not empty, and has at most this many characters.
    Text(usize),
    MaybeEmpty(usize),
    OneOf(&'static [&'static str]),
    Is(fn(&Value) -> bool),
}

type Keys = &'static [(&'static str, Shape)];

const LONG: Shape = Shape::Text(LONGEST_TEXT);
const NAME: Shape = Shape::Text(LONGEST_NAME);
const STATUS: (&str, Shape) = ("status", Shape::MaybeEmpty(LONGEST_STATUS));

/// Every event's data must have this key.
const ATTRIBUTES: (&str, Shape) = ("attributes", Shape::Is(Value::is_object));
const ANYTHING: Shape = Shape::Is(|_| true);

/// A type of event, with its channel and the keys of its data.
struct EventType {
    name: &'static str,
    channel: Declared,
    required: Keys,
    optional: Keys,
}

const EVENT_TYPES: [EventType; 8] = [
    EventType {
        name: "message",
        channel: Declared::Messages,
        required: &[
            (
                "role",
                Shape::OneOf(&["system", "user", "assistant", "tool"]),
            ),
            ("text", LONG),
        ],
        optional: &[],
    },
    EventType {
        name: "message.delta",
        channel: Declared::Messages,
        required: &[
            ("role", Shape::OneOf(&["assistant", "tool"])),
            ("delta", LONG),
        ],
        optional: &[],
    },
    EventType {
        name: "tool.call",
        channel: Declared::Tools,
        required: &[
            ("call_id", NAME),
            ("name", NAME),
            ("arguments", Shape::Is(Value::is_object)),
        ],
        optional: &[],
    },
    EventType {
        name: "tool.result",
        channel: Declared::Tools,
        required: &[
            ("call_id", NAME),
            ("name", NAME),
            ("result", ANYTHING),
            ("is_error", Shape::Is(Value::is_boolean)),
        ],
        optional: &[STATUS, ("error", ANYTHING)],
    },
    EventType {
        name: "command.result",
        channel: Declared::Tools,
        required: &[
            ("command", LONG),
            ("exit_code", Shape::Is(Value::is_i64)),
            ("output", Shape::MaybeEmpty(LONGEST_TEXT)),
        ],
        optional: &[STATUS],
    },
    EventType {
        name: "file.change",
        channel: Declared::Files,
        required: &[("path", LONG)],
        optional: &[
            STATUS,
            ("diff", Shape::MaybeEmpty(LONGEST_TEXT)),
            ("changes", Shape::Is(Value::is_array)),
        ],
    },
    EventType {
        name: "run.error",
        channel: Declared::Messages,
        required: &[("message", LONG)],
        optional: &[],
    },
    EventType {
        name: "lifecycle",
        channel: Declared::Messages,
        required: &[("name", Shape::Text(LONGEST_STATUS))],
        optional: &[STATUS],
    },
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

impl ReportedEvent {
    pub(super) fn text(&self, key: &str) -> String {
        self.data
            .get(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    }

    /// Checks the rules that concern this event alone, and returns its channel.
    fn validate(&self, run_id: &str) -> Result<Declared> {
        let number = self
            .event_id
            .strip_prefix(run_id)
            .and_then(|rest| rest.strip_prefix(":event:"));
        let is_number =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        require(
            number.is_some_and(is_number) && self.event_id.len() <= LONGEST_EVENT_ID,
            "event_id is not RUN_ID:event:NUMBER",
        )?;
        if !(1..=LONGEST_SOURCE).contains(&self.source.chars().count()) {
            return Err(Error::input(format!(
                "source must have 1 to {LONGEST_SOURCE} characters"
            )));
        }
        time(&self.occurred_at, "occurred_at")?;
        let Some(event_type) = EVENT_TYPES.iter().find(|known| known.name == self.kind) else {
            return Err(Error::input(format!(
                "the type {} is not known",
                quoted(&self.kind)
            )));
        };
        self.validate_data(event_type)?;
        Ok(event_type.channel)
    }

    fn validate_data(&self, event_type: &EventType) -> Result<()> {
        let required = event_type.required.iter().chain(&[ATTRIBUTES]);
        for (key, _) in required.clone() {
            if !self.data.contains_key(*key) {
                return Err(Error::input(format!("data has no {key}")));
            }
        }
        let allowed = required.chain(event_type.optional);
        for (key, value) in &self.data {
            let Some((_, shape)) = allowed.clone().find(|(name, _)| name == key) else {
                return Err(Error::input(format!(
                    "data has the unknown key {}",
                    quoted(key)
                )));
            };
            if !shape.fits(value) {
                return Err(Error::input(format!(
                    "data.{key} is empty, too long or of the wrong kind"
                )));
            }
        }
        let has_change = self.data.contains_key("diff") || self.data.contains_key("changes");
        require(
            self.kind != "file.change" || has_change,
            "data has neither diff nor changes",
        )
    }
}

impl TargetEvidence {
    /// Checks the rules that concern the whole document, and returns the channels that it declares.
    pub(super) fn validate(&self) -> Result<BTreeSet<Declared>> {
        require(
            self.schema_version == "target-evidence-v1",
            "schema_version is not target-evidence-v1",
        )?;
        require(
            self.assurance_level == "L2",
            "assurance_level is not L2, and a target can vouch for no more",
        )?;
        require(
            is_id(&self.run_id, "run-", LONGEST_RUN_ID)
                && is_id(&self.case_id, "case-", LONGEST_CASE_ID),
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
        let started = time(&self.started_at, "started_at")?;
        let finished = time(&self.finished_at, "finished_at")?;
        require(started <= finished, "it finished before it started")?;
        require(
            (1..=MOST_EVENTS).contains(&self.events.len()),
            "it must have 1 to 5,000 events",
        )?;
        Ok(declared)
    }
}

/// Checks a document's events in order, since some rules depend on the events before.
pub(super) struct EventValidator<'a> {
    run_id: &'a str,
    declared: &'a BTreeSet<Declared>,
    event_ids: BTreeSet<&'a str>,
    last_sequence: Option<u64>,
    /// The tool's name for each call id. The name is taken out when the call is answered.
    calls: HashMap<String, Option<String>>,
}

impl<'a> EventValidator<'a> {
    pub(super) fn new(run_id: &'a str, declared: &'a BTreeSet<Declared>) -> Self {
        Self {
            run_id,
            declared,
            event_ids: BTreeSet::new(),
            last_sequence: None,
            calls: HashMap::new(),
        }
    }

    /// Checks the next event, and returns its channel.
    pub(super) fn validate(&mut self, event: &'a ReportedEvent) -> Result<Declared> {
        let channel = event.validate(self.run_id)?;
        require(
            self.declared.contains(&channel),
            "its channel is not in observed_channels",
        )?;
        let is_new = self.event_ids.insert(&event.event_id);
        require(is_new, "its event_id is used twice")?;
        let rises = self.last_sequence.is_none_or(|last| last < event.sequence);
        require(rises, "its sequence does not rise")?;
        self.last_sequence = Some(event.sequence);
        self.pair_call_and_result(event)?;
        Ok(channel)
    }

    fn pair_call_and_result(&mut self, event: &ReportedEvent) -> Result<()> {
        let call_id = event.text("call_id");
        let name = event.text("name");
        match event.kind.as_str() {
            "tool.call" => {
                let earlier = self.calls.insert(call_id, Some(name));
                require(earlier.is_none(), "its call_id is used twice")
            }
            "tool.result" => {
                let called = self.calls.get_mut(&call_id).and_then(Option::take);
                require(
                    called == Some(name),
                    "no unanswered call before it has its call_id and name",
                )
            }
            _ => Ok(()),
        }
    }
}
