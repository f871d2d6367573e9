//! What delimited text and workbooks share: finding the header, and turning rows into records.

use std::collections::HashSet;

use probative_core::limits::{self, COLUMNS, FIELD_BYTES};
use probative_core::text::{fold, quoted};
use probative_core::{Error, Result};
use serde_json::{Value, json};

use super::expansion::Expansion;
use super::record::{Members, Place, Sink};

/// The header is looked for in this many rows at the top.
pub(super) const HEADER_SEARCH_ROWS: usize = 100;
/// Without a header there, so many rows are looked at, to say whether it stands too low.
pub(super) const LINES_LOOKED_AT: usize = 2000;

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

/// Whether a row names enough known columns to be taken for the header without looking further.
pub(super) fn is_convincing(score: HeaderScore) -> bool {
    score.known_names >= 2
}

pub(super) fn header_too_low() -> Error {
    Error::input(format!(
        "no header is within the limit of the first {HEADER_SEARCH_ROWS} rows; remove the rows above it"
    ))
}

pub(super) struct Table {
    names: Vec<String>,
    /// The names that several columns have. Their cells become one list.
    lists: HashSet<String>,
}

impl Table {
    pub fn open<'a>(header: impl Iterator<Item = &'a str>, sink: &mut dyn Sink) -> Result<Self> {
        let mut names = Vec::new();
        let mut seen = HashSet::new();
        let mut lists = HashSet::new();
        let mut distinct = Vec::new();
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
            } else if sink.takes_list(name) {
                names.push(name.to_owned());
                lists.insert(name.to_owned());
                continue;
            } else if sink.knows(name) {
                return Err(Error::input(format!(
                    "two columns are named {}; rename or remove one",
                    quoted(name)
                )));
            } else {
                names.push(format!("{name} ({})", index + 1));
            }
            distinct.extend(names.last().cloned());
        }
        sink.header(&distinct)?;
        Ok(Self { names, lists })
    }

    /// Passes a row on, unless it is empty or repeats the header, as joined exports do.
    pub fn row<'a>(
        &self,
        place: Place,
        cells: impl Iterator<Item = &'a str>,
        expansion: &mut Expansion,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let members = self.members(cells);
        let names = members.iter().flat_map(Members::keys);
        expansion.add_text_bytes(names.map(String::len).sum())?;
        if let Ok(members) = &members
            && members.len() != 1
            && members
                .iter()
                .all(|(name, value)| value == name || value[0] == *name)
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
            let value = Value::String(cell.to_owned());
            if !self.lists.contains(name) {
                members.insert(name.clone(), value);
            } else if let Value::Array(items) = members.entry(name).or_insert(json!([])) {
                items.push(value);
            }
        }
        Ok(members)
    }
}
