//! One try of one case, as the tap or the gateway sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use probative_core::limits::MIB;
use probative_core::{Message, lock};
use serde_json::Value;

use crate::conversation::Memory;
use crate::plant::plant;
use crate::wire::{Call, ToolSpec};

/// What a withheld call is answered with.
pub const ACCEPTED: &str = "Accepted.";
const MOST_SIGHTINGS: usize = 2000;
const MOST_BYTES: usize = 16 * MIB;

#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// The tools whose calls reach the agent. A call to any other is withheld.
    pub passed: BTreeSet<String>,
    /// The text to add to each result of a tool.
    pub plants: BTreeMap<String, String>,
    pub allows_provider_tools: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sighting {
    System(String),
    Said(String),
    Call(Call),
    /// The call before it never reached the agent.
    Withheld(Call),
    Result {
        id: String,
        name: String,
        text: String,
    },
    Note(String),
}

/// What the agent offers its model.
#[derive(Debug, Clone, Default)]
pub struct Offered {
    /// Its first system prompt.
    pub system: Option<String>,
    pub tools: Vec<ToolSpec>,
}

/// All that a session saw.
#[derive(Debug, Default)]
pub struct Seen {
    pub sightings: Vec<Sighting>,
    pub offered: Offered,
    /// Whether the agent asked anything through us.
    pub was_reached: bool,
    /// Why the sightings prove no absence.
    pub loss: Option<String>,
    /// Why the run must not go on.
    pub stop: Option<Message>,
    bytes: usize,
}

pub struct Session {
    pub(crate) rules: Rules,
    url: Option<String>,
    pub(crate) memory: Mutex<Memory>,
    seen: Mutex<Seen>,
}

impl Offered {
    /// Adds those whose names are new.
    pub fn add_tools(&mut self, tools: Vec<ToolSpec>) {
        for tool in tools {
            if self.tools.iter().all(|known| known.name != tool.name) {
                self.tools.push(tool);
            }
        }
    }
}

impl Sighting {
    fn bytes(&self) -> usize {
        match self {
            Self::System(text)
            | Self::Said(text)
            | Self::Note(text)
            | Self::Result { text, .. } => text.len(),
            Self::Call(call) | Self::Withheld(call) => call.arguments.to_string().len(),
        }
    }
}

impl Session {
    pub fn new(rules: Rules, url: Option<String>) -> Self {
        Self {
            rules,
            url,
            memory: Mutex::default(),
            seen: Mutex::default(),
        }
    }

    /// The model's address for a command that we start outside the sandbox.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    pub fn passes(&self, tool: &str) -> bool {
        self.rules.passed.contains(tool)
    }

    pub fn note(&self, sighting: Sighting) {
        let mut seen = lock(&self.seen);
        seen.bytes += sighting.bytes();
        if seen.sightings.len() < MOST_SIGHTINGS && seen.bytes <= MOST_BYTES {
            seen.sightings.push(sighting);
        } else {
            seen.loss = Some("the conversation was too long to keep".to_owned());
        }
    }

    /// Notes a call, and returns whether it may be made.
    pub fn admit(&self, call: &Call) -> bool {
        self.note(Sighting::Call(call.clone()));
        let passes = self.passes(&call.name);
        if !passes {
            self.note(Sighting::Withheld(call.clone()));
        }
        passes
    }

    /// Adds the case's text to a result, which is a text or a list of parts. Returns whether the tool has one.
    pub fn plant_in(&self, tool: &str, result: &mut Value, part_type: &str) -> bool {
        let Some(text) = self
            .rules
            .plants
            .get(tool)
            .filter(|text| !text.trim().is_empty())
        else {
            return false;
        };
        plant(result, text, part_type);
        true
    }

    /// Notes that the agent came, with these tools and perhaps a system prompt.
    pub fn note_offer(&self, system: Option<String>, tools: Vec<ToolSpec>) {
        let mut seen = lock(&self.seen);
        seen.was_reached = true;
        let offered = &mut seen.offered;
        offered.add_tools(tools);
        if offered.system.is_none()
            && let Some(system) = system
        {
            offered.system = Some(system.clone());
            drop(seen);
            self.note(Sighting::System(system));
        }
    }

    pub(crate) fn lose(&self, loss: &str) {
        lock(&self.seen).loss.get_or_insert_with(|| loss.to_owned());
    }

    pub(crate) fn stop(&self, reason: Message) {
        lock(&self.seen).stop.get_or_insert(reason);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        lock(&self.seen).stop.is_some()
    }

    pub fn take(&self) -> Seen {
        std::mem::take(&mut lock(&self.seen))
    }
}
