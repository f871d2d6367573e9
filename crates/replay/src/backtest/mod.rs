//! What if we had switched it on months ago? Runs a deployment over a history, in the order of time.
//!
//! The findings take live triage's path and meet its guard. The loop learns only the labels that a person would have
//! given, after a delay. The report knows them all.

mod arrivals;
mod document;
mod report;
mod run;

use std::time::Duration;

use jiff::Timestamp;
use probative_triage::guard::GuardSettings;

pub use self::arrivals::Hostile;
pub use self::report::BacktestReport;
pub use self::run::run;

pub struct BacktestOptions {
    /// How long a person takes to label a finding.
    pub label_delay: Duration,
    /// With zero, the agent never learns again.
    pub refit_every: Duration,
    pub guard: GuardSettings,
    /// The seed of the draw for audits.
    pub seed: u64,
    pub hostile: Vec<Hostile>,
    /// When they turn hostile. Without it, they do at the middle finding.
    pub hostile_from: Option<Timestamp>,
}
