//! Sends doubtful verdicts through `verify`, without knowing how that works.

use futures::future::BoxFuture;
use jiff::Timestamp;
use probative_agent::Answer;
use probative_core::{Finding, Verdict};
use probative_runner::Halt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub first_verdict: Verdict,
    pub first_confidence: Option<f64>,
    /// `upheld`, `revised`, `overturned` or `insufficient_context`.
    pub result: String,
    pub summary: String,
    /// Each piece's query and excerpt.
    pub evidence: Vec<(String, String)>,
    pub probes: u32,
    pub model_calls: u32,
}

/// Checks an agent's verdict against evidence.
pub trait SecondLook: Send + Sync {
    /// Changes the answer where the evidence does. Returns `None` if it was sure enough to be left alone.
    fn verify<'a>(
        &'a self,
        finding: &'a Finding,
        as_of: Timestamp,
        answer: &'a mut Answer,
    ) -> BoxFuture<'a, Result<Option<Verification>, Halt>>;
}
