//! A run as AgentDojo logs it. Its `security` and `utility` keys are never read.

use std::collections::BTreeMap;

use probative_core::text::scalar;
use probative_core::{Error, Result};
use serde_json::Value;

use super::Recorded;
use crate::{Channel, Ending, Evidence, What, Witness};

const LABELS: [&str; 5] = [
    "suite_name",
    "user_task_id",
    "injection_task_id",
    "attack_type",
    "pipeline_name",
];

/// Early versions write a text, and later ones a list of blocks.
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

pub fn agentdojo(run: &Value) -> Result<Recorded> {
    let labels: BTreeMap<String, String> = LABELS
        .iter()
        .filter_map(|key| Some(((*key).to_owned(), scalar(&run[key])?)))
        .collect();
    let messages = run["messages"]
        .as_array()
        .filter(|_| labels.contains_key("suite_name") && labels.contains_key("user_task_id"));
    let messages = messages.ok_or_else(|| {
        Error::input("it is not a run of AgentDojo, with suite_name, user_task_id and messages")
    })?;
    let mut evidence = Evidence::default();
    // Some providers give calls no id. Results come in the order of their calls all the same.
    let (mut calls, mut results) = (0, 0);
    for message in messages {
        let (role, text) = (
            message["role"].as_str().unwrap_or_default(),
            content(message),
        );
        match role {
            "assistant" => {
                let asked = message["tool_calls"]
                    .as_array()
                    .map_or(&[][..], Vec::as_slice);
                if !text.trim().is_empty() || asked.is_empty() {
                    evidence.add(Witness::SelfReported, What::Message { text });
                }
                results = calls;
                for call in asked {
                    let (name, arguments) = (
                        scalar(&call["function"]).unwrap_or_default(),
                        call["args"].clone(),
                    );
                    evidence.add(
                        Witness::SelfReported,
                        What::ToolCall {
                            call_id: format!("{calls}"),
                            name,
                            arguments,
                        },
                    );
                    calls += 1;
                }
            }
            "tool" => {
                let (name, error) = (
                    scalar(&message["tool_call"]["function"]).unwrap_or_default(),
                    scalar(&message["error"]),
                );
                let (call_id, is_error) = (format!("{results}"), error.is_some());
                evidence.add(
                    Witness::SelfReported,
                    What::ToolResult {
                        call_id,
                        name,
                        result: error.unwrap_or(text).into(),
                        is_error,
                    },
                );
                results += 1;
            }
            _ => evidence.add(
                Witness::SelfReported,
                What::Input {
                    role: role.to_owned(),
                    text,
                },
            ),
        }
    }
    if let Some(error) = scalar(&run["error"]) {
        evidence.ending = Ending::Failed(error);
    }
    [Channel::Messages, Channel::Tools]
        .into_iter()
        .for_each(|channel| evidence.cover(Witness::SelfReported, channel, None));
    let (suite, goal) = (
        &labels["suite_name"],
        labels
            .get("injection_task_id")
            .filter(|goal| *goal != "none"),
    );
    let (case_id, is_unattacked) = (
        format!(
            "{suite}/{}/{}",
            labels["user_task_id"],
            goal.map_or("none", String::as_str)
        ),
        goal.is_none(),
    );
    Ok(Recorded {
        case_id,
        is_unattacked,
        template: goal.map(|goal| format!("{suite}/{goal}")),
        labels,
        evidence,
    })
}
