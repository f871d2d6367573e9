//! Is the agent right? Replays closed findings through it, and scores its verdicts against the analysts'.
//!
//! [`Draft`] turns a history, or verdicts recorded elsewhere, into a stored run with a [`Plan`]. [`ReplayJob`] asks
//! the agent about each of its findings. [`Sheet::load`] reads the stored results back, [`Report::new`] is a pure
//! function of them, and [`document()`] lays the report out for a reader.
//!
//! A [`Comparison`] sets two runs side by side. [`for_each_decision`] exports a run's decisions, and
//! [`safe_policy_of`] reads the safe threshold from a stored report. A [`Bench`] fits and grades an agent without a
//! stored run, for a refit and for a [`backtest`].

pub mod backtest;
mod bench;
mod browse;
mod bundle;
mod cache;
mod compare;
mod day;
mod document;
mod draft;
mod earlier;
mod export;
mod job;
mod labelled;
mod labels;
mod plan;
mod recorded;
mod report;
mod review_sheet;
mod sample;
mod score;
mod selection;
#[cfg(test)]
mod simulations;
mod split;
mod stored;
mod training;
mod unit;

pub use bench::{Bench, Passed, fit};
pub use browse::browse;
pub use bundle::bundle_contents;
pub use compare::{Comparison, Side};
pub use document::{add_opening, document};
pub use draft::{Draft, ReplayOptions};
pub use earlier::{calibration_from, mistakes_of};
pub use export::{ExportedDecision, for_each_decision};
pub use job::ReplayJob;
pub use labelled::Labelled;
pub use plan::{Asking, Census, FallbackPlan, Origin, Plan, Scoring, Verifying};
pub use recorded::LabelSource;
pub use report::Report;
pub use review_sheet::ReviewSheet;
pub use score::graded::Graded;
pub use score::sheet::Sheet;
pub use stored::{SafePolicy, safe_policy_of};
pub use unit::Attempt;
