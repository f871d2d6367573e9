//! How hard, and at what cost, a request may call its agents.

use probative_runner::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Concurrency, Positive, Retries, Seconds};
use crate::spending::{PaceOverrides, Spending};

/// The pace and the budget. On a server, the operator's limits bound them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Calls {
    /// Calls at once. The default is 8.
    pub concurrency: Option<Concurrency>,
    /// The most calls in a second.
    pub rate: Option<Positive>,
    /// The seconds that one call may take. The default is 120.
    pub timeout: Option<Seconds>,
    /// How often a call that failed for a passing reason is tried again. The default is 3.
    pub retries: Option<Retries>,
    /// Stops the run after this many calls, retries included.
    pub max_calls: Option<u64>,
    /// Stops the run before this much is spent.
    pub max_cost: Option<Positive>,
    /// Goes on through a long row of failures.
    pub keep_going: bool,
}

impl From<Calls> for Spending {
    fn from(calls: Calls) -> Self {
        let pace = PaceOverrides {
            concurrency: calls.concurrency.map(|calls| calls.get() as usize),
            calls_per_second: calls.rate.map(Positive::get),
            timeout: calls.timeout.map(Seconds::duration),
            retries: calls.retries.map(Retries::get),
        };
        let budget = Budget {
            max_calls: calls.max_calls,
            max_cost: calls.max_cost.map(Positive::get),
        };
        Self {
            pace,
            budget,
            retry_errors: false,
            keep_going: calls.keep_going,
        }
    }
}

/// Goes on with a run that was stopped. All else was fixed when it began.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ResumeRequest {
    /// Asks again where an agent failed.
    pub retry_errors: bool,
    #[serde(flatten)]
    pub calls: Calls,
}

impl From<ResumeRequest> for Spending {
    fn from(request: ResumeRequest) -> Self {
        Self {
            retry_errors: request.retry_errors,
            ..request.calls.into()
        }
    }
}
