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
    fn own_name(&self, name: &str) -> Result<&str> {
        let known = self
            .columns
            .iter()
            .find(|names| names.iter().any(|known| fold(known) == fold(name)));
        known
            .and_then(|names| names.first().copied())
            .ok_or_else(|| {
                let names: Vec<&str> = self
                    .columns
                    .iter()
                    .filter_map(|names| names.first().copied())
                    .collect();
                Error::input(format!(
                    "the column {} is not known; the columns are {}",
                    quoted(name),
                    names.join(", ")
                ))
            })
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
        let rename = |(name, value): (String, Value)| Ok((self.own_name(&name)?.to_owned(), value));
        let row: Result<Members> = members.and_then(|members| {
            members
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(rename)
                .collect()
        });
        let row = row.map_err(|error| error.at(place))?;
        self.rows
            .extend((!row.is_empty()).then(|| (place.to_string(), row)));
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
