//! Where a row's alert stands: whether it is closed, when, and with what label.

use probative_core::text::{fold, quoted};
use probative_core::{Error, Label, Result, message, option};
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::role::Role;
use crate::rows::Row;
use crate::time::{DateOrder, ParsedTime, TimeOptions, means_never};

/// The statuses of an alert that nobody has touched, folded.
const NEW: [&str; 5] = ["new", "open", "unassigned", "todo", "unresolved"];
/// The statuses of an alert that is being worked on, folded.
const IN_HAND: [&str; 15] = [
    "active",
    "inprogress",
    "workinprogress",
    "investigating",
    "underinvestigation",
    "assigned",
    "acknowledged",
    "pending",
    "onhold",
    "reopened",
    "draft",
    "analysis",
    "contain",
    "eradicate",
    "recover",
];

/// How far an alert had come when a row was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Stage {
    New,
    InHand,
    Closed,
}

/// What the analysts had decided when a row was written.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ruling {
    pub label: Label,
    pub label_text: String,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
}

impl Ruling {
    pub fn of(row: &Row, columns: &Columns) -> Self {
        let (label, label_text) = row.label(columns);
        Self {
            label,
            label_text,
            closed_by: row.text(Role::ClosedBy),
            reason: row.text(Role::Reason),
        }
    }
}

/// Where a row stands. `has_close_time` is whether its cell for that holds a time, or anything else that is not "never".
pub(crate) fn stage_of(row: &Row, columns: &Columns, has_close_time: bool) -> Stage {
    let status = fold(&row.text(Role::Status).unwrap_or_default());
    let open = if NEW.contains(&status.as_str()) {
        Stage::New
    } else {
        Stage::InHand
    };
    if columns.has(Role::ClosedAt) && !has_close_time {
        return open;
    }
    if status.is_empty() {
        return Stage::Closed;
    }
    let is_open = match columns.profile.as_deref() {
        Some(profile) if !profile.closed.is_empty() => {
            !profile.closed.iter().any(|closed| fold(closed) == status)
        }
        profile => {
            let says_open = open == Stage::New || IN_HAND.contains(&status.as_str());
            // In an unknown table the status may be the event's own, so a real close time outweighs it.
            says_open && (profile.is_some() || columns.why_approximate().is_some())
        }
    };
    if is_open { open } else { Stage::Closed }
}

/// Reads the times of a file's rows, and gathers what they show about the order of day and month.
pub(crate) struct Clock<'a> {
    options: &'a TimeOptions,
    pub order: DateOrder,
}

impl<'a> Clock<'a> {
    pub fn new(options: &'a TimeOptions) -> Self {
        Self {
            options,
            order: DateOrder::default(),
        }
    }

    /// The time in a cell. Of several, as Splunk's `review_time` has, the latest counts.
    pub fn read(&mut self, row: &Row, role: Role, columns: &Columns) -> Result<Option<ParsedTime>> {
        let texts = row.texts(role);
        if texts.is_empty() {
            return Ok(None);
        }
        let options = columns.time_options(role, self.options);
        let mut times = Vec::new();
        for text in texts.iter().flat_map(|text| text.lines()) {
            let Some(time) = options.read(text) else {
                if means_never(text.trim()) {
                    continue;
                }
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
}

fn unreadable_time(text: &str, role: Role) -> Error {
    let what = if role == Role::ClosedAt {
        "close time"
    } else {
        "time"
    };
    Error::input(message![
        format!("the {what} {} ({role}) cannot be read; ", quoted(text)),
        "correct it, or give its form with ",
        option("time_format"),
        ", such as '%d.%m.%Y %H:%M'",
    ])
}
