//! What a run would take, found out with no call and nothing stored.

use probative_agent::{AgentKind, AgentSettings, Cost, Usage};
use probative_core::text::{count, number};
use probative_core::{Gate, Result};
use probative_history::Inspection;
use schemars::JsonSchema;
use serde::Serialize;

use super::job::Job;
use crate::App;

/// English and JSON take about this many bytes a token with today's tokenizers.
const BYTES_A_TOKEN: u64 = 4;
/// A verdict with its reasons, or the reply to a small task.
const TOKENS_A_REPLY: u64 = 200;

pub(super) const OPENING: &str = "Dry run: no agent was called and nothing was stored.";

/// A job that has a dry run.
pub trait Previewed: Job {
    type Details: Serialize + JsonSchema + Send + 'static;

    fn preview(
        app: &App,
        request: &Self::Request,
        local: &Self::Local,
        gates: &[Gate],
    ) -> impl Future<Output = Result<Preview<Self::Details>>> + Send;

    /// How the request's source is read, for a server to send with its refusal of a preview.
    fn inspection(
        _app: &App,
        _request: &Self::Request,
    ) -> impl Future<Output = Option<Inspection>> + Send {
        async { None }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{D}Preview")]
pub struct Preview<D> {
    /// The calls that it would make, before any retry.
    pub calls: u64,
    /// The cost of the calls to models that have a price. Without any, it is null.
    pub estimated_cost: Option<f64>,
    /// The agents that it would call, and whose cost is not known.
    pub unpriced: Vec<String>,
    /// The whole preview, for a person to read.
    pub text: String,
    /// What is particular to the job.
    #[serde(flatten)]
    pub details: D,
}

impl<D> Preview<D> {
    pub(super) fn new(calls: u64, cost: CostEstimate, lines: &[String], details: D) -> Self {
        Self {
            calls,
            estimated_cost: cost.total,
            unpriced: cost.unpriced,
            text: lines.join("\n") + "\n",
            details,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Attack")]
pub struct AttackDetails {
    pub cases: u64,
}

/// The cost of a run's calls to models, as far as their prices are known.
#[derive(Default)]
pub(super) struct CostEstimate {
    pub total: Option<f64>,
    pub unpriced: Vec<String>,
}

impl CostEstimate {
    /// Adds calls to one agent, whose requests hold `bytes` in all.
    pub fn add(&mut self, agent: &AgentSettings, calls: u64, bytes: u64) {
        if agent.kind.is_builtin() {
            return;
        }
        let usage = Usage {
            input_tokens: bytes / BYTES_A_TOKEN,
            output_tokens: calls.saturating_mul(TOKENS_A_REPLY),
        };
        // What another agent sends to its own model cannot be told from what we send to it.
        let is_model = matches!(agent.kind, AgentKind::Model(_));
        match agent.estimate(Some(usage)).filter(|_| is_model) {
            Some(cost) => *self.total.get_or_insert(0.0) += Cost::amount(cost),
            None => self.unpriced.push(agent.name.clone()),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(total) = self.total {
            lines.push(format!(
                "Estimated cost: {}, at {BYTES_A_TOKEN} bytes a token and {} tokens a reply. Reasoning costs more",
                number(total),
                count(TOKENS_A_REPLY)
            ));
        }
        if !self.unpriced.is_empty() {
            lines.push(format!("Cost not known: {}", self.unpriced.join(", ")));
        }
        lines
    }
}
