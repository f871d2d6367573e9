//! Reads a few named columns of a large table, and ignores the others.

use std::collections::HashMap;

use jiff::Timestamp;
use probative_core::text::{fold, scalar};
use probative_core::{Error, Result};
use serde_json::Value;

use crate::format::{Input, Members, Place, Sink, read_records};
use crate::{ReadOptions, parse_times};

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
    /// For each name met so far: its column, and which of that column's spellings it is.
    positions: HashMap<String, Option<(usize, usize)>>,
    rows: Vec<(String, Cells<N>)>,
}

fn position(columns: &[Column<'_>], name: &str) -> Option<(usize, usize)> {
    let spelling = |column: &Column<'_>| {
        column
            .names
            .iter()
            .position(|known| fold(known) == fold(name))
    };
    columns
        .iter()
        .enumerate()
        .find_map(|(at, column)| Some((at, spelling(column)?)))
}

impl<const N: usize> Sink for CellSink<'_, N> {
    fn knows(&self, name: &str) -> bool {
        position(self.columns, name).is_some()
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.positions.extend(
            names
                .iter()
                .map(|name| (name.clone(), position(self.columns, name))),
        );
        Ok(())
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let (mut cells, mut spellings) = ([const { None }; N], [usize::MAX; N]);
        for (name, value) in members.map_err(|error| error.at(place))? {
            let found = *self
                .positions
                .entry(name)
                .or_insert_with_key(|name| position(self.columns, name));
            if let Some((at, spelling)) = found.filter(|(at, spelling)| *spelling < spellings[*at])
            {
                (cells[at], spellings[at]) = (
                    if let Value::String(text) = value {
                        Some(text)
                    } else {
                        scalar(&value)
                    },
                    spelling,
                );
            }
        }
        self.rows.push((place.to_string(), cells));
        Ok(())
    }
}

/// With `is_timed`, the first column is each row's time, which is returned in its place.
pub fn read_columns<const N: usize>(
    input: &Input,
    options: &ReadOptions,
    columns: &[Column<'_>; N],
    is_timed: bool,
) -> Result<Vec<(Option<Timestamp>, Cells<N>)>> {
    let read =
        || {
            let mut sink = CellSink {
                columns,
                positions: HashMap::new(),
                rows: Vec::new(),
            };
            read_records(input, &options.file, &mut sink)?;
            let is_there = |at: usize| {
                sink.positions
                    .values()
                    .flatten()
                    .any(|(column, _)| *column == at)
            };
            if let Some((_, lacking)) = columns.iter().enumerate().find(|(at, column)| {
                column.is_needed && !is_there(*at) && !sink.positions.is_empty()
            }) {
                let names: Vec<&str> = columns.iter().map(|column| column.names[0]).collect();
                return Err(Error::input(format!(
                    "it has no column {}; the columns that are read are {}",
                    lacking.names[0],
                    names.join(", ")
                )));
            }
            let texts: Vec<_> = sink
                .rows
                .iter_mut()
                .map(|(place, cells)| (place.as_str(), cells[0].take_if(|_| is_timed)))
                .collect();
            if let Some((place, _)) = texts.iter().find(|(_, time)| is_timed && time.is_none()) {
                return Err(Error::input("it has no time").at(place));
            }
            let times = parse_times(&texts, &options.time)?;
            Ok(times
                .into_iter()
                .zip(sink.rows)
                .map(|(time, (_, cells))| (time, cells))
                .collect())
        };
    read().map_err(|error: Error| error.at(input))
}
