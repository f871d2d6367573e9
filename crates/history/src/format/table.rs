//! What delimited text and workbooks share: finding the header, and turning rows into records.

use std::collections::HashSet;

use probative_core::limits::{self, COLUMNS, FIELD_BYTES};
use probative_core::text::{fold, quoted};
use probative_core::{Error, Result};
use serde_json::Value;

use super::record::{Members, Place, Sink};

/// The header is looked for in this many rows at the top.
pub(super) const HEADER_SEARCH_ROWS: usize = 100;

/// How much a row looks like the header. Known names count before width does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HeaderScore {
    pub known_names: usize,
    pub filled_cells: usize,
}

pub(super) fn header_score<'a>(
    cells: impl Iterator<Item = &'a str>,
    sink: &dyn Sink,
) -> HeaderScore {
    let filled: Vec<&str> = cells.filter(|cell| !cell.trim().is_empty()).collect();
    let known: HashSet<String> = filled
        .iter()
        .filter(|cell| sink.knows(cell))
        .map(|cell| fold(cell))
        .collect();
    HeaderScore {
        known_names: known.len(),
        filled_cells: filled.len(),
    }
}

pub(super) fn no_rows() -> Error {
    Error::input("it is empty; it needs a header and a row for each finding")
}

pub(super) struct Table {
    names: Vec<String>,
}

impl Table {
    pub fn open<'a>(header: impl Iterator<Item = &'a str>, sink: &mut dyn Sink) -> Result<Self> {
        let mut names = Vec::new();
        let mut seen = HashSet::new();
        for (index, cell) in header.enumerate() {
            let name = cell.trim();
            if index == COLUMNS {
                return Err(Error::input(format!(
                    "the header is over the limit of {COLUMNS} columns"
                )));
            } else if name.is_empty() {
                names.push(format!("column {}", index + 1));
            } else if seen.insert(name) {
                names.push(name.to_owned());
            } else if sink.knows(name) {
                return Err(Error::input(format!(
                    "two columns are named {}; rename or remove one",
                    quoted(name)
                )));
            } else {
                names.push(format!("{name} ({})", index + 1));
            }
        }
        sink.header(&names)?;
        Ok(Self { names })
    }

    /// Passes a row on, unless it is empty or repeats the header, as joined exports do.
    pub fn row<'a>(
        &self,
        place: Place,
        cells: impl Iterator<Item = &'a str>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let members = self.members(cells);
        if let Ok(members) = &members
            && members.len() != 1
            && members.iter().all(|(name, value)| value == name)
        {
            return Ok(());
        }
        sink.record(place, members)
    }

    fn members<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Result<Members> {
        let mut members = Members::with_capacity(self.names.len().min(64));
        for (index, cell) in cells.map(str::trim).enumerate() {
            if cell.is_empty() {
                continue;
            }
            let name = self.names.get(index).ok_or_else(|| {
                Error::input(format!(
                    "it has more cells than the header's {}; put quotes around a cell that holds \
                     the separator",
                    self.names.len()
                ))
            })?;
            if cell.len() > FIELD_BYTES {
                return Err(Error::input(limits::exceeded(
                    &format!("the field {}", quoted(name)),
                    FIELD_BYTES,
                )));
            }
            members.insert(name.clone(), Value::String(cell.to_owned()));
        }
        Ok(members)
    }
}
