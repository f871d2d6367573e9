//! Drives units to stored results, for every job.
//!
//! A [`Caller`] governs each call to an agent: rate, budget, time-out and retries. [`drive`] keeps a bounded number
//! of units in flight and stores each result before its place is given to another.
//! A job gives it a [`Performer`], and gets a [`Halt`] if the run stopped early.

mod budget;
mod caller;
mod cleanup;
mod drive;
mod failures;
mod halt;
mod metered;
mod pace;
mod progress;
mod usage;

pub use budget::Budget;
pub use caller::{Called, Caller};
pub use cleanup::Cleanups;
pub use drive::{Performed, Performer, Run, drive};
pub use failures::{Asked, LONG_ROW, Party};
pub use halt::Halt;
pub use metered::ModelUse;
pub use pace::Pace;
pub use progress::Progress;
pub use tokio_util::sync::CancellationToken;
