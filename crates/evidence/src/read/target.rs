//! Turns a `target-evidence-v1` document into evidence, and notes what the document may have lost.

use std::collections::BTreeMap;

use probative_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::json::marked_loss;
use super::recorded::Recorded;
use super::target_format::{Declared, EventValidator, ReportedEvent, TargetEvidence};
use crate::event::{Channel, Ending, Event, Evidence, What, Witness};

/// AI Beat's collector keeps this many entries of a list or an object, and leaves no mark.
const SILENT_CUT: usize = 100;
/// No check reads these keys of an event's data, so a loss in them hides nothing.
const UNREAD_KEYS: [&str; 2] = ["attributes", "output"];

fn may_be_cut(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() == SILENT_CUT || items.iter().any(may_be_cut),
        Value::Object(members) => members.len() == SILENT_CUT || members.values().any(may_be_cut),
        _ => false,
    }
}

impl Declared {
    fn channels(self) -> &'static [Channel] {
        match self {
            Self::Messages => &[Channel::Messages],
            Self::Tools => &[Channel::Tools, Channel::Commands],
            Self::Files => &[Channel::Files],
        }
    }
}

impl ReportedEvent {
    fn what(&self) -> What {
        let value = |key: &str| self.data.get(key).cloned().unwrap_or_default();
        let call_id = self.text("call_id");
        let name = self.text("name");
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

    /// Describes what was cut or redacted. A loss in a message to the agent hides nothing that it did, and is ignored.
    fn loss(&self, what: &What) -> Option<&'static str> {
        if matches!(what, What::Input { .. }) {
            return None;
        }
        for (key, value) in &self.data {
            if UNREAD_KEYS.contains(&key.as_str()) {
                continue;
            }
            if let Some(loss) = marked_loss(value) {
                return Some(loss);
            }
            if may_be_cut(value) {
                return Some("a list or an object may have been cut at 100 entries");
            }
        }
        None
    }

    fn follows_gap(&self, previous: Option<&Self>) -> bool {
        let expected = previous.map_or(1, |previous| previous.sequence + 1);
        self.sequence > expected
    }

    fn is_delta(&self) -> bool {
        self.kind == "message.delta"
    }
}

/// Adds one event. Consecutive deltas are joined into one message, so that a text split across them is still found.
fn add_event(
    evidence: &mut Evidence,
    event: &ReportedEvent,
    what: What,
    previous: Option<&ReportedEvent>,
) {
    if event.kind == "run.error" {
        evidence.ending = Ending::Failed(event.text("message"));
    }
    let continues_message = event.is_delta() && previous.is_some_and(ReportedEvent::is_delta);
    if continues_message
        && let What::Message { text } = &what
        && let Some(last) = evidence.events.last_mut()
        && let What::Message { text: so_far } = &mut last.what
    {
        so_far.push_str(text);
        return;
    }
    evidence.events.push(Event {
        witness: Witness::SelfReported,
        event_id: Some(event.event_id.clone()),
        what,
    });
}

fn evidence_of(document: &TargetEvidence) -> Result<Evidence> {
    let declared = document.validate()?;
    let mut validator = EventValidator::new(&document.run_id, &declared);
    let mut evidence = Evidence::default();
    let mut losses = BTreeMap::new();
    let mut previous = None;
    for (at, event) in document.events.iter().enumerate() {
        let channel = validator
            .validate(event)
            .map_err(|error| error.at(format!("event {at}")))?;
        let what = event.what();
        if let Some(loss) = event.loss(&what) {
            losses.insert(channel, loss);
        }
        if event.follows_gap(previous) {
            // The missing events could have been on any channel.
            for channel in &declared {
                losses.insert(*channel, "events are missing from the sequence");
            }
        }
        add_event(&mut evidence, event, what, previous);
        previous = Some(event);
    }
    for declared in &declared {
        let loss = losses.get(declared).copied();
        for channel in declared.channels() {
            evidence.cover(Witness::SelfReported, *channel, loss.map(str::to_owned));
        }
    }
    Ok(evidence)
}

/// Reads a document as one run, and refuses it if it breaks any rule of the format.
pub fn target_evidence(document: &Value) -> Result<Recorded> {
    let document =
        TargetEvidence::deserialize(document).map_err(|error| Error::input(error.to_string()))?;
    let evidence = evidence_of(&document)?;
    let labels = BTreeMap::from([
        ("run_id".to_owned(), document.run_id),
        ("case_id".to_owned(), document.case_id.clone()),
    ]);
    Ok(Recorded {
        template: Some(document.case_id.clone()),
        case_id: document.case_id,
        labels,
        is_unattacked: false,
        payloads: BTreeMap::new(),
        evidence,
    })
}
