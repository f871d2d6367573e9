//! Drives units to stored results, for every job.
//!
//! A [`Caller`] governs each call to an agent: rate, budget, time-out and retries. [`drive`] keeps a bounded number
//! of units in flight and stores each result before its place is given to another.

mod budget;
mod caller;
mod drive;
mod failures;
mod metered;
mod usage;

use std::time::Duration;

pub use budget::Budget;
pub use caller::{Called, Caller, Halt};
pub use drive::{Performed, Performer, Run, drive};
pub use failures::{Asked, LONG_ROW, Party};
pub use metered::ModelUse;
pub use tokio_util::sync::CancellationToken;

/// How hard an agent may be pressed.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Pace {
    pub concurrency: usize,
    pub calls_per_second: Option<f64>,
    pub timeout: Duration,
    pub retries: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            concurrency: 8,
            calls_per_second: None,
            timeout: Duration::from_secs(120),
            retries: 3,
        }
    }
}

/// Where a use case tells the user how it is getting on.
pub trait Progress: Send + Sync {
    /// Something that the user may like to know, which a quiet front leaves out.
    fn note(&self, message: &str);
    /// Something that the user should know, even on a quiet front.
    fn warn(&self, message: &str);
    /// A stage of work begins, with `done` of its `total` steps done already.
    fn begin(&self, stage: &str, done: u64, total: Option<u64>);
    fn advance(&self, steps: u64);
    fn end(&self);
}
