//! Reads a list of ids with their labels, such as a review sheet that a person has corrected.

use std::collections::HashMap;

use probative_core::text::quoted;
use probative_core::{Error, Label, Result};

use crate::closed::{ReadOptions, read_label};
use crate::columns::{Layout, Role};
use crate::format::{Input, Place};
use crate::merge::conflict;
use crate::rows::for_each_row;

const LAYOUT: Layout = Layout {
    required: &[Role::FindingId, Role::Disposition],
    optional: &[Role::ClosedAt],
};

#[derive(Debug, Clone)]
pub struct Correction {
    pub finding_id: String,
    pub label: Label,
    pub label_text: String,
}

/// `None` when the file has close times, and so is a history.
pub fn read_corrections(input: &Input, options: &ReadOptions) -> Result<Option<Vec<Correction>>> {
    let (mut corrections, mut is_history) = (Vec::<Correction>::new(), false);
    let mut first_rows: HashMap<String, (usize, Place)> = HashMap::new();
    let read = for_each_row(
        input,
        &options.file,
        LAYOUT,
        &options.map,
        &mut |mut row, columns| {
            is_history = columns.get(Role::ClosedAt).is_some();
            if is_history {
                return Err(Error::input("it is a history"));
            }
            let finding_id = row.finding(columns)?.finding_id;
            let (label, label_text) = read_label(&row, &options.labels);
            // A slip of the keyboard must not take a finding out of the score.
            if label == Label::Unlabeled
                && options.labels.own(&label_text).is_none()
                && label_text.parse::<Label>().is_err()
            {
                let fix = "write true_positive, benign_true_positive, false_positive, benign or unlabeled, or map it with --label";
                return Err(row.locate(Error::input(format!(
                    "the label {} is not known; {fix}",
                    quoted(&label_text)
                ))));
            }
            match first_rows
                .get(&finding_id)
                .map(|(at, place)| (&corrections[*at], *place))
            {
                Some((first, place)) if first.label != label => {
                    return Err(conflict(
                        &finding_id,
                        "labels",
                        (place, &first.label_text),
                        (row.place, &label_text),
                    ));
                }
                Some(_) => {}
                None => {
                    first_rows.insert(finding_id.clone(), (corrections.len(), row.place));
                    corrections.push(Correction {
                        finding_id,
                        label,
                        label_text,
                    });
                }
            }
            Ok(())
        },
    );
    if is_history {
        Ok(None)
    } else {
        read.map(|_| Some(corrections))
            .map_err(|error| error.at(input))
    }
}
