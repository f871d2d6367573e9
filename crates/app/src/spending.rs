//! How hard, and at what cost, one command may call its agents.

use std::time::Duration;

use probative_agent::{AgentKind, AgentSettings};
use probative_core::{Error, Result};
use probative_runner::{Budget, Pace};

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
    pub(crate) fn check<'a>(
        &self,
        mut agents: impl Iterator<Item = &'a AgentSettings>,
    ) -> Result<()> {
        let is_unpriced = |agent: &&AgentSettings| {
            matches!(agent.kind, AgentKind::Model(_)) && agent.price.is_none()
        };
        match agents
            .find(is_unpriced)
            .filter(|_| self.budget.max_cost.is_some())
        {
            Some(agent) => Err(Error::input(format!(
                "--max-cost needs a price for {}; give it with --price INPUT,OUTPUT",
                agent.name
            ))),
            None => Ok(()),
        }
    }
}
