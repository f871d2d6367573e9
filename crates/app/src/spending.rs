//! How hard, and at what cost, one command may call its agents.

use std::time::Duration;

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Error, Result, message, option};
use probative_runner::{Budget, Pace};

/// The parts of a pace that were given.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct PaceOverrides {
    pub concurrency: Option<usize>,
    pub calls_per_second: Option<f64>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
}

impl PaceOverrides {
    pub(crate) fn over(self, pace: Pace) -> Pace {
        Pace {
            concurrency: self.concurrency.unwrap_or(pace.concurrency),
            calls_per_second: self.calls_per_second.or(pace.calls_per_second),
            timeout: self.timeout.unwrap_or(pace.timeout),
            retries: self.retries.unwrap_or(pace.retries),
        }
    }
}

/// How one command may call its agents. A resumed run may be given others than it began with.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Spending {
    pub pace: PaceOverrides,
    pub budget: Budget,
    pub retry_errors: bool,
    pub keep_going: bool,
}

impl Spending {
    /// Refuses a limit on cost that could not be kept.
    pub(crate) fn check<'a>(
        &self,
        mut agents: impl Iterator<Item = &'a AgentSettings>,
    ) -> Result<()> {
        if self.budget.max_cost.is_none() {
            return Ok(());
        }
        let is_unpriced = |agent: &&AgentSettings| {
            matches!(agent.kind, AgentKind::Model(_)) && agent.price.is_none()
        };
        let Some(agent) = agents.find(is_unpriced) else {
            return Ok(());
        };
        let need = format!(" needs a price for {}; give it with ", agent.name);
        Err(Error::input(message![
            option("max_cost"),
            need,
            option("price"),
            " INPUT,OUTPUT"
        ]))
    }
}
