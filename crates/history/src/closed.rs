//! Reads a file of closed findings.

use std::collections::HashMap;

use probative_core::text::{count, plural, quoted};
use probative_core::{Closure, Error, Result, message, option};

use crate::columns::{Columns, Layout};
use crate::faults::{FaultKind, Faults};
use crate::format::Input;
use crate::history::{History, SourceNotes};
use crate::incidents::{Incidents, Tally};
use crate::options::ReadOptions;
use crate::parsed_rows::{ParsedRow, ParsedRows};
use crate::role::Role;
use crate::row_sink::for_each_row;
use crate::rows::Row;
use crate::state::{Clock, Ruling, Stage, stage_of};
use crate::time::ParsedTime;
use crate::view::{View, ViewRules};

pub(crate) const ROLES: &[Role] = &[
    Role::FindingId,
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
    Role::Status,
    Role::UpdatedAt,
];
pub(crate) const LAYOUT: Layout = Layout {
    required: &[Role::Disposition],
    optional: ROLES,
    is_export: true,
    needs_time: true,
};

/// Labels for findings that are known already need no time.
const LABELS_LAYOUT: Layout = Layout {
    required: &[Role::FindingId, Role::Disposition],
    needs_time: false,
    ..LAYOUT
};

/// A queue needs no label either.
const QUEUE_LAYOUT: Layout = Layout {
    required: &[Role::FindingId],
    ..LABELS_LAYOUT
};

const NUMBERED: &str = "The file has no id, so its rows were numbered in the order of time. An alert that stands \
    in several rows counts once for each, and no other file can be joined to these findings.";
const SPLIT_BY_RAISING: &str = "The file has no close time, so it was split by the time at which each alert was \
    raised. Labels that were given after the cut may then be learned from, which can flatter an agent that learns.";

struct Reader<'a> {
    faults: &'a Faults,
    view: View,
    clock: Clock<'a>,
    rows: ParsedRows,
    unreadable_creation_times: u64,
}

impl Reader<'_> {
    /// The time by which a closed row is split, when the file has no close time.
    fn stand_in(
        &self,
        row: &Row,
        created_at: Result<Option<ParsedTime>>,
    ) -> Result<Option<ParsedTime>> {
        let is_empty = || {
            let fault = "it has neither a close time nor the time at which it was raised; fill one in, or remove the row";
            row.locate(Error::input(fault))
        };
        let time = created_at.and_then(|time| time.ok_or_else(is_empty));
        self.faults.unless_fault(FaultKind::Time, time)
    }

    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        let finding = row.attributes(columns);
        let closing = self.clock.read(&row, Role::ClosedAt, columns);
        let stage = stage_of(&row, columns, !matches!(closing, Ok(None)));
        let mut closed_at = self
            .faults
            .unless_fault(FaultKind::Time, closing)?
            .flatten();
        let creation = self.clock.read(&row, Role::CreatedAt, columns);
        let created_at = creation.as_ref().ok().copied().flatten();
        self.unreadable_creation_times += u64::from(creation.is_err());
        let has_stand_in = !columns.has(Role::ClosedAt) && columns.has(Role::CreatedAt);
        if has_stand_in && stage == Stage::Closed {
            closed_at = self.stand_in(&row, creation)?;
        }
        let updated_at = self.clock.read(&row, Role::UpdatedAt, columns);

        self.view.follow(columns.profile.as_ref());
        let filtered = self.view.filter(&mut row.rest);
        if let Err(error) = filtered {
            return self.faults.note(FaultKind::Row, row.locate(error));
        }
        let parsed = ParsedRow {
            place: row.place,
            finding,
            stage,
            closed_at,
            created_at,
            updated_at: updated_at.ok().flatten(),
            ruling: Ruling::of(&row, columns),
        };
        self.rows.push(parsed, &row.rest)
    }
}

/// Reads a file of closed findings, and withholds from each what gives its label away.
pub fn read_history(input: &Input, options: &ReadOptions) -> Result<History> {
    let read = read(input, options, &Faults::default(), &mut |_, _| {});
    let (history, _) = read.map_err(|error| error.at(input))?;
    Ok(history)
}

/// Reads a history of which only the ids and the labels matter. A finding without a close time is given the epoch.
pub fn read_labels(input: &Input, options: &ReadOptions) -> Result<History> {
    let read = read_as(
        LABELS_LAYOUT,
        input,
        options,
        &Faults::default(),
        &mut |_, _| {},
    );
    let (history, _) = read.map_err(|error| error.at(input))?;
    Ok(history)
}

/// Reads the closings that have a label from a queue, in which all alerts may still be open. They are given by id.
pub fn read_closures(input: &Input, options: &ReadOptions) -> Result<HashMap<String, Closure>> {
    let options = ReadOptions {
        view: ViewRules::default(),
        ..options.clone()
    };
    let read = read_as(
        QUEUE_LAYOUT,
        input,
        &options,
        &Faults::default(),
        &mut |_, _| {},
    );
    let (history, _) = read.map_err(|error| error.at(input))?;
    let mut closures = HashMap::new();
    for card in &history.findings.cards {
        if !card.label_text.is_empty() {
            let closed = history.findings.outline(card)?;
            closures.insert(closed.finding.finding_id, closed.closure);
        }
    }
    Ok(closures)
}

/// Reads a history, and shows each row to `watch` before anything is withheld from it.
pub(crate) fn read(
    input: &Input,
    options: &ReadOptions,
    faults: &Faults,
    watch: &mut dyn FnMut(&Row, &Columns),
) -> Result<(History, Columns)> {
    read_as(LAYOUT, input, options, faults, watch)
}

fn read_as(
    layout: Layout,
    input: &Input,
    options: &ReadOptions,
    faults: &Faults,
    watch: &mut dyn FnMut(&Row, &Columns),
) -> Result<(History, Columns)> {
    let mut reader = Reader {
        faults,
        view: View::new(options.view.clone()),
        clock: Clock::new(&options.time),
        rows: ParsedRows::default(),
        unreadable_creation_times: 0,
    };
    let mut add = |row: Row, columns: &Columns| {
        watch(&row, columns);
        reader.add(row, columns)
    };
    let columns = for_each_row(input, options, layout, faults, &mut add)?;
    let mut view = reader.view;
    faults.unless_fault(FaultKind::FieldName, view.account_for(&columns))?;

    let (findings, tally) = Incidents::of(reader.rows, &columns, &reader.clock.order, faults)?;
    if findings.is_empty() && tally.open > 0 && layout.required.contains(&Role::Disposition) {
        faults.note(FaultKind::AllOpen, all_open(&columns, tally.open))?;
    }
    let mut notes = notes_on(&columns, &tally);
    notes.window = options.window;
    if reader.unreadable_creation_times > 0 {
        notes.caveats.push(format!(
            "The creation time of {} could not be read and was left out.",
            plural(reader.unreadable_creation_times, "row")
        ));
    }
    view.note_changed(tally.changes.fields);
    let mut history = History::assemble_with(findings, view, notes, faults)?;
    history.remarks.push(columns.describe());
    if tally.open > 0 {
        history
            .remarks
            .push(format!("leaving out {}", plural(tally.open, "open alert")));
    }
    Ok((history, columns))
}

fn all_open(columns: &Columns, open: u64) -> Error {
    let error = Error::input(format!(
        "every alert in it is still open ({}); export closed ones",
        count(open)
    ));
    let Some(column) = columns.get(Role::ClosedAt) else {
        return error;
    };
    let doubt = format!(
        ". If {} is not their close time, name it with ",
        quoted(column)
    );
    let fix = " closed_at=COLUMN, or leave out COLUMN to split by the time raised";
    error.and(message![doubt, option("map"), fix])
}

fn notes_on(columns: &Columns, tally: &Tally) -> SourceNotes {
    let mut notes = SourceNotes {
        kind: "file".into(),
        profile: columns.profile.as_ref().map(|profile| profile.name.clone()),
        rows_merged: tally.rows_merged,
        findings_open: tally.open,
        findings_reopened: tally.reopened,
        approximate_close_times: columns.why_approximate(),
        ..SourceNotes::default()
    };
    if tally.are_numbered {
        notes.warnings.push(NUMBERED.to_owned());
    }
    if !columns.has(Role::ClosedAt) && columns.has(Role::CreatedAt) {
        notes.warnings.push(SPLIT_BY_RAISING.to_owned());
    }
    if tally.open_with_label > 0 {
        let labelled = plural(tally.open_with_label, "finding");
        notes
            .caveats
            .push(format!("Left out as open, although labelled: {labelled}."));
    }
    if tally.seen_only_closed > 0 {
        for attribute in &tally.changes.attributes {
            let fault = format!(
                "The {attribute} changes between an incident's versions, and for {} the file has no version from \
                 before the closing. If analysts set it, it may give the answer away: run again with ",
                plural(tally.seen_only_closed, "finding")
            );
            notes
                .warnings
                .push(message![fault, option("hide"), format!(" {attribute}.")].into());
        }
    }
    notes
}
