//! Turns each record of open findings into a row. A line of JSON stands alone, whatever the others hold.

use probative_core::{Fields, Result};
use serde_json::Value;

use crate::closed;
use crate::columns::{Choice, Columns, Layout};
use crate::faults::Faults;
use crate::format::{Input, Members, Place, Sink, read_records, read_stream};
use crate::ids::IdSurvey;
use crate::merge::TimedRow;
use crate::options::ReadOptions;
use crate::role::Role;
use crate::rows::{Row, column_names};
use crate::state::{Clock, Ruling, stage_of};
use crate::time::parse_time;
use crate::view::View;

/// The answer's roles are picked out too, so that a history can be triaged without showing them.
pub(super) const LAYOUT: Layout = Layout {
    required: &[Role::FindingId],
    optional: closed::ROLES,
    is_export: true,
    needs_time: false,
};

type Visit<'a> = &'a mut dyn FnMut(Result<Row>, &Columns) -> Result<()>;

struct LiveSink<'a> {
    choice: Choice<'a>,
    visit: Visit<'a>,
    columns: Columns,
}

impl LiveSink<'_> {
    fn choose(&mut self, names: &[String]) -> Result<()> {
        let columns = Columns::choose(&self.choice, names)?;
        columns.check(&self.choice)?;
        self.columns = columns;
        Ok(())
    }

    fn row(&mut self, place: Place, members: Result<Members>) -> Result<Row> {
        let members = members?;
        if !self.choice.is_table {
            let names = column_names(&members);
            if names != self.columns.names || names.is_empty() {
                self.choose(&names)?;
            }
        }
        Ok(Row::new(place, members, &self.columns))
    }
}

impl Sink for LiveSink<'_> {
    fn knows(&self, name: &str) -> bool {
        LAYOUT.knows(name, self.choice.options)
    }

    fn takes_list(&self, name: &str) -> bool {
        LAYOUT.takes_list(name)
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.choice.is_table = true;
        self.choose(names)
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let row = self.row(place, members).map_err(|error| error.at(place));
        (self.visit)(row, &self.columns)
    }
}

pub(super) fn for_each_row(
    input: &Input,
    options: &ReadOptions,
    ids: &IdSurvey,
    visit: Visit<'_>,
) -> Result<()> {
    let faults = Faults::default();
    let choice = Choice {
        layout: LAYOUT,
        options,
        ids,
        faults: &faults,
        is_table: false,
    };
    let mut sink = LiveSink {
        choice,
        visit,
        columns: Columns::default(),
    };
    match input {
        Input::Stdin => read_stream(&options.file, &mut sink),
        Input::File(_) => read_records(input, &options.file, &mut sink),
    }
}

pub(super) enum LiveRow {
    Read(Box<TimedRow>),
    Unreadable(String),
    Remark(String),
}

struct Reader<'a> {
    options: &'a ReadOptions,
    view: View,
    clock: Clock<'a>,
}

impl Reader<'_> {
    fn read(&mut self, mut row: Row, columns: &Columns) -> Result<TimedRow> {
        let mut finding = row.finding(columns)?;
        if let Some(text) = row.text(Role::CreatedAt)
            && let Some(column) = columns.get(Role::CreatedAt)
        {
            let options = columns.time_options(Role::CreatedAt, &self.options.time);
            match parse_time(&text, &options) {
                Ok(time) => finding.created_at = Some(time),
                // A time that cannot be read still reaches the agent, as an ordinary field.
                Err(_) => {
                    row.rest.insert(column.to_owned(), Value::String(text));
                }
            }
        }
        self.view.follow(columns.profile.as_ref());
        self.view
            .filter(&mut row.rest)
            .map_err(|error| row.locate(error))?;
        finding.fields = Fields::new(&row.rest)?;

        // These times only put versions in order, so one that cannot be settled is left out.
        let closing = self.clock.read(&row, Role::ClosedAt, columns);
        let stage = stage_of(&row, columns, !matches!(closing, Ok(None)));
        let update = self.clock.read(&row, Role::UpdatedAt, columns);
        let settle = |time: Result<Option<_>>| self.clock.order.settle(time.ok()??).ok();
        Ok(TimedRow {
            place: row.place,
            finding,
            stage,
            closed_at: settle(closing),
            updated_at: settle(update),
            ruling: Ruling::of(&row, columns),
        })
    }
}

/// Visits each row with its fields filtered. A remark on the columns comes before the first.
pub(super) fn read_rows(
    input: &Input,
    options: &ReadOptions,
    ids: &IdSurvey,
    visit: &mut dyn FnMut(LiveRow) -> Result<()>,
) -> Result<()> {
    let mut reader = Reader {
        options,
        view: View::new(options.view.clone()),
        clock: Clock::new(&options.time),
    };
    let mut has_described_columns = false;
    for_each_row(input, options, ids, &mut |row, columns| {
        let row = match row.and_then(|row| reader.read(row, columns)) {
            Ok(row) => row,
            Err(error) => return visit(LiveRow::Unreadable(error.to_string())),
        };
        if !has_described_columns {
            has_described_columns = true;
            visit(LiveRow::Remark(columns.describe()))?;
        }
        visit(LiveRow::Read(Box::new(row)))
    })
}
