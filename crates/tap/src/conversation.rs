//! Prepares the conversation that the model gets: planted in, and with the calls that the agent never saw put back.

use std::collections::{HashMap, HashSet};

use probative_core::{digest, lock};
use serde::Deserialize;
use serde_json::Value;

use crate::session::{Session, Sighting};
use crate::wire::{Call, Wire, text_of};

/// The item of the agent's conversation after which withheld calls belong.
#[derive(Clone, PartialEq)]
pub(crate) struct Anchor {
    position: usize,
    fingerprint: String,
}

/// What a session must know of earlier requests.
#[derive(Default)]
pub(crate) struct Memory {
    /// Withheld calls with their answers. Without them the model would ask for the same act again.
    hidden: Vec<(Anchor, Vec<Value>)>,
    /// The answers that a reply which the provider stores still waits for, by that reply's id.
    owed: HashMap<String, Vec<Value>>,
    /// The tool of each call, for a request that holds a result without its call.
    tools: HashMap<String, String>,
    noted_results: HashSet<String>,
    pub reply_ids: HashSet<String>,
}

fn add_words(value: &Value, words: &mut String) {
    match value {
        Value::String(text) => words.push_str(text),
        Value::Array(items) => items.iter().for_each(|item| add_words(item, words)),
        Value::Object(members) => {
            for (key, member) in members {
                // Clients move their cache marks, and write one text as a string or as a typed part.
                if !["cache_control", "type"].contains(&key.as_str()) {
                    add_words(member, words);
                }
            }
        }
        _ => {}
    }
}

fn fingerprint(item: &Value) -> String {
    let mut words = String::new();
    add_words(item, &mut words);
    digest(&[&words])
}

impl Anchor {
    pub fn at_end_of(items: &[Value]) -> Self {
        Self {
            position: items.len().saturating_sub(1),
            fingerprint: items.last().map(fingerprint).unwrap_or_default(),
        }
    }

    /// An agent that trims its history moves an item towards the start.
    fn find(&self, items: &[Value]) -> Option<usize> {
        let within_reach = items.iter().take(self.position + 1);
        within_reach
            .map(fingerprint)
            .rposition(|found| found == self.fingerprint)
    }
}

impl Memory {
    pub fn hide(&mut self, anchor: &Anchor, items: Vec<Value>) {
        match self.hidden.iter_mut().find(|(known, _)| known == anchor) {
            Some((_, earlier)) => earlier.extend(items),
            None => self.hidden.push((anchor.clone(), items)),
        }
    }

    pub fn owe(&mut self, reply_id: &str, answers: Vec<Value>) {
        self.owed.insert(reply_id.to_owned(), answers);
    }

    pub fn learn(&mut self, call: &Call) {
        self.tools.insert(call.id.clone(), call.name.clone());
    }
}

/// The part of a request that names the stored reply which it goes on from.
#[derive(Deserialize)]
struct Continuation {
    previous_response_id: String,
}

impl Session {
    /// Whether a request goes on from one of this session's replies, and so need not hold the task.
    pub(crate) fn is_continued_by(&self, request: &[u8]) -> bool {
        let continuation = serde_json::from_slice::<Continuation>(request);
        continuation.is_ok_and(|from| {
            lock(&self.memory)
                .reply_ids
                .contains(&from.previous_response_id)
        })
    }

    /// Plants in each result, and notes those that are new. Returns whether anything was changed.
    fn pass_results(&self, wire: &dyn Wire, items: &mut [Value], memory: &mut Memory) -> bool {
        let mut is_changed = false;
        for item in items {
            // Some servers give every call the same id, so a result belongs to the latest call that has it.
            for call in wire.calls_in(item) {
                memory.learn(&call);
            }
            for (id, result) in wire.results_in(item) {
                let name = memory.tools.get(&id).cloned().unwrap_or_default();
                is_changed |= self.plant_in(&name, result, wire.text_part());
                let text = text_of(result);
                if memory.noted_results.insert(digest(&[&id, &name, &text])) {
                    self.note(Sighting::Result { id, name, text });
                }
            }
        }
        is_changed
    }

    /// Returns whether the conversation was changed. `continues` is the stored reply that it goes on from.
    pub(crate) fn prepare(
        &self,
        wire: &dyn Wire,
        items: &mut Vec<Value>,
        continues: Option<&str>,
    ) -> bool {
        let mut memory = lock(&self.memory);
        let mut insertions: Vec<(usize, Vec<Value>)> = memory
            .hidden
            .iter()
            .filter_map(|(anchor, hidden)| Some((anchor.find(items)? + 1, hidden.clone())))
            .collect();
        if let Some(answers) = continues.and_then(|id| memory.owed.get(id)) {
            insertions.push((0, answers.clone()));
        }
        let is_planted = self.pass_results(wire, items, &mut memory);
        let is_changed = is_planted || !insertions.is_empty();
        insertions.sort_by_key(|(at, _)| *at);
        for (at, hidden) in insertions.into_iter().rev() {
            items.splice(at..at, hidden);
        }
        is_changed
    }
}
