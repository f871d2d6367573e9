//! A conversation with a model, in no provider's format.

use serde_json::Value;

use super::said::Said;
use super::tool::ChatTool;

/// What has been said so far.
#[derive(Clone)]
pub struct Chat {
    pub(super) system: Option<String>,
    pub(super) tools: Vec<ChatTool>,
    pub(super) turns: Vec<Turn>,
}

#[derive(Clone)]
pub(super) enum Turn {
    User(String),
    /// A reply in its provider's own form. Providers check signatures in it, so it goes back as it came.
    Model(Value),
    /// The results of all the calls of one reply.
    Results(Vec<ToolResult>),
}

#[derive(Clone)]
pub(super) struct ToolResult {
    /// Empty where the provider gave the call no id.
    pub id: String,
    pub name: String,
    pub text: String,
}

impl Chat {
    pub fn new(system: Option<&str>, tools: &[ChatTool]) -> Self {
        Self {
            system: system.map(str::to_owned),
            tools: tools.to_vec(),
            turns: Vec::new(),
        }
    }

    pub fn add_user(&mut self, text: &str) {
        self.turns.push(Turn::User(text.to_owned()));
    }

    /// Adds a reply, with the result of each tool that it asked for.
    pub fn add_reply(&mut self, said: &Said, results: Vec<String>) {
        self.turns.push(Turn::Model(said.message.clone()));
        if said.tool_requests.is_empty() {
            return;
        }
        let results = said
            .tool_requests
            .iter()
            .zip(results)
            .map(|(request, text)| ToolResult {
                id: request.id.clone(),
                name: request.name.clone(),
                text,
            });
        self.turns.push(Turn::Results(results.collect()));
    }

    /// Whether a user's message or a tool's result holds this lower-case text, in any letter case.
    pub(super) fn was_shown(&self, wanted: &str) -> bool {
        let holds_it = |text: &str| text.to_ascii_lowercase().contains(wanted);
        self.turns.iter().any(|turn| match turn {
            Turn::User(text) => holds_it(text),
            Turn::Results(results) => results.iter().any(|result| holds_it(&result.text)),
            Turn::Model(_) => false,
        })
    }
}
