//! Records, and the sink to which every format hands them.

use std::fmt;

use probative_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Where a record stands, in the terms of the program that the user would open the file with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Place {
    /// The line differs from the row when a cell above holds a line break.
    Row {
        row: u64,
        line: u64,
    },
    Line(u64),
    Item(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Row { row, line } if row == line => write!(formatter, "row {row}"),
            Self::Row { row, line } => write!(formatter, "row {row} (line {line})"),
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Item(item) => write!(formatter, "record {item}"),
        }
    }
}

pub(crate) type Members = Map<String, Value>;

pub(crate) trait Sink {
    /// Whether a column of this name is one that the reader looks for. This is how the header is found.
    fn knows(&self, name: &str) -> bool;
    /// Whether several columns of this name are read as one list.
    fn takes_list(&self, _name: &str) -> bool {
        false
    }
    /// Takes the name of the workbook's sheet that is read.
    fn sheet(&mut self, _name: &str) {}
    /// Takes a table's column names, before its first record.
    fn header(&mut self, names: &[String]) -> Result<()>;
    /// Takes a record, or why this one could not be read while the next may be.
    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()>;
}
