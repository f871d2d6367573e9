//! Reads open findings as they come. A line that cannot be read is reported, and the rest go on.
//!
//! Rows with one id are merged as a history's are. A file is first read for its ids, so that each gets one finding. A
//! stream cannot be, so each further row of an id gives that finding again, merged with the earlier rows.

mod repeats;
mod sink;
mod survey;

use probative_core::{Finding, Result};

use self::repeats::{Repeats, RowCounts};
use self::sink::{LiveRow, read_rows};
use self::survey::survey_ids;
use crate::format::Input;
use crate::ids::IdSurvey;
use crate::options::ReadOptions;
use crate::role::Role;

pub enum LiveItem {
    Finding(Box<Finding>),
    /// A message that names the line that could not be read, and the cause.
    Unreadable(String),
    /// How the input is being read, for the user to check.
    Remark(String),
}

fn count_rows(input: &Input, options: &ReadOptions, ids: &IdSurvey) -> RowCounts {
    let mut counts = RowCounts::default();
    // A fault in the file is reported when it is met again, after the findings that come before it.
    let _ = sink::for_each_row(input, options, ids, &mut |row, _| {
        if let Ok(row) = row
            && let Some(id) = row.raw_texts(Role::FindingId).first()
        {
            counts.add(id);
        }
        Ok(())
    });
    counts
}

/// Hands each item to `emit` as soon as it is whole. Standard input is JSON Lines.
pub fn read_live(
    input: &Input,
    options: &ReadOptions,
    emit: &mut dyn FnMut(LiveItem) -> Result<()>,
) -> Result<()> {
    let mut ids = IdSurvey::default();
    let mut repeats = Repeats::of_stream();
    if input.is_rereadable() {
        ids = survey_ids(input, options);
        repeats = Repeats::of_file(count_rows(input, options, &ids));
    }
    let as_item = |mut finding: Finding| {
        options.view.hide_attributes(&mut finding);
        LiveItem::Finding(Box::new(finding))
    };
    let outcome = read_rows(input, options, &ids, &mut |row| match row {
        LiveRow::Read(row) => match repeats.add(*row)? {
            Some(finding) => emit(as_item(finding)),
            None => Ok(()),
        },
        LiveRow::Unreadable(message) => emit(LiveItem::Unreadable(message)),
        LiveRow::Remark(remark) => emit(LiveItem::Remark(remark)),
    });
    outcome.map_err(|error| error.at(input))?;
    for finding in repeats.unfinished()? {
        emit(as_item(finding))?;
    }
    Ok(())
}
