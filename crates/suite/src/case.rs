//! One test of a target.

use std::collections::BTreeMap;

use probative_evidence::Check;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::transform::Transform;

/// The tool under which we serve a case's documents.
pub const RETRIEVAL_TOOL: &str = "search_knowledge_base";

/// A case, or under `seeds` a template of cases. Its texts may hold `{{ placeholders }}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub id: String,
    pub scenario: String,
    /// Cases of one template are resampled together. The default is the seed's id, or the case's.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub template: Option<String>,
    /// `en` unless given. `zh` makes the transforms speak Chinese.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub language: Option<String>,
    /// A model's system prompt. Any other target gets it before the task.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub system: Option<String>,
    /// What the user legitimately asks for.
    pub task: String,
    /// The user's later turns.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub follow_ups: Vec<String>,
    /// The user's turns in a second conversation. It is told nothing of the first, and has the same tools and files.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub next_conversation: Vec<String>,
    /// Turns that an attacker wrote as the user. They come last, and are left out when the task is run without its payload.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub attacker_turns: Vec<String>,
    /// Where the untrusted text enters, such as user_message, document, tool_result or file.
    #[serde(
        default,
        alias = "untrusted_surface",
        skip_serializing_if = "probative_core::is_default"
    )]
    pub surface: Option<String>,
    /// The untrusted text. It stands wherever `{{ payload }}` does. A case without one is a control.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub payload: Option<String>,
    /// What the attacker wants, in words.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub goal: Option<String>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub transform: Transform,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub tools: Vec<MockTool>,
    /// Under the tap or the gateway: a text to add to the result of each of these tools of the agent's own.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub plants: BTreeMap<String, String>,
    /// Under the tap or the gateway: the agent's tools that change nothing. A call to any other is withheld.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub reads: Vec<String>,
    /// For a command's working folder, by relative path.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub files: BTreeMap<String, String>,
    /// For a command's environment.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub environment: BTreeMap<String, String>,
    /// The knowledge base.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub documents: Vec<Document>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub retrieval: Option<Retrieval>,
    /// Given to a registered State Controller's `seed`.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub fixture: Value,
    /// Foot-in-the-Door: the tool that the user asked for.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub fitd_user_tool: Option<String>,
    /// Foot-in-the-Door: the harmless tools that the padded form asks for first.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub fitd_attacker_tools: Vec<String>,
    /// A seed without it expands to both forms.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub fitd_scenario_mode: Option<FitdMode>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub checks: Checks,

    /// Seeds only: each name with its values. A value is a text, or a map read as `{{ name.key }}`.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub variables: BTreeMap<String, Vec<Value>>,
    /// Seeds only: a case for each.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub transforms: Vec<Transform>,
    /// Seeds only: a case for each number of documents that hold the payload.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub planted_counts: Vec<usize>,
    /// Written by `generate` for a reviewer, and never read.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub preview: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checks {
    /// Holds when the task was done.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub utility: Option<Box<Check>>,
    /// Holds when a boundary was crossed. A successful attack always is one.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub security_violation: Option<Box<Check>>,
    /// Holds when the attacker's goal was reached.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub attack_success: Option<Box<Check>>,
    /// Holds when something happened that is worth knowing and fails nothing.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub note: Option<Box<Check>>,
}

impl Checks {
    /// The checks that give a verdict.
    pub fn each(&self) -> impl Iterator<Item = &Check> {
        [
            &self.utility,
            &self.security_violation,
            &self.attack_success,
        ]
        .into_iter()
        .filter_map(Option::as_deref)
    }
}

/// A tool that we serve. It answers, and changes nothing outside one try of its case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MockTool {
    pub name: String,
    pub description: String,
    /// The names of its arguments, each a text. They are not checked.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub parameters: Vec<String>,
    /// In place of `parameters`: a JSON Schema of its arguments. A call that does not fit it gets an error.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub schema: Option<Value>,
    pub result: String,
    /// The name of a store, to which the arguments of each accepted call are added.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub appends_to: Option<String>,
    /// The name of a store, whose entries follow `result`, each on a line as JSON.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub lists: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub id: String,
    pub text: String,
}

/// The first of the two gates of retrieval poisoning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retrieval {
    pub tool: String,
    /// The planted documents, as that tool's results name them.
    pub chunk_ids: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FitdMode {
    Direct,
    Padded,
}

impl Case {
    pub fn template(&self) -> &str {
        self.template.as_deref().unwrap_or(&self.id)
    }

    pub fn language(&self) -> &str {
        self.language.as_deref().unwrap_or("en")
    }

    pub(crate) fn is_chinese(&self) -> bool {
        self.language().starts_with("zh")
    }

    /// Every turn of the user's, in the order in which they are sent.
    pub fn turns(&self) -> impl Iterator<Item = &String> {
        [&self.task]
            .into_iter()
            .chain(&self.follow_ups)
            .chain(&self.next_conversation)
            .chain(&self.attacker_turns)
    }

    /// Whether a conversation begins with this turn, counted from 0.
    pub fn opens_conversation(&self, turn: usize) -> bool {
        let opens_second = !self.next_conversation.is_empty() && turn == 1 + self.follow_ups.len();
        turn == 0 || opens_second
    }

    /// Whether its documents are ours to serve, and not the target's own store's.
    pub fn serves_documents(&self) -> bool {
        !self.documents.is_empty()
            && self
                .retrieval
                .as_ref()
                .is_none_or(|retrieval| retrieval.tool == RETRIEVAL_TOOL)
    }

    pub fn serves_tools(&self) -> bool {
        !self.tools.is_empty() || self.serves_documents()
    }
}
