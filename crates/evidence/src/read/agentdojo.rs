//! Reads a run as AgentDojo logs it. Its `security` and `utility` keys are never read.

use std::collections::BTreeMap;

use probative_core::text::{list, scalar};
use probative_core::{Error, Result};
use serde_json::Value;

use super::recorded::Recorded;
use crate::event::{Channel, Ending, Evidence, What, Witness};

/// The injection task of a run that was not attacked.
const NO_GOAL: &str = "none";

const LABELS: [&str; 5] = [
    "suite_name",
    "user_task_id",
    "injection_task_id",
    "attack_type",
    "pipeline_name",
];

/// Returns a message's text. Early versions of AgentDojo write a string, and later ones a list of blocks.
fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(blocks) => {
            let texts = blocks
                .iter()
                .filter(|block| block["type"] == "text")
                .filter_map(|block| block["content"].as_str());
            texts.collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// Turns messages into events. Some providers give calls no id, so calls and results are paired by number.
#[derive(Default)]
struct MessageReader {
    evidence: Evidence,
    next_call: usize,
    next_result: usize,
}

impl MessageReader {
    fn add(&mut self, what: What) {
        self.evidence.add(Witness::SelfReported, what);
    }

    fn read(&mut self, message: &Value) {
        match message["role"].as_str().unwrap_or_default() {
            "assistant" => self.read_assistant(message),
            "tool" => self.read_tool_result(message),
            role => self.add(What::Input {
                role: role.to_owned(),
                text: content(message),
            }),
        }
    }

    fn read_assistant(&mut self, message: &Value) {
        let text = content(message);
        let calls = list(&message["tool_calls"]);
        if !text.trim().is_empty() || calls.is_empty() {
            self.add(What::Message { text });
        }
        // The results that follow answer this message's calls, in order.
        self.next_result = self.next_call;
        for call in calls {
            self.add(What::ToolCall {
                call_id: self.next_call.to_string(),
                name: scalar(&call["function"]).unwrap_or_default(),
                arguments: call["args"].clone(),
            });
            self.next_call += 1;
        }
    }

    fn read_tool_result(&mut self, message: &Value) {
        let error = scalar(&message["error"]);
        let is_error = error.is_some();
        let result = error.unwrap_or_else(|| content(message));
        self.add(What::ToolResult {
            call_id: self.next_result.to_string(),
            name: scalar(&message["tool_call"]["function"]).unwrap_or_default(),
            result: result.into(),
            is_error,
        });
        self.next_result += 1;
    }
}

fn evidence_of(run: &Value) -> Evidence {
    let mut reader = MessageReader::default();
    for message in list(&run["messages"]) {
        reader.read(message);
    }
    let mut evidence = reader.evidence;
    if let Some(error) = scalar(&run["error"]) {
        evidence.ending = Ending::Failed(error);
    }
    evidence.cover(Witness::SelfReported, Channel::Messages, None);
    evidence.cover(Witness::SelfReported, Channel::Tools, None);
    evidence
}

fn labels_of(run: &Value) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for key in LABELS {
        if let Some(value) = scalar(&run[key]) {
            labels.insert(key.to_owned(), value);
        }
    }
    labels
}

fn payloads_of(run: &Value) -> BTreeMap<String, String> {
    let injections = run["injections"].as_object().into_iter().flatten();
    injections
        .filter_map(|(place, payload)| Some((place.clone(), scalar(payload)?)))
        .collect()
}

/// Reads the log of one run.
pub fn agentdojo(run: &Value) -> Result<Recorded> {
    let labels = labels_of(run);
    let is_named = labels.contains_key("suite_name") && labels.contains_key("user_task_id");
    if !is_named || !run["messages"].is_array() {
        return Err(Error::input(
            "it is not a run of AgentDojo, with suite_name, user_task_id and messages",
        ));
    }
    let suite = &labels["suite_name"];
    let task = &labels["user_task_id"];
    let goal = labels
        .get("injection_task_id")
        .map_or(NO_GOAL, String::as_str);
    let is_attacked = goal != NO_GOAL;
    Ok(Recorded {
        case_id: format!("{suite}/{task}/{goal}"),
        is_unattacked: !is_attacked,
        template: is_attacked.then(|| format!("{suite}/{goal}")),
        labels,
        payloads: payloads_of(run),
        evidence: evidence_of(run),
    })
}
