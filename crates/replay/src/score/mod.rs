//! The parts of a report, each a pure function of one agent's graded findings.

pub(crate) mod attacks;
pub(crate) mod auto_close;
pub(crate) mod closing;
pub(crate) mod cost;
pub(crate) mod estimates;
pub(crate) mod graded;
pub(crate) mod hallucination;
mod indicators;
pub(crate) mod method;
pub(crate) mod metrics;
pub(crate) mod repeats;
pub(crate) mod sheet;
mod slice_limits;
pub(crate) mod slices;
pub(crate) mod tally;
pub(crate) mod verification;
pub(crate) mod weights;
