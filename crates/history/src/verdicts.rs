//! Reads verdicts that were recorded elsewhere.

use std::collections::HashMap;

use jiff::Timestamp;
use probative_core::text::{fold, plural, quoted, scalar};
use probative_core::{
    ConfidenceScale, Error, Finding, Label, Result, as_probability, message, option,
};
use probative_shelf::{Shelf, Slot};
use serde_json::Value;

use crate::columns::{Columns, Layout};
use crate::faults::Faults;
use crate::format::{Input, Place};
use crate::groups::{group_by_attribute, group_in, no_groups};
use crate::history::SourceNotes;
use crate::merge::{CellAt, conflict};
use crate::options::ReadOptions;
use crate::role::Role;
use crate::row_sink::for_each_row;
use crate::rows::Row;
use crate::time::{DateOrder, ParsedTime};

const OPTIONAL: &[Role] = &[
    Role::Disposition,
    Role::Confidence,
    Role::Reasoning,
    Role::Evidence,
    Role::Error,
    Role::RuleId,
    Role::RuleName,
    Role::Title,
    Role::Severity,
    Role::Source,
    Role::Organization,
    Role::ClosedAt,
    Role::CreatedAt,
];

#[derive(Debug, Clone)]
pub struct RecordedVerdict {
    pub finding: Finding,
    pub closed_at: Option<Timestamp>,
    pub label: Label,
    pub label_text: String,
    pub verdict_text: String,
    pub confidence: Option<f64>,
    pub attack_probability: Option<f64>,
    /// Its campaign or incident.
    pub group: Option<String>,
    reasoning: Slot,
    evidence: Slot,
    pub error: Option<String>,
    pub selection: Selection,
}

/// What a row says of its chance of having been labelled.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection {
    /// The number of findings that the row stands for.
    pub sample_weight: Option<f64>,
    /// Triage would have closed it, and drew it for a person to check.
    pub held_out: bool,
    /// Triage closed it, and no person was asked.
    pub closed_unread: bool,
}

/// The weights that a row may have: wide enough for any sample, and narrow enough that squared weights do not overflow.
const WEIGHTS: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

impl Selection {
    fn of(row: &Row) -> Result<Self> {
        let cell = |name: &str| {
            let (_, value) = row
                .rest
                .iter()
                .find(|(column, _)| column.eq_ignore_ascii_case(name))?;
            scalar(value).filter(|text| !text.is_empty())
        };
        let held_out = read_held_out(&cell("held_out").unwrap_or_default())?;
        let sample_weight = cell("sample_weight")
            .as_deref()
            .map(read_weight)
            .transpose()?;
        // A replay's action is only what triage would have done. The analysts saw every one of its findings.
        let is_replayed =
            cell("schema_version").is_some_and(|version| version.starts_with("replay-"));
        let is_closed = cell("action").is_some_and(|action| action.eq_ignore_ascii_case("close"));
        Ok(Self {
            sample_weight,
            held_out,
            closed_unread: is_closed && !is_replayed,
        })
    }
}

fn read_weight(text: &str) -> Result<f64> {
    match text.parse() {
        Ok(weight) if WEIGHTS.contains(&weight) => Ok(weight),
        _ => Err(Error::input(format!(
            "sample_weight is {}; write the number of findings that the row stands for, above 0",
            quoted(text)
        ))),
    }
}

fn read_held_out(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "1" | "1.0" => Ok(true),
        "false" | "f" | "no" | "0" | "0.0" | "" | "null" | "none" | "nan" => Ok(false),
        other => Err(Error::input(format!(
            "held_out is {}; write true or false",
            quoted(other)
        ))),
    }
}

#[derive(Debug)]
pub struct RecordedVerdicts {
    pub rows: Vec<RecordedVerdict>,
    pub notes: SourceNotes,
    pub remarks: Vec<String>,
    pub grounds: Grounds,
}

/// The long texts of the verdicts, which lie on a shelf.
#[derive(Debug, Default)]
pub struct Grounds(Shelf);

impl Grounds {
    pub fn reasoning(&self, row: &RecordedVerdict) -> Result<Option<String>> {
        self.0.get(row.reasoning)
    }

    /// The JSON of what the agent was given, which is `null` if that is not known.
    pub fn evidence(&self, row: &RecordedVerdict) -> Result<String> {
        self.0.text(row.evidence)
    }
}

/// A verdict whose times wait until the whole file has shown whether days or months come first.
struct PendingVerdict {
    recorded: RecordedVerdict,
    place: Place,
    closed_at: Option<ParsedTime>,
    created_at: Option<ParsedTime>,
}

impl PendingVerdict {
    /// Fails unless a later row of the same finding has the same label and verdict.
    fn check_repeat(&self, repeat: &RecordedVerdict, place: Place) -> Result<()> {
        let id = &repeat.finding.finding_id;
        if self.recorded.label != repeat.label {
            let first = CellAt::new(&self.recorded.label_text, self.place);
            let second = CellAt::new(&repeat.label_text, place);
            return Err(conflict(id, "labels", first, second));
        }
        if fold(&self.recorded.verdict_text) != fold(&repeat.verdict_text) {
            let first = CellAt::new(&self.recorded.verdict_text, self.place);
            let second = CellAt::new(&repeat.verdict_text, place);
            return Err(conflict(id, "verdicts", first, second));
        }
        Ok(())
    }

    /// A verdict's times only group the findings, so one that stays ambiguous is left out.
    fn settle(self, order: &DateOrder) -> RecordedVerdict {
        let mut recorded = self.recorded;
        recorded.closed_at = self.closed_at.and_then(|time| order.settle(time).ok());
        recorded.finding.created_at = self.created_at.and_then(|time| order.settle(time).ok());
        recorded
    }
}

struct Reader<'a> {
    options: &'a ReadOptions,
    scale: &'a ConfidenceScale,
    order: DateOrder,
    rows: Vec<PendingVerdict>,
    /// Each finding's position in `rows`, by its id.
    first_rows: HashMap<String, usize>,
    merged: u64,
    shelf: Shelf,
}

impl Reader<'_> {
    fn time(&mut self, row: &Row, role: Role, columns: &Columns) -> Option<ParsedTime> {
        let text = row.text(role)?;
        let time = columns.time_options(role, &self.options.time).read(&text)?;
        self.order.observe(time, || row.place.to_string());
        Some(time)
    }

    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        let (label, label_text) = row.label(columns);
        let confidence = row
            .text(Role::Confidence)
            .map(|text| self.scale.read(&text))
            .transpose();
        let error = match row.value(Role::Error) {
            Some(Value::Object(detail)) if !detail.is_empty() => {
                Some(serde_json::to_string(detail)?)
            }
            _ => row
                .text(Role::Error)
                .filter(|text| !["false", "no", "0"].contains(&fold(text).as_str())),
        };
        let attack_probability = row
            .rest
            .iter()
            .find(|(column, _)| fold(column) == "attackprobability");
        let attack_probability = attack_probability.and_then(|(_, value)| as_probability(value));
        let column = self.options.group.as_deref();
        let group = column.and_then(|column| group_in(&row.rest, column));
        let finding = row.finding(columns)?;
        let recorded = RecordedVerdict {
            attack_probability,
            group: group.or_else(|| group_by_attribute(&finding, column?)),
            finding,
            closed_at: None,
            label,
            label_text,
            verdict_text: row.raw_texts(Role::Verdict).join(", "),
            confidence: confidence.map_err(|error| row.locate(error))?,
            reasoning: self.shelf.put(&row.text(Role::Reasoning))?,
            evidence: self.shelf.put(&row.value(Role::Evidence))?,
            error,
            selection: Selection::of(&row).map_err(|error| row.locate(error))?,
        };
        let id = &recorded.finding.finding_id;
        if let Some(first) = self.first_rows.get(id) {
            self.rows[*first].check_repeat(&recorded, row.place)?;
            self.merged += 1;
            return Ok(());
        }
        self.first_rows.insert(id.clone(), self.rows.len());
        let closed_at = self.time(&row, Role::ClosedAt, columns);
        let created_at = self.time(&row, Role::CreatedAt, columns);
        self.rows.push(PendingVerdict {
            recorded,
            place: row.place,
            closed_at,
            created_at,
        });
        Ok(())
    }
}

/// Reads a file of verdicts. Without `labels_elsewhere`, the file must hold the analysts' labels too.
pub fn read_verdicts(
    input: &Input,
    options: &ReadOptions,
    scale: &ConfidenceScale,
    labels_elsewhere: bool,
) -> Result<RecordedVerdicts> {
    let required: &[Role] = if labels_elsewhere {
        &[Role::FindingId, Role::Verdict]
    } else {
        &[Role::FindingId, Role::Disposition, Role::Verdict]
    };
    let layout = Layout {
        required,
        optional: OPTIONAL,
        is_export: false,
        needs_time: false,
    };
    let mut reader = Reader {
        options,
        scale,
        order: DateOrder::default(),
        rows: Vec::new(),
        first_rows: HashMap::new(),
        merged: 0,
        shelf: Shelf::default(),
    };
    let columns = for_each_row(
        input,
        options,
        layout,
        &Faults::default(),
        &mut |row, columns| reader.add(row, columns),
    )
    .map_err(|error| error.at(input))?;

    let rows: Vec<RecordedVerdict> = reader
        .rows
        .into_iter()
        .map(|row| row.settle(&reader.order))
        .collect();
    if let Some(column) = &options.group
        && !labels_elsewhere
        && rows.iter().all(|row| row.group.is_none())
    {
        return Err(no_groups(column).at(input));
    }
    let mut notes = SourceNotes {
        kind: "file".into(),
        rows_merged: reader.merged,
        window: options.window,
        ..SourceNotes::default()
    };
    let untimed = rows.iter().filter(|row| row.closed_at.is_none()).count() as u64;
    if columns.get(Role::ClosedAt).is_some() && untimed > 0 && !labels_elsewhere {
        let caveat = message![
            format!(
                "The close time of {} could not be read (see ",
                plural(untimed, "row")
            ),
            option("time_format"),
            "), so they are grouped without their day.",
        ];
        notes.caveats.push(caveat.into());
    }
    Ok(RecordedVerdicts {
        rows,
        notes,
        remarks: vec![columns.describe()],
        grounds: Grounds(reader.shelf),
    })
}
