//! Reads open findings as they come. A line that cannot be read is reported, and the rest go on.

use probative_core::{Fields, Finding, Result};
use serde_json::Value;

use crate::closed;
use crate::columns::{Columns, Layout};
use crate::format::{Input, Members, Place, Sink, read_records, read_stream};
use crate::options::ReadOptions;
use crate::role::Role;
use crate::rows::{Row, choose_for_json, column_names};
use crate::time::parse_time;
use crate::view::View;

/// The answer's roles are picked out too, so that a history can be triaged without showing them.
const LAYOUT: Layout = Layout {
    required: &[Role::FindingId],
    optional: closed::ROLES,
};

pub enum LiveItem {
    Finding(Box<Finding>),
    /// A message that names the line that could not be read, and the cause.
    Unreadable(String),
    /// How the input is being read, for the user to check.
    Remark(String),
}

struct LiveSink<'a> {
    options: &'a ReadOptions,
    emit: &'a mut dyn FnMut(LiveItem) -> Result<()>,
    view: View,
    columns: Columns,
    is_table: bool,
    /// The names in the last JSON record. Each line stands alone, so the columns are chosen again when they change.
    shape: Vec<String>,
    has_described_columns: bool,
}

impl LiveSink<'_> {
    fn finding(&mut self, place: Place, members: Result<Members>) -> Result<Finding> {
        let members = members.map_err(|error| error.at(place))?;
        if !self.is_table {
            let shape = column_names(&members);
            if shape != self.shape || shape.is_empty() {
                let mut columns = Columns::default();
                choose_for_json(&mut columns, LAYOUT, &self.options.map, &shape)
                    .map_err(|error| error.at(place))?;
                self.columns = columns;
                self.shape = shape;
            }
        }
        let mut row = Row::new(place, members, &self.columns);
        let mut finding = row.finding(&self.columns)?;
        if let (Some(text), Some(column)) =
            (row.text(Role::CreatedAt), self.columns.get(Role::CreatedAt))
        {
            let options = self.options.times_of(Role::CreatedAt, &self.columns);
            match parse_time(&text, &options) {
                Ok(time) => finding.created_at = Some(time),
                // A time that cannot be read still reaches the agent, as an ordinary field.
                Err(_) => {
                    row.rest.insert(column.to_owned(), Value::String(text));
                }
            }
        }
        self.view
            .filter(&mut row.rest)
            .map_err(|error| row.locate(error))?;
        finding.fields = Fields::new(&row.rest)?;
        self.options.view.hide_attributes(&mut finding);
        Ok(finding)
    }
}

impl Sink for LiveSink<'_> {
    fn knows(&self, name: &str) -> bool {
        LAYOUT.knows(name, &self.options.map)
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.is_table = true;
        self.columns.choose(LAYOUT, &self.options.map, names)?;
        self.columns.check(LAYOUT, &self.options.map, names)
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let finding = match self.finding(place, members) {
            Ok(finding) => finding,
            Err(error) => return (self.emit)(LiveItem::Unreadable(error.to_string())),
        };
        if !self.has_described_columns {
            self.has_described_columns = true;
            (self.emit)(LiveItem::Remark(self.columns.describe()))?;
        }
        (self.emit)(LiveItem::Finding(Box::new(finding)))
    }
}

/// Hands each item to `emit` as soon as it is read. Standard input is JSON Lines.
pub fn read_live(
    input: &Input,
    options: &ReadOptions,
    emit: &mut dyn FnMut(LiveItem) -> Result<()>,
) -> Result<()> {
    let view = View::new(options.view.clone());
    let columns = Columns::default();
    let mut sink = LiveSink {
        options,
        emit,
        view,
        columns,
        is_table: false,
        shape: Vec::new(),
        has_described_columns: false,
    };
    let outcome = match input {
        Input::Stdin => read_stream(&options.file, &mut sink),
        Input::File(_) => read_records(input, &options.file, &mut sink),
    };
    outcome.map_err(|error| error.at(input))
}
