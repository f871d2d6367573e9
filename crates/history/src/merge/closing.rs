//! Finds how an incident with several rows ended.

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Closure, Error, Label, Result, message, option};

use super::row::{TimedRow, differ};
use super::versions::are_versions;
use crate::format::Place;

#[derive(Default)]
pub(crate) struct Ending {
    /// The latest closing. An incident that is open has none.
    pub closure: Option<Closure>,
    pub was_reopened: bool,
    /// Whether its closed rows have different labels.
    pub has_two_labels: bool,
}

/// A cell's text, and the row that holds it.
pub(crate) struct CellAt<'a> {
    pub text: &'a str,
    pub place: Place,
}

impl<'a> CellAt<'a> {
    pub fn new(text: &'a str, place: Place) -> Self {
        Self { text, place }
    }
}

/// The error for two rows of one finding that disagree on `what`.
pub(crate) fn conflict(id: &str, what: &str, first: CellAt<'_>, second: CellAt<'_>) -> Error {
    Error::input(message![
        format!("finding {} has two {what}: ", quoted(id)),
        format!("{} in {} and ", quoted(first.text), first.place),
        format!("{} in {}; ", quoted(second.text), second.place),
        "correct or remove one row, or if they are different findings, name a column that tells \
         them apart with ",
        option("map"),
        " finding_id=COLUMN",
    ])
}

/// When a closed row's label was given. A label can be corrected without a new closing.
fn instant(row: &TimedRow) -> (Option<Timestamp>, Option<Timestamp>) {
    (row.closed_at, row.updated_at)
}

fn is_labelled(row: &TimedRow) -> bool {
    !row.ruling.label_text.is_empty()
}

/// Refuses two labels at one instant. `labelled` is in the order of time.
fn check_instants(labelled: &[&TimedRow]) -> Result<()> {
    for pair in labelled.windows(2) {
        let [first, second] = pair else { continue };
        if instant(first) == instant(second) && first.ruling.label != second.ruling.label {
            return Err(conflict(
                &first.finding.finding_id,
                "labels at one time",
                CellAt::new(&first.ruling.label_text, first.place),
                CellAt::new(&second.ruling.label_text, second.place),
            ));
        }
    }
    Ok(())
}

/// When the last open row was written, if that is known.
fn last_seen_open(rows: &[TimedRow]) -> Option<Timestamp> {
    // Where one incident's rows were "created" at different times, that column says when each was written.
    let created_is_written = differ(rows, |row| row.finding.created_at);
    let written = |row: &TimedRow| {
        let created_at = row.finding.created_at.filter(|_| created_is_written);
        row.updated_at.or(created_at)
    };
    let open = rows.iter().filter(|row| row.closed_at.is_none());
    open.filter_map(written).max()
}

/// `has_exact_times` is whether the close times are real, so that two of them are two closings.
pub(crate) fn ending_of(rows: &[TimedRow], has_exact_times: bool) -> Result<Ending> {
    let mut closed: Vec<&TimedRow> = rows.iter().filter(|row| row.closed_at.is_some()).collect();
    closed.sort_by_key(|row| {
        let ruling = &row.ruling;
        (
            instant(row),
            &ruling.label_text,
            &ruling.closed_by,
            &ruling.reason,
        )
    });
    let (Some(first), Some(last)) = (closed.first(), closed.last()) else {
        return Ok(Ending::default());
    };
    let labelled: Vec<&TimedRow> = closed
        .iter()
        .copied()
        .filter(|row| is_labelled(row))
        .collect();
    check_instants(&labelled)?;
    let has_two_labels = labelled
        .iter()
        .any(|row| row.ruling.label != labelled[0].ruling.label);

    let mut closure = Closure {
        closed_at: last.closed_at.unwrap_or_default(),
        label: Label::Unlabeled,
        label_text: String::new(),
        closed_by: closed
            .iter()
            .rev()
            .find_map(|row| row.ruling.closed_by.clone()),
        reason: closed
            .iter()
            .rev()
            .find_map(|row| row.ruling.reason.clone()),
    };
    let is_versioned = are_versions(rows);
    if has_two_labels && !is_versioned {
        // Nothing says which alert's label is the incident's.
        let mut texts: Vec<&str> = labelled
            .iter()
            .map(|row| row.ruling.label_text.as_str())
            .collect();
        texts.sort_unstable();
        texts.dedup();
        closure.label_text = texts.join(", ");
    } else if let Some(latest) = labelled.last()
        && (!is_versioned || latest.closed_at == last.closed_at)
    {
        closure.label = latest.ruling.label;
        closure.label_text.clone_from(&latest.ruling.label_text);
    }

    let last_open = last_seen_open(rows).filter(|_| is_versioned);
    let is_open_again = last_open > last.closed_at.max(last.updated_at);
    let closed_twice = is_versioned && has_exact_times && first.closed_at != last.closed_at;
    Ok(Ending {
        closure: Some(closure).filter(|_| !is_open_again),
        was_reopened: closed_twice || last_open > first.closed_at,
        has_two_labels,
    })
}
