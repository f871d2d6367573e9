//! Keeps a replay's promise while its agent is deployed. Nothing here does I/O.
//!
//! A [`Deployment`] has a [`Baseline`], which is what its replay measured. Each decision leaves a [`LedgerEntry`], and
//! people give [`LiveLabel`]s. From those follows a [`Standing`]: the [`MissEvidence`], what is distrusted, and whether
//! closing is paused. The [`Guard`] holds each new decision against it, and only ever closes less.

mod baseline;
mod context;
mod deployment;
mod entry;
mod evidence;
mod recent;
mod review;
#[cfg(test)]
mod simulation;
mod standing;
mod trust;

pub use baseline::{Baseline, BaselineBuilder};
pub use context::MeasuredContext;
pub use deployment::{Deployment, Event, EventKind, GuardSettings};
pub use entry::{LedgerEntry, LiveLabel, Record, Route, Stop, StopKind};
pub use evidence::{MissEvidence, Totals};
pub use recent::Recent;
pub use review::Guard;
pub use standing::{Promise, Standing};
