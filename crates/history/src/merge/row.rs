//! One of the rows that share an id.

use jiff::Timestamp;
use probative_core::Finding;

use crate::format::Place;
use crate::state::{Ruling, Stage};

/// A row whose times are settled.
pub(crate) struct TimedRow {
    pub place: Place,
    pub finding: Finding,
    pub stage: Stage,
    /// An open row has none.
    pub closed_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub ruling: Ruling,
}

/// Whether the rows that have a value do not all have the same.
pub(super) fn differ<'a, T: PartialEq>(
    rows: &'a [TimedRow],
    value: impl Fn(&'a TimedRow) -> Option<T>,
) -> bool {
    let mut values = rows.iter().filter_map(value);
    let Some(first) = values.next() else {
        return false;
    };
    values.any(|other| other != first)
}
