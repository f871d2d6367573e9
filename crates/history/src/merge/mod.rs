//! Makes one finding of several rows with one id.
//!
//! The rows are either versions of one incident (`versions`) or its alerts (`alerts`). `closing` finds what the analysts
//! decided last. Nothing here depends on the order of the rows.

mod alerts;
mod closing;
mod row;
mod versions;

pub(crate) use closing::{CellAt, conflict, ending_of};
pub(crate) use row::TimedRow;
pub(crate) use versions::{Changes, as_raised};
