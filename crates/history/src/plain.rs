//! Reads files whose columns are not those of a history.

use probative_core::text::{fold, quoted};
use probative_core::{Error, Result};
use serde_json::{Map, Value};

use crate::format::{FileOptions, Input, Members, Place, Sink, read_records};

struct PlainSink<'a> {
    columns: &'a [&'a [&'a str]],
    rows: Vec<(String, Members)>,
}

impl PlainSink<'_> {
    /// The name of the column of which `name` is a spelling.
    fn own_name(&self, name: &str) -> Result<&str> {
        let folded = fold(name);
        for spellings in self.columns {
            if spellings.iter().any(|known| fold(known) == folded) {
                return Ok(spellings[0]);
            }
        }
        let names: Vec<&str> = self
            .columns
            .iter()
            .filter_map(|names| names.first().copied())
            .collect();
        Err(Error::input(format!(
            "the column {} is not known; the columns are {}",
            quoted(name),
            names.join(", ")
        )))
    }

    /// The filled cells of a record, each under its column's own name.
    fn renamed(&self, members: Members) -> Result<Members> {
        let mut row = Members::new();
        for (name, value) in members {
            if !value.is_null() {
                row.insert(self.own_name(&name)?.to_owned(), value);
            }
        }
        Ok(row)
    }
}

impl Sink for PlainSink<'_> {
    fn knows(&self, name: &str) -> bool {
        self.own_name(name).is_ok()
    }

    fn header(&mut self, _: &[String]) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let row = members
            .and_then(|members| self.renamed(members))
            .map_err(|error| error.at(place))?;
        if !row.is_empty() {
            self.rows.push((place.to_string(), row));
        }
        Ok(())
    }
}

/// Each of `columns` is a column's name, then its other spellings. Returns each row with where it stands.
/// A filled column that is not listed is an error, since it may be a misspelling of one that matters.
pub fn read_table(
    input: &Input,
    file: &FileOptions,
    columns: &[&[&str]],
) -> Result<Vec<(String, Map<String, Value>)>> {
    let mut sink = PlainSink {
        columns,
        rows: Vec::new(),
    };
    read_records(input, file, &mut sink).map_err(|error| error.at(input))?;
    Ok(sink.rows)
}

struct RawSink<'a> {
    known: &'a [&'a str],
    visit: &'a mut dyn FnMut(Members) -> Result<()>,
}

impl Sink for RawSink<'_> {
    fn knows(&self, name: &str) -> bool {
        self.known.contains(&name)
    }

    fn header(&mut self, _: &[String]) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        members
            .and_then(&mut *self.visit)
            .map_err(|error| error.at(place))
    }
}

/// Visits each record as it was written. An object with one of the `known` keys is a record, and no wrapper of some.
pub fn for_each_record(
    input: &Input,
    file: &FileOptions,
    known: &[&str],
    visit: &mut dyn FnMut(Map<String, Value>) -> Result<()>,
) -> Result<()> {
    read_records(input, file, &mut RawSink { known, visit }).map_err(|error| error.at(input))
}
