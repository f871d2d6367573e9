//! The `triage-v1` request and reply, and what we keep of a reply.

use probative_core::{Context, Finding, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// A replay: the agent must change nothing.
    Shadow,
    Live,
}

/// What an agent is sent for each finding.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TriageRequest<'a> {
    #[schemars(extend("const" = "triage-v1"))]
    schema_version: &'static str,
    /// The same across retries.
    pub request_id: &'a str,
    pub mode: Mode,
    pub finding: &'a Finding,
    pub context: &'a Context,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Gateway>,
}

/// An MCP server (streamable HTTP) with the team's tools, for this request alone.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Gateway {
    pub url: String,
}

impl<'a> TriageRequest<'a> {
    pub fn new(
        request_id: &'a str,
        mode: Mode,
        finding: &'a Finding,
        context: &'a Context,
    ) -> Self {
        Self {
            schema_version: "triage-v1",
            request_id,
            mode,
            finding,
            context,
            gateway: None,
        }
    }
}

/// What an agent sends back. This type gives the published schema; `reply` reads replies more leniently.
#[derive(Debug, JsonSchema)]
pub struct TriageReply {
    /// `true_positive`, `benign_true_positive`, `false_positive` or `benign`; `needs_review` abstains.
    pub verdict: String,
    /// The probability that the verdict is right.
    #[schemars(range(min = 0, max = 1))]
    pub confidence: Option<f64>,
    /// The probability that the finding is an attack. The safe threshold goes by it, where it is given.
    #[schemars(range(min = 0, max = 1))]
    pub attack_probability: Option<f64>,
    pub reasoning: Option<String>,
    pub model: Option<String>,
    /// `input_tokens`, `output_tokens` and `cost`, as far as they are known.
    pub usage: Option<serde_json::Map<String, Value>>,
    /// What the agent would do. They are recorded and never carried out.
    pub actions: Option<Vec<Value>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub verdict: Verdict,
    /// The verdict in the agent's own words.
    pub verdict_raw: String,
    pub confidence: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack_probability: Option<f64>,
    pub reasoning: Option<String>,
    /// The ids of past findings that a built-in agent went by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub based_on: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Value>,
}

impl Answer {
    pub fn new(verdict: Verdict, confidence: Option<f64>, reasoning: String) -> Self {
        let verdict_raw = verdict.name().to_owned();
        Self {
            verdict,
            verdict_raw,
            confidence,
            attack_probability: None,
            reasoning: Some(reasoning),
            based_on: Vec::new(),
            actions: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    /// What the agent said that it spent.
    Measured(f64),
    /// Tokens times the configured price.
    Estimated(f64),
}

impl Cost {
    pub fn amount(self) -> f64 {
        let (Self::Measured(amount) | Self::Estimated(amount)) = self;
        amount
    }
}

#[derive(Debug, Clone)]
pub struct Response {
    /// The answer, or why the reply holds none.
    pub answer: Result<Answer, String>,
    /// Whether the provider's filter is why there is no answer.
    pub provider_filtered: bool,
    /// A model's reasoning channel. It is kept apart, and no verdict is ever read from it.
    pub thinking: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub cost: Option<Cost>,
}

impl Response {
    pub(crate) fn of(answer: Result<Answer, String>) -> Self {
        Self {
            answer,
            provider_filtered: false,
            thinking: None,
            model: None,
            usage: None,
            cost: None,
        }
    }
}
