//! Reads a file of closed findings.

use jiff::tz::TimeZone;
use probative_core::text::{fold, plural, quoted};
use probative_core::{Error, Fields, Finding, Label, LabelMap, Result};

use crate::columns::{ColumnMap, Columns, Layout, Role, column_key};
use crate::format::{FileOptions, Input, Place};
use crate::history::{History, SourceNotes, Window};
use crate::merge::merge_rows;
use crate::rows::{Row, for_each_row};
use crate::time::{DateOrder, Reading, TimeOptions};
use crate::view::{View, ViewRules};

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

#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub file: FileOptions,
    pub map: ColumnMap,
    pub labels: LabelMap,
    pub time: TimeOptions,
    pub view: ViewRules,
    pub window: Window,
}

/// One row of a history, before its dates are settled and it is merged with others of its id.
pub(crate) struct ClosedRow {
    pub place: Place,
    pub finding: Finding,
    pub closed_at: Option<Reading>,
    pub created_at: Option<Reading>,
    pub label: Label,
    pub label_text: String,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
}

/// The row's label and its text. Of several values, as tags are, exactly one label must be named.
pub(crate) fn read_label(row: &Row, labels: &LabelMap) -> (Label, String) {
    let texts = row.raw_texts(Role::Disposition);
    let mut named: Vec<Label> = texts
        .iter()
        .map(|text| labels.read(text))
        .filter(|label| label.known().is_some())
        .collect();
    named.dedup();
    (
        if let [label] = named[..] {
            label
        } else {
            Label::Unlabeled
        },
        texts.join(", "),
    )
}

/// The time options for one column. A header that says UTC overrules `--timezone`.
pub(crate) fn times_of(role: Role, columns: &Columns, options: &TimeOptions) -> TimeOptions {
    let is_utc = options.zone.is_some()
        && columns
            .get(role)
            .is_some_and(|column| fold(column).ends_with("utc"));
    TimeOptions {
        zone: if is_utc {
            Some(TimeZone::UTC)
        } else {
            options.zone.clone()
        },
        format: options.format.clone(),
    }
}

struct Reader<'a> {
    options: &'a ReadOptions,
    view: View,
    order: DateOrder,
    rows: Vec<ClosedRow>,
    unreadable_creation_times: u64,
}

impl Reader<'_> {
    fn time(&mut self, row: &Row, role: Role, columns: &Columns) -> Result<Option<Reading>> {
        // Of several times in one cell, as Splunk's review_time has, the latest counts.
        let times = times_of(role, columns, &self.options.time);
        let mut readings = Vec::new();
        for text in row.texts(role).iter().flat_map(|text| text.lines()) {
            let reading = times.read(text).ok_or_else(|| {
                row.locate(Error::input(format!(
                    "the close time {} ({role}) cannot be read; correct it, or give its form with --time-format, such \
                     as '%d.%m.%Y %H:%M'",
                    quoted(text)
                )))
            })?;
            self.order
                .observe(reading, || format!("{} ({})", row.place, quoted(text)));
            readings.push(reading);
        }
        Ok(readings
            .into_iter()
            .max_by_key(|reading| self.order.settle(*reading).ok()))
    }

    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        let mut finding = row.finding(columns)?;
        let closed_at = self.time(&row, Role::ClosedAt, columns)?;
        let created_at = self
            .time(&row, Role::CreatedAt, columns)
            .unwrap_or_else(|_| {
                self.unreadable_creation_times += 1;
                None
            });
        self.view
            .filter(&mut row.rest)
            .map_err(|error| row.locate(error))?;
        finding.fields = Fields::new(&row.rest)?;
        let (label, label_text) = read_label(&row, &self.options.labels);
        let (closed_by, reason) = (row.text(Role::ClosedBy), row.text(Role::Reason));
        self.rows.push(ClosedRow {
            place: row.place,
            finding,
            closed_at,
            created_at,
            label,
            label_text,
            closed_by,
            reason,
        });
        Ok(())
    }
}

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

fn why_approximate(column: &str) -> Option<String> {
    let key = column_key(column);
    let stands_for = if ["closed", "resolved", "status"]
        .iter()
        .any(|word| key.contains(word))
    {
        return None;
    } else if ["modified", "update", "review"]
        .iter()
        .any(|word| key.contains(word))
    {
        "the last edit, which may be later than the closing"
    } else if Role::CreatedAt.rank(&key).is_some() {
        "when the alert was raised, not when it was closed"
    } else {
        return None;
    };
    Some(format!("the column {} gives {stands_for}", quoted(column)))
}
