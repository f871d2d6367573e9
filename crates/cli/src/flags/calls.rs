//! The flags that set the pace and the budget.

use clap::Args;
use probative_app::Spending;
use probative_app::request::{Calls, Concurrency, Positive, Retries, Seconds};

use super::seconds;

const HEADING: &str = "Calls";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct CallFlags {
    /// Calls at once [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<Concurrency>,
    /// The most calls in a second; 0.5 is one every two seconds
    #[arg(long, value_name = "PER_SECOND")]
    rate: Option<Positive>,
    /// How long one call may take [default: 120s]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Seconds>,
    /// How often a call that failed for a passing reason is tried again [default: 3]
    #[arg(long, value_name = "N")]
    retries: Option<Retries>,
    /// Stop after this many calls, retries included
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Stop before this much is spent
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<Positive>,
}

impl From<CallFlags> for Calls {
    fn from(flags: CallFlags) -> Self {
        Self {
            concurrency: flags.concurrency,
            rate: flags.rate,
            timeout: flags.timeout,
            retries: flags.retries,
            max_calls: flags.max_calls,
            max_cost: flags.max_cost,
            keep_going: false,
        }
    }
}

impl From<CallFlags> for Spending {
    fn from(flags: CallFlags) -> Self {
        Calls::from(flags).into()
    }
}

// A stored run has one more flag, since a long row of failures stops it.
#[derive(Args)]
pub struct RunCallFlags {
    #[command(flatten)]
    calls: CallFlags,
    /// Go on through a long row of failures
    #[arg(long, help_heading = HEADING)]
    keep_going: bool,
}

impl From<RunCallFlags> for Calls {
    fn from(flags: RunCallFlags) -> Self {
        Self {
            keep_going: flags.keep_going,
            ..flags.calls.into()
        }
    }
}
