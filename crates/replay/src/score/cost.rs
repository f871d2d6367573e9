//! Calls, tokens, money and time. None of it is part of a score.

use std::collections::{BTreeMap, BTreeSet};

use probative_agent::Cost;
use probative_core::stats::percentile;
use probative_core::text::excerpt;
use probative_gateway::Handling;
use probative_triage::{Call, Decision, Tier};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Spent {
    /// Questions put to an agent, built-in or not.
    pub calls: u64,
    /// Requests sent, retries too. A built-in agent needs none.
    pub requests: u64,
    /// The tokens that the replies counted. Null when none did.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// What the agent said that it spent.
    pub measured_cost: Option<f64>,
    /// Tokens times the configured price.
    pub estimated_cost: Option<f64>,
    /// Calls whose cost is not known, and is in neither sum.
    pub unpriced_calls: u64,
    pub models: BTreeSet<String>,
}

fn add_tokens(total: &mut Option<u64>, tokens: u64) {
    *total = Some(total.unwrap_or(0).saturating_add(tokens));
}

impl Spent {
    fn add(&mut self, call: &Call) {
        self.calls += 1;
        self.requests += u64::from(call.attempts);
        if let Some(usage) = call.usage {
            add_tokens(&mut self.input_tokens, usage.input_tokens);
            add_tokens(&mut self.output_tokens, usage.output_tokens);
        }
        match call.cost {
            Some(Cost::Measured(amount)) => *self.measured_cost.get_or_insert(0.0) += amount,
            Some(Cost::Estimated(amount)) => *self.estimated_cost.get_or_insert(0.0) += amount,
            None => self.unpriced_calls += u64::from(call.attempts > 0),
        }
        if let Some(model) = &call.model {
            self.models.insert(excerpt(model, 100));
        }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Spread {
    pub n: u64,
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
}

impl Spread {
    pub(crate) fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let p50 = percentile(&values, 0.5)?;
        let p95 = percentile(&values, 0.95)?;
        Some(Self {
            n: values.len() as u64,
            mean: values.iter().sum::<f64>() / values.len() as f64,
            p50,
            p95,
        })
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CostReport {
    #[serde(flatten)]
    pub total: Spent,
    pub by_tier: BTreeMap<Tier, Spent>,
    /// The time of each decision that needed a call. Null with `--exclude-latency`.
    pub latency_ms: Option<Spread>,
}

#[derive(Debug, Default)]
pub(crate) struct Spending {
    total: Spent,
    by_tier: BTreeMap<Tier, Spent>,
    latencies: Vec<f64>,
    pub tool_calls: u64,
    /// Tool calls that got no real result, in a run that was served from a recording.
    pub unrecorded_tool_calls: u64,
}

impl Spending {
    pub fn add(&mut self, decision: &Decision) {
        for call in &decision.calls {
            self.total.add(call);
            self.by_tier.entry(call.tier).or_default().add(call);
        }
        if !decision.calls.is_empty() {
            let latency = decision.calls.iter().map(|call| call.latency_ms).sum();
            self.latencies.push(latency);
        }
        for call in &decision.tool_calls {
            self.tool_calls += 1;
            self.unrecorded_tool_calls += u64::from(call.handling == Handling::NotRecorded);
        }
    }

    /// The models that the replies of one tier named.
    pub fn models(&self, tier: Tier) -> impl Iterator<Item = &String> {
        self.by_tier
            .get(&tier)
            .into_iter()
            .flat_map(|spent| &spent.models)
    }

    pub fn was_asked(&self, tier: Tier) -> bool {
        self.by_tier.contains_key(&tier)
    }

    pub fn report(&self) -> CostReport {
        CostReport {
            total: self.total.clone(),
            by_tier: self.by_tier.clone(),
            latency_ms: Spread::of(self.latencies.clone()),
        }
    }
}
