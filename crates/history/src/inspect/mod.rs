//! How a file is read, with all that stands in the way of replaying it.
//!
//! [`inspect`] reads a file as a replay would, but goes on past its faults. [`Inspection`] is what it found.

mod document;
mod mends;
mod samples;
mod values;

use probative_core::{Error, Result};

pub use self::document::{ColumnFate, Inspection, LabelCount};
use self::mends::Doubts;
pub use self::mends::{Mend, Unsettled};
use self::samples::Samples;
use self::values::Values;
use crate::closed;
use crate::columns::Columns;
use crate::faults::Faults;
use crate::format::{Input, sheet_names};
use crate::history::History;
use crate::options::ReadOptions;
use crate::rows::Row;

/// One reading of a file that went on past its faults.
struct Pass {
    history: History,
    columns: Columns,
    samples: Samples,
    unsettled: Vec<Unsettled>,
}

fn read_past_faults(input: &Input, options: &ReadOptions) -> Result<Pass> {
    let faults = Faults::gathering();
    let mut values = Values::default();
    let mut samples = Samples::default();
    let mut observe = |row: &Row, columns: &Columns| {
        values.observe(row);
        samples.observe(row, columns);
    };
    let read = closed::read(input, options, &faults, &mut observe);
    let (history, columns) = read.map_err(|error| error.at(input))?;
    let doubts = Doubts {
        history: &history,
        columns: &columns,
        values: &values,
        options,
    };
    let unsettled = doubts.list(faults.into_gathered());
    Ok(Pass {
        history,
        columns,
        samples,
        unsettled,
    })
}

/// Reads a table or JSON without stopping at its faults. It fails only if the file cannot be opened as one.
pub fn inspect(input: &Input, options: &ReadOptions) -> Result<Inspection> {
    let Pass {
        history,
        columns,
        samples,
        mut unsettled,
    } = read_past_faults(input, options)?;
    let mut mended = options.clone();
    let mends = unsettled.iter().flat_map(|doubt| &doubt.mends);
    mended.map.extend(mends.filter_map(Mend::as_mapping));
    // A suggested column may have faults of its own, such as labels that are not known. They are told now too.
    if mended.map != options.map && input.is_rereadable() {
        let further = read_past_faults(input, &mended)?.unsettled;
        for doubt in further {
            if !unsettled.iter().any(|known| known.repeats(&doubt)) {
                unsettled.push(doubt);
            }
        }
    }
    let mut inspection = Inspection::new(&history, unsettled)?;
    inspection.columns = document::fates(&columns, &history, &samples);
    inspection.sheets = sheet_names(input)?;
    inspection.sheet = columns.sheet;
    Ok(inspection)
}

impl Inspection {
    /// How a source with a format of its own was read.
    pub fn of_history(history: &History) -> Result<Self> {
        let unsettled = Vec::from_iter(mends::unknown_labels(history));
        Self::new(history, unsettled)
    }

    /// The sheets to choose from, for a workbook whose reading ended in `error`. Any other file gives the error back.
    pub fn of_unread_workbook(input: &Input, error: Error) -> Result<Self> {
        let sheets = sheet_names(input).unwrap_or_default();
        if sheets.is_empty() {
            return Err(error);
        }
        let mut inspection = Self::empty(vec![mends::unread_sheet(error.message)]);
        inspection.sheets = sheets;
        Ok(inspection)
    }
}
