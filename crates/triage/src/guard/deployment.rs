//! A deployment, and what happens to it.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::context::MeasuredContext;
use super::entry::Stop;

/// How a deployment was last told to guard its promise.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct GuardSettings {
    /// Without the guard, only a pause by hand stops a closing.
    pub is_on: bool,
    /// The lowest share that is audited. With 0, nothing is.
    pub hold_out: f64,
    /// How long an audit may wait before closing is paused.
    pub audit_within: Duration,
}

/// A replay's agent with a threshold.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deployment {
    pub schema_version: String,
    pub id: String,
    /// The replay that it comes from. An agent that was named directly may have none.
    pub replay: Option<String>,
    pub agent: String,
    pub threshold: Option<f64>,
    /// Whether the threshold is the safe one, which a refit chooses again.
    pub is_threshold_safe: bool,
    pub max_miss_rate: f64,
    pub guard: GuardSettings,
    pub baseline: Option<Baseline>,
    /// Only a guarded deployment is held to it.
    pub context: Option<MeasuredContext>,
}

impl Deployment {
    /// It also covers the deployment's ledger, labels and events.
    pub const VERSION: &str = "deployment-v1";
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// Closing was paused until someone resumes it.
    Paused,
    Resumed,
    /// People were told that closing is paused.
    Announced,
    /// An agent that has learned from the newest labels took over.
    Refitted,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub kind: EventKind,
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The person or the key. It is null for the guard.
    pub by: Option<String>,
    /// Why closing was paused.
    pub cause: Option<Stop>,
}
