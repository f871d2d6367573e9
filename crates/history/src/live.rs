//! Reads open findings as they come. A line that cannot be read is reported, and the rest go on.

use probative_core::{Error, Fields, Finding, Result};
use serde_json::Value;

use crate::closed::{self, ReadOptions, times_of};
use crate::columns::{Columns, Layout, Role};
use crate::format::{Input, Members, Place, Sink, read_records, read_stream};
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
    /// Names the line and the cause.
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
    described: bool,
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
                (self.columns, self.shape) = (columns, shape);
            }
        }
        let mut row = Row::new(place, members, &self.columns);
        let mut finding = row.finding(&self.columns)?;
        if let (Some(text), Some(column)) =
            (row.text(Role::CreatedAt), self.columns.get(Role::CreatedAt))
        {
            match parse_time(
                &text,
                &times_of(Role::CreatedAt, &self.columns, &self.options.time),
            ) {
                Ok(time) => finding.created_at = Some(time),
                Err(_) => drop(row.rest.insert(column.to_owned(), Value::String(text))),
            }
        }
        self.view
            .filter(&mut row.rest)
            .map_err(|error: Error| row.locate(error))?;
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
        let finding = self.finding(place, members);
        if finding.is_ok() && !std::mem::replace(&mut self.described, true) {
            (self.emit)(LiveItem::Remark(self.columns.describe()))?;
        }
        (self.emit)(finding.map_or_else(
            |error| LiveItem::Unreadable(error.to_string()),
            |finding| LiveItem::Finding(finding.into()),
        ))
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
        described: false,
    };
    match input {
        Input::Stdin => read_stream(&options.file, &mut sink),
        Input::File(_) => read_records(input, &options.file, &mut sink),
    }
    .map_err(|error| error.at(input))
}
