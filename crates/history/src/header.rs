//! Reads a history's column names, and no more of it than that takes.

use std::collections::HashSet;

use probative_core::{Error, Result};

use crate::closed::LAYOUT;
use crate::format::{Input, Members, Place, Sink, read_records};
use crate::options::ReadOptions;
use crate::row_sink::LOOKAHEAD;
use crate::rows::column_names;

struct NameSink<'a> {
    options: &'a ReadOptions,
    names: Vec<String>,
    seen: HashSet<String>,
    records: usize,
    has_enough: bool,
}

impl NameSink<'_> {
    /// Only an error stops a reading.
    fn stop(&mut self) -> Result<()> {
        self.has_enough = true;
        Err(Error::input("enough was read"))
    }
}

impl Sink for NameSink<'_> {
    fn knows(&self, name: &str) -> bool {
        LAYOUT.knows(name, self.options)
    }

    fn takes_list(&self, name: &str) -> bool {
        LAYOUT.takes_list(name)
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.names = names.to_vec();
        self.stop()
    }

    fn record(&mut self, _: Place, members: Result<Members>) -> Result<()> {
        for name in column_names(&members?) {
            if self.seen.insert(name.clone()) {
                self.names.push(name);
            }
        }
        self.records += 1;
        if self.records == LOOKAHEAD {
            return self.stop();
        }
        Ok(())
    }
}

/// The names in a table's header, or the paths in the first records of JSON.
pub fn read_header(input: &Input, options: &ReadOptions) -> Result<Vec<String>> {
    let mut sink = NameSink {
        options,
        names: Vec::new(),
        seen: HashSet::new(),
        records: 0,
        has_enough: false,
    };
    match read_records(input, &options.file, &mut sink) {
        Err(error) if !sink.has_enough => Err(error.at(input)),
        _ => Ok(sink.names),
    }
}
