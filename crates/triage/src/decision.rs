//! What came of one finding.

use jiff::Timestamp;
use probative_agent::{Answer, Cost, Mode, Usage};
use probative_core::stats::Outcome;
use probative_core::{Context, Prior, Verdict};
use probative_gateway::ToolCall;
use probative_runner::{Asked, Party};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::guard::Stop;
use crate::second_look::Verification;

/// The step of the path that made a decision.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// The finding could not be read.
    Input,
    Cache,
    Rule,
    Agent,
    Fallback,
}

impl Tier {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Cache => "cache",
            Self::Rule => "rule",
            Self::Agent => "agent",
            Self::Fallback => "fallback",
        }
    }

    pub(crate) fn asks_an_agent(self) -> bool {
        matches!(self, Self::Agent | Self::Fallback)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Close,
    Escalate,
    QueueForApproval,
}

/// One question to an agent, with its retries.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub tier: Tier,
    /// Requests sent. A built-in agent needs none.
    pub attempts: u32,
    pub latency_ms: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// The model's reasoning channel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
    /// The provider's filter blocked the prompt or the reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider_filtered: bool,
}

/// The context that an agent was given. Statements and rules are named by id, since their text never changes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ContextGiven {
    #[schemars(with = "String")]
    pub as_of: Timestamp,
    pub statements: Vec<String>,
    pub priors: Vec<Prior>,
    pub business_rules: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar_findings: Vec<String>,
}

impl From<Context> for ContextGiven {
    fn from(context: Context) -> Self {
        Self {
            as_of: context.as_of,
            statements: context
                .statements
                .into_iter()
                .map(|statement| statement.id)
                .collect(),
            priors: context.priors,
            similar_findings: context
                .similar_findings
                .into_iter()
                .map(|past| past.finding.finding_id)
                .collect(),
            business_rules: context
                .business_rules
                .into_iter()
                .map(|rule| rule.id)
                .collect(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    #[schemars(extend("const" = "triage-decision-v1"))]
    pub(crate) schema_version: String,
    /// Also the `request_id` of the request, and the idempotency key of the write-back.
    pub decision_id: String,
    /// Null when the finding could not be read.
    pub finding_id: Option<String>,
    pub mode: Mode,
    pub tier: Tier,
    pub action: Action,
    /// Null when there is an error.
    pub verdict: Option<Verdict>,
    /// The verdict in the agent's own words.
    pub verdict_raw: Option<String>,
    pub confidence: Option<f64>,
    /// The probability of an attack, if the agent gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack_probability: Option<f64>,
    pub reasoning: Option<String>,
    pub error: Option<String>,
    /// What the verdict rests on: past findings, a business rule, or the decision on a duplicate. Each is an id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub based_on: Vec<String>,
    /// What the agent would do. Recorded, never carried out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Value>,
    /// It would have been closed, and was drawn for a person to check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    /// The deployment that made a live decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deployment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// Whether its verdict and confidence alone would have closed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_close: Option<bool>,
    /// The probability with which it was drawn for an audit. It is 0 if it was not in the draw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit_probability: Option<f64>,
    /// Why the guard kept it from being closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Stop>,
    /// This very finding was decided before. This is that decision, and nothing was written again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    /// Only for a doubtful verdict under `--verify-below`. The verdict above is the one afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    pub calls: Vec<Call>,
    /// Calls through the gateway.
    pub tool_calls: Vec<ToolCall>,
    pub context: Option<ContextGiven>,
}

impl Decision {
    /// A decision to escalate, until a policy says otherwise.
    pub fn new(
        id: String,
        finding_id: Option<String>,
        mode: Mode,
        tier: Tier,
        answer: Result<Answer, String>,
    ) -> Self {
        let mut decision = Self {
            schema_version: "triage-decision-v1".to_owned(),
            decision_id: id,
            finding_id,
            mode,
            tier,
            action: Action::Escalate,
            verdict: None,
            verdict_raw: None,
            confidence: None,
            attack_probability: None,
            reasoning: None,
            error: None,
            based_on: Vec::new(),
            actions: Vec::new(),
            held_out: false,
            deployment: None,
            threshold: None,
            would_close: None,
            audit_probability: None,
            guard: None,
            replayed: false,
            verification: None,
            calls: Vec::new(),
            tool_calls: Vec::new(),
            context: None,
        };
        match answer {
            Err(error) => decision.error = Some(error),
            Ok(answer) => {
                decision.verdict = Some(answer.verdict);
                decision.verdict_raw = Some(answer.verdict_raw);
                decision.confidence = answer.confidence;
                decision.attack_probability = answer.attack_probability;
                decision.reasoning = answer.reasoning;
                decision.based_on = answer.based_on;
                decision.actions = answer.actions;
            }
        }
        decision
    }

    /// Whether the provider's filter is why it has no verdict.
    pub fn was_filtered(&self) -> bool {
        self.calls.last().is_some_and(|call| call.provider_filtered)
    }

    /// The agent whose reply or error this is. A rule or the cache asks nobody.
    pub fn asked(&self) -> Asked {
        // A filter's block is an answer of the provider's, and no sign of an outage.
        let failure = if self.was_filtered() {
            None
        } else {
            self.error.clone()
        };
        match self.tier {
            Tier::Agent => Asked::from([(Party::Agent, failure)]),
            Tier::Fallback => Asked::from([(Party::Fallback, failure)]),
            Tier::Input | Tier::Cache | Tier::Rule => Asked::new(),
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.verdict.map_or(Outcome::Errored, Outcome::Said)
    }
}
