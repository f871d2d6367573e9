//! Is the agent right? Replays closed findings through it, and scores its verdicts against the analysts'.
//!
//! [`Draft`] turns a history, or verdicts recorded elsewhere, into a run. [`ReplayJob`] asks the agent about each of
//! its units. [`Sheet::load`] reads the stored results back, and [`Report::new`] is a pure function of them.

mod browse;
mod bundle;
mod compare;
mod document;
mod draft;
mod export;
mod job;
mod labels;
mod plan;
mod recorded;
mod sample;
mod score;
mod selection;
mod split;
mod unit;

pub use browse::browse;
pub use bundle::bundle_contents;
pub use compare::{Comparison, Side};
pub use document::document;
pub use draft::{Draft, ReplayOptions};
pub use export::{ExportedDecision, ReviewSheet, for_each_decision};
pub use job::ReplayJob;
pub use plan::{Asking, FallbackPlan, Origin, Plan, Scoring, Verifying};
pub use recorded::LabelSource;
pub use score::{Graded, Report, Sheet};
pub use unit::Attempt;
