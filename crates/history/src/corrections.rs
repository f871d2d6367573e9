//! Reads a list of ids with their labels, such as a review sheet that a person has corrected.

use std::collections::HashMap;

use probative_core::text::quoted;
use probative_core::{Error, Label, Result, message, option};

use crate::columns::{Columns, Layout};
use crate::faults::Faults;
use crate::format::{Input, Place};
use crate::merge::{CellAt, conflict};
use crate::options::ReadOptions;
use crate::role::Role;
use crate::row_sink::for_each_row;
use crate::rows::Row;

const LAYOUT: Layout = Layout {
    required: &[Role::FindingId, Role::Disposition],
    optional: &[Role::ClosedAt],
    is_export: true,
    needs_time: false,
};

#[derive(Debug, Clone)]
pub struct Correction {
    pub finding_id: String,
    pub label: Label,
    pub label_text: String,
}

struct FirstRow {
    /// The row's position among the corrections.
    index: usize,
    place: Place,
}

struct Reader {
    corrections: Vec<Correction>,
    first_rows: HashMap<String, FirstRow>,
    is_history: bool,
}

impl Reader {
    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        self.is_history = columns.has(Role::ClosedAt) || columns.profile.is_some();
        if self.is_history {
            // This error only ends the reading. No user sees it.
            return Err(Error::input("it is a history"));
        }
        let finding_id = row.finding(columns)?.finding_id;
        let (label, label_text) = row.label(columns);
        // A slip of the keyboard must not take a finding out of the score.
        if label == Label::Unlabeled
            && columns.labels.own(&label_text).is_none()
            && label_text.parse::<Label>().is_err()
        {
            return Err(row.locate(unknown_label(&label_text)));
        }
        if let Some(first_row) = self.first_rows.get(&finding_id) {
            let earlier = &self.corrections[first_row.index];
            if earlier.label == label {
                return Ok(());
            }
            let first = CellAt::new(&earlier.label_text, first_row.place);
            let second = CellAt::new(&label_text, row.place);
            return Err(conflict(&finding_id, "labels", first, second));
        }
        let first_row = FirstRow {
            index: self.corrections.len(),
            place: row.place,
        };
        self.first_rows.insert(finding_id.clone(), first_row);
        self.corrections.push(Correction {
            finding_id,
            label,
            label_text,
        });
        Ok(())
    }
}

fn unknown_label(text: &str) -> Error {
    Error::input(message![
        format!("the label {} is not known; ", quoted(text)),
        "write true_positive, benign_true_positive, false_positive, benign or unlabeled, ",
        "or map it with ",
        option("label"),
    ])
}

/// Reads a file of corrected labels. Returns `None` when it has close times, and so is a history.
pub fn read_corrections(input: &Input, options: &ReadOptions) -> Result<Option<Vec<Correction>>> {
    let mut reader = Reader {
        corrections: Vec::new(),
        first_rows: HashMap::new(),
        is_history: false,
    };
    let mut add = |row, columns: &Columns| reader.add(row, columns);
    let outcome = for_each_row(input, options, LAYOUT, &Faults::default(), &mut add);
    if reader.is_history {
        return Ok(None);
    }
    outcome.map_err(|error| error.at(input))?;
    Ok(Some(reader.corrections))
}
