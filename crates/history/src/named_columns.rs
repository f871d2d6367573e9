//! Reads a few named columns of a large table, and ignores the others.

use std::collections::HashMap;

use jiff::Timestamp;
use probative_core::text::{fold, scalar};
use probative_core::{Error, Result};
use serde_json::Value;

use crate::format::{Input, Members, Place, Sink, read_records};
use crate::options::ReadOptions;
use crate::time::parse_times;

/// A column that [`read_columns`] looks for.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    /// Its name, then its other spellings.
    pub names: &'a [&'a str],
    is_needed: bool,
}

impl<'a> Column<'a> {
    pub const fn needed(names: &'a [&'a str]) -> Self {
        Self {
            names,
            is_needed: true,
        }
    }

    pub const fn optional(names: &'a [&'a str]) -> Self {
        Self {
            names,
            is_needed: false,
        }
    }
}

type Cells<const N: usize> = [Option<String>; N];

struct CellSink<'a, const N: usize> {
    columns: &'a [Column<'a>; N],
    is_timed: bool,
    /// What each name that was met so far matches, if anything.
    positions: HashMap<String, Option<Position>>,
    /// Each row's time as text, since a later row may show how the dates are to be read.
    times: Vec<(Place, Option<String>)>,
    visit: &'a mut dyn FnMut(Cells<N>),
}

/// Which of the wanted columns a name is, and which of that column's spellings.
#[derive(Clone, Copy)]
struct Position {
    column: usize,
    spelling: usize,
}

fn position(columns: &[Column<'_>], name: &str) -> Option<Position> {
    let name = fold(name);
    for (column, wanted) in columns.iter().enumerate() {
        if let Some(spelling) = wanted.names.iter().position(|known| fold(known) == name) {
            return Some(Position { column, spelling });
        }
    }
    None
}

impl<const N: usize> CellSink<'_, N> {
    fn check_needed_columns(&self) -> Result<()> {
        // A file without any record names no columns, and lacks none.
        if self.positions.is_empty() {
            return Ok(());
        }
        for (at, column) in self.columns.iter().enumerate() {
            let is_there = self
                .positions
                .values()
                .flatten()
                .any(|found| found.column == at);
            if column.is_needed && !is_there {
                let names: Vec<&str> = self.columns.iter().map(|column| column.names[0]).collect();
                return Err(Error::input(format!(
                    "it has no column {}; the columns that are read are {}",
                    column.names[0],
                    names.join(", ")
                )));
            }
        }
        Ok(())
    }
}

impl<const N: usize> Sink for CellSink<'_, N> {
    fn knows(&self, name: &str) -> bool {
        position(self.columns, name).is_some()
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            self.positions
                .insert(name.clone(), position(self.columns, name));
        }
        Ok(())
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let mut cells = [const { None }; N];
        // Where a record has a column under two spellings, the earlier spelling wins.
        let mut best_spellings = [usize::MAX; N];
        for (name, value) in members.map_err(|error| error.at(place))? {
            let found = *self
                .positions
                .entry(name)
                .or_insert_with_key(|name| position(self.columns, name));
            if let Some(Position { column, spelling }) = found
                && spelling < best_spellings[column]
            {
                best_spellings[column] = spelling;
                cells[column] = match value {
                    Value::String(text) => Some(text),
                    other => scalar(&other),
                };
            }
        }
        if self.is_timed {
            self.times.push((place, cells[0].take()));
        }
        (self.visit)(cells);
        Ok(())
    }
}

/// Hands each row's cells to `visit`, so that the caller keeps only what it needs of a large file.
///
/// With `is_timed`, the first column is each row's time. The times are then returned, in the order of the rows.
pub fn read_columns<const N: usize>(
    input: &Input,
    options: &ReadOptions,
    columns: &[Column<'_>; N],
    is_timed: bool,
    visit: &mut dyn FnMut(Cells<N>),
) -> Result<Vec<Timestamp>> {
    let sink = CellSink {
        columns,
        is_timed,
        positions: HashMap::new(),
        times: Vec::new(),
        visit,
    };
    read(input, options, sink).map_err(|error| error.at(input))
}

fn read<const N: usize>(
    input: &Input,
    options: &ReadOptions,
    mut sink: CellSink<'_, N>,
) -> Result<Vec<Timestamp>> {
    read_records(input, &options.file, &mut sink)?;
    sink.check_needed_columns()?;
    if let Some((place, _)) = sink.times.iter().find(|(_, time)| time.is_none()) {
        return Err(Error::input("it has no time").at(place));
    }
    let times = parse_times(&sink.times, &options.time)?;
    Ok(times.into_iter().flatten().collect())
}
