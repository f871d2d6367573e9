//! Holds the rows of an id until they can be merged.

use std::collections::{BTreeMap, HashMap, VecDeque};

use probative_core::limits::MIB;
use probative_core::{Finding, Result};

use crate::merge::{Changes, TimedRow, as_raised};

/// A stream's rows are remembered up to so many bytes. The ids that came first are forgotten first.
const REMEMBERED_BYTES: usize = 32 * MIB;
/// About what a remembered row takes besides its fields.
const BYTES_A_ROW: usize = 800;
/// Each further row merges all of its id's rows again, so only so many of them are remembered.
const REMEMBERED_ROWS_AN_ID: usize = 100;

/// The number of rows that each id has in a file.
#[derive(Default)]
pub(super) struct RowCounts(HashMap<Box<str>, u32>);

impl RowCounts {
    pub fn add(&mut self, id: &str) {
        *self.0.entry(id.into()).or_default() += 1;
    }
}

pub(super) struct Repeats {
    /// In a file, the ids that have several rows. It is `None` for a stream.
    expected: Option<RowCounts>,
    rows: BTreeMap<String, Vec<TimedRow>>,
    /// A stream's remembered ids, in the order in which they first came.
    arrivals: VecDeque<String>,
    bytes: usize,
}

fn size(row: &TimedRow) -> usize {
    BYTES_A_ROW + row.finding.fields.json().len()
}

fn merged(rows: &[TimedRow]) -> Result<Finding> {
    as_raised(rows, &mut Changes::default())
}

impl Repeats {
    pub fn of_stream() -> Self {
        Self {
            expected: None,
            rows: BTreeMap::new(),
            arrivals: VecDeque::new(),
            bytes: 0,
        }
    }

    pub fn of_file(mut counts: RowCounts) -> Self {
        counts.0.retain(|_, rows| *rows > 1);
        counts.0.shrink_to_fit();
        Self {
            expected: Some(counts),
            ..Self::of_stream()
        }
    }

    /// Takes a row, and returns the finding to decide, unless more rows of its id are known to follow.
    pub fn add(&mut self, row: TimedRow) -> Result<Option<Finding>> {
        let Some(expected) = &self.expected else {
            return self.add_to_stream(row).map(Some);
        };
        let Some(all) = expected.0.get(row.finding.finding_id.as_str()).copied() else {
            return Ok(Some(row.finding));
        };
        let id = row.finding.finding_id.clone();
        let rows = self.rows.entry(id.clone()).or_default();
        rows.push(row);
        if rows.len() < all as usize {
            return Ok(None);
        }
        merged(&self.rows.remove(&id).unwrap_or_default()).map(Some)
    }

    fn add_to_stream(&mut self, row: TimedRow) -> Result<Finding> {
        let id = row.finding.finding_id.clone();
        let rows = self.rows.entry(id.clone()).or_default();
        if rows.is_empty() {
            self.arrivals.push_back(id);
            rows.reserve_exact(1);
        }
        let row_bytes = size(&row);
        rows.push(row);
        let finding = merged(rows)?;
        if rows.len() > REMEMBERED_ROWS_AN_ID {
            rows.pop();
        } else {
            self.bytes += row_bytes;
        }
        while self.bytes > REMEMBERED_BYTES
            && let Some(oldest) = self.arrivals.pop_front()
        {
            let forgotten = self.rows.remove(&oldest).unwrap_or_default();
            self.bytes -= forgotten.iter().map(size).sum::<usize>();
        }
        Ok(finding)
    }

    /// The findings of a file that still wait, because one of their rows could not be read.
    pub fn unfinished(self) -> Result<Vec<Finding>> {
        if self.expected.is_none() {
            return Ok(Vec::new());
        }
        self.rows.values().map(|rows| merged(rows)).collect()
    }
}
