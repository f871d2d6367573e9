//! Reads a file of open findings to see which of several columns is its id.

use probative_core::{Error, Result};

use super::sink::LAYOUT;
use crate::format::{Input, Members, Place, Sink, read_records};
use crate::ids::IdSurvey;
use crate::options::ReadOptions;
use crate::row_sink::LOOKAHEAD;
use crate::rows::column_names;

struct SurveySink<'a> {
    options: &'a ReadOptions,
    ids: IdSurvey,
    is_table: bool,
    records: usize,
}

impl Sink for SurveySink<'_> {
    fn knows(&self, name: &str) -> bool {
        LAYOUT.knows(name, self.options)
    }

    fn takes_list(&self, name: &str) -> bool {
        LAYOUT.takes_list(name)
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.is_table = true;
        self.ids.add_names(names);
        Ok(())
    }

    fn record(&mut self, _: Place, members: Result<Members>) -> Result<()> {
        self.records += 1;
        if let Ok(members) = members {
            if !self.is_table {
                self.ids.add_names(&column_names(&members));
            }
            self.ids.observe(&members);
        }
        if self.records == LOOKAHEAD && !self.ids.is_needed() {
            return Err(Error::input("enough was read"));
        }
        Ok(())
    }
}

pub(super) fn survey_ids(input: &Input, options: &ReadOptions) -> IdSurvey {
    let mut sink = SurveySink {
        options,
        ids: IdSurvey::default(),
        is_table: false,
        records: 0,
    };
    // The error only stops the reading. A fault in the file is reported when it is read in full.
    let _ = read_records(input, &options.file, &mut sink);
    sink.ids
}
