//! Reads a file of closed findings.

use probative_core::text::{plural, quoted};
use probative_core::{Error, Fields, Result, message, option};

use crate::columns::{Columns, Layout, column_key};
use crate::format::Input;
use crate::history::{History, SourceNotes};
use crate::merge::{ClosedRow, merge_rows};
use crate::options::ReadOptions;
use crate::role::Role;
use crate::rows::{Row, for_each_row};
use crate::time::{DateOrder, ParsedTime};
use crate::view::View;

pub(crate) const ROLES: &[Role] = &[
    Role::ClosedAt,
    Role::Disposition,
    Role::RuleId,
    Role::RuleName,
    Role::Title,
    Role::Severity,
    Role::Source,
    Role::Organization,
    Role::CreatedAt,
    Role::Host,
    Role::User,
    Role::ClosedBy,
    Role::Reason,
];
const LAYOUT: Layout = Layout {
    required: &[Role::FindingId, Role::ClosedAt, Role::Disposition],
    optional: ROLES,
};

struct Reader<'a> {
    options: &'a ReadOptions,
    view: View,
    order: DateOrder,
    rows: Vec<ClosedRow>,
    unreadable_creation_times: u64,
}

impl Reader<'_> {
    /// The time in a cell. Of several, as Splunk's `review_time` has, the latest counts.
    fn time(&mut self, row: &Row, role: Role, columns: &Columns) -> Result<Option<ParsedTime>> {
        let options = self.options.times_of(role, columns);
        let mut times = Vec::new();
        for text in row.texts(role).iter().flat_map(|text| text.lines()) {
            let Some(time) = options.read(text) else {
                return Err(row.locate(unreadable_time(text, role)));
            };
            self.order
                .observe(time, || format!("{} ({})", row.place, quoted(text)));
            times.push(time);
        }
        Ok(times
            .into_iter()
            .max_by_key(|time| self.order.settle(*time).ok()))
    }

    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        let mut finding = row.finding(columns)?;
        let closed_at = self.time(&row, Role::ClosedAt, columns)?;
        let created_at = match self.time(&row, Role::CreatedAt, columns) {
            Ok(time) => time,
            Err(_) => {
                self.unreadable_creation_times += 1;
                None
            }
        };
        self.view
            .filter(&mut row.rest)
            .map_err(|error| row.locate(error))?;
        finding.fields = Fields::new(&row.rest)?;
        let (label, label_text) = row.label(&self.options.labels);
        self.rows.push(ClosedRow {
            place: row.place,
            finding,
            closed_at,
            created_at,
            label,
            label_text,
            closed_by: row.text(Role::ClosedBy),
            reason: row.text(Role::Reason),
        });
        Ok(())
    }
}

fn unreadable_time(text: &str, role: Role) -> Error {
    Error::input(message![
        format!("the close time {} ({role}) cannot be read; ", quoted(text)),
        "correct it, or give its form with ",
        option("time_format"),
        ", such as '%d.%m.%Y %H:%M'",
    ])
}

/// Reads a file of closed findings, and withholds from each what gives its label away.
pub fn read_history(input: &Input, options: &ReadOptions) -> Result<History> {
    read(input, options).map_err(|error| error.at(input))
}

fn read(input: &Input, options: &ReadOptions) -> Result<History> {
    let view = View::new(options.view.clone());
    let mut reader = Reader {
        options,
        view,
        order: DateOrder::default(),
        rows: Vec::new(),
        unreadable_creation_times: 0,
    };
    let columns = for_each_row(
        input,
        &options.file,
        LAYOUT,
        &options.map,
        &mut |row, columns| reader.add(row, columns),
    )?;
    let Reader {
        mut view,
        order,
        rows,
        unreadable_creation_times,
        ..
    } = reader;
    view.account_for(&columns)?;

    let row_count = rows.len();
    let findings = merge_rows(rows, &order)?;
    let mut notes = SourceNotes {
        kind: "file".into(),
        window: options.window,
        rows_merged: (row_count - findings.len()) as u64,
        approximate_close_times: columns.get(Role::ClosedAt).and_then(why_approximate),
        ..SourceNotes::default()
    };
    if unreadable_creation_times > 0 {
        notes.caveats.push(format!(
            "The creation time of {} could not be read and was left out.",
            plural(unreadable_creation_times, "row")
        ));
    }
    let mut history = History::assemble(findings, view, notes)?;
    history.remarks.push(columns.describe());
    Ok(history)
}

/// Why a column of this name only stands in for the close time, if it does.
fn why_approximate(column: &str) -> Option<String> {
    let key = column_key(column);
    let holds_any = |words: &[&str]| words.iter().any(|word| key.contains(word));
    if holds_any(&["closed", "resolved", "status"]) {
        return None;
    }
    let stands_for = if holds_any(&["modified", "update", "review"]) {
        "the last edit, which may be later than the closing"
    } else if Role::CreatedAt.rank(&key).is_some() {
        "when the alert was raised, not when it was closed"
    } else {
        return None;
    };
    Some(format!("the column {} gives {stands_for}", quoted(column)))
}
