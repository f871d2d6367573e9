//! The request for a verification.

use std::path::PathBuf;

use probative_agent::ReasoningEffort;
use probative_verify::{CaseSchema, GivenAlert, GivenConclusion};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Request;
use super::agents::{AgentAccess, AgentName};
use super::calls::Calls;
use super::values::{AtLeastOne, Probability};

/// Audits doubtful conclusions. Give one case as `case`, or as `alert` and `conclusion`; or several as `cases`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "VerifyBody")]
pub struct VerifyRequest {
    #[schemars(with = "Option<GivenCase>")]
    pub case: Option<Value>,
    #[schemars(with = "Option<GivenAlert>")]
    pub alert: Option<Value>,
    #[schemars(with = "Option<GivenConclusion>")]
    pub conclusion: Option<Value>,
    #[schemars(with = "Option<Vec<GivenCase>>")]
    pub cases: Option<Vec<Value>>,
    /// Verifies only the conclusions with a lower confidence, or with none.
    pub below: Option<Probability>,
    /// `builtin`, or one of the tenant's models.
    pub planner: Option<AgentName>,
    /// The most tokens that the planner may write in one reply.
    pub max_tokens: Option<AtLeastOne>,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// A replay, for its frozen history.
    pub history: Option<String>,
    pub name: Option<String>,
    #[serde(flatten)]
    pub calls: Calls,
}

/// A case, or a webhook's payload with no conclusion.
#[derive(JsonSchema)]
#[schemars(rename = "VerifyCase", untagged)]
#[expect(dead_code, reason = "it gives the schema")]
enum GivenCase {
    Case(Box<CaseSchema>),
    Payload(Box<GivenAlert>),
}

/// What only the command line may add to a verification.
#[derive(Debug, Clone, Default, Serialize)]
pub struct VerifyLocal {
    /// A file or a folder of cases, or `-` for standard input.
    pub cases: Option<PathBuf>,
    /// A snapshot folder.
    pub data: Option<PathBuf>,
    pub planner: Option<String>,
    #[serde(flatten)]
    pub access: AgentAccess,
}

impl VerifyRequest {
    /// The planner that needs no model.
    pub const DEFAULT_PLANNER: &str = "builtin";

    /// The cases that the request holds, each with its place for an error to name.
    pub(crate) fn given_cases(&self) -> Vec<(String, Value)> {
        let inline = self
            .alert
            .as_ref()
            .map(|alert| json!({"alert": alert, "conclusion": self.conclusion}));
        let cases = self
            .case
            .iter()
            .chain(&inline)
            .chain(self.cases.iter().flatten());
        (1..)
            .zip(cases)
            .map(|(number, case)| (format!("case {number}"), case.clone()))
            .collect()
    }

    pub(crate) fn model_planner(&self) -> Option<&AgentName> {
        self.planner
            .as_ref()
            .filter(|planner| planner.as_str() != Self::DEFAULT_PLANNER)
    }
}

impl VerifyLocal {
    /// Whether the report is a list of artifacts, even of one.
    pub fn is_batch(&self) -> bool {
        let is_list = |path: &PathBuf| {
            path.is_dir() || path.extension().is_some_and(|ending| ending == "jsonl")
        };
        self.cases.as_ref().is_some_and(is_list)
    }
}

impl Request for VerifyRequest {
    const VERSION: &'static str = "verify-request-v1";

    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn calls(&self) -> &Calls {
        &self.calls
    }

    fn max_tokens(&self) -> Option<u32> {
        self.max_tokens.map(AtLeastOne::get)
    }

    fn agents(&self) -> Vec<(&'static str, &AgentName)> {
        self.model_planner()
            .into_iter()
            .map(|name| ("planner", name))
            .collect()
    }

    fn subject(&self) -> &str {
        self.model_planner()
            .map_or(Self::DEFAULT_PLANNER, AgentName::as_str)
    }

    fn replay_mut(&mut self) -> Option<&mut String> {
        self.history.as_mut()
    }
}
