//! Reads verdicts that were recorded elsewhere.

use std::collections::HashMap;

use jiff::Timestamp;
use probative_core::text::{fold, quoted, scalar};
use probative_core::{ConfidenceScale, Error, Finding, Label, Result};
use serde_json::Value;

use crate::closed::{ReadOptions, read_label, times_of};
use crate::columns::{Columns, Layout, Role};
use crate::format::{Input, Place};
use crate::history::SourceNotes;
use crate::merge::conflict;
use crate::rows::{Row, for_each_row};
use crate::time::{DateOrder, Reading};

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
    pub reasoning: Option<String>,
    /// What the agent was given.
    pub evidence: Option<Value>,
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

/// Wide enough for any sample, and narrow enough that squared weights do not overflow.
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
        let read_weight = |text: String| {
            text.parse().ok().filter(|weight| WEIGHTS.contains(weight)).ok_or_else(|| {
                Error::input(format!(
                    "sample_weight is {}; write the number of findings that the row stands for, above 0",
                    quoted(&text)
                ))
            })
        };
        let held_out = match cell("held_out").unwrap_or_default().to_lowercase().as_str() {
            "true" | "t" | "yes" | "1" | "1.0" => true,
            "false" | "f" | "no" | "0" | "0.0" | "" | "null" | "none" | "nan" => false,
            other => {
                return Err(Error::input(format!(
                    "held_out is {}; write true or false",
                    quoted(other)
                )));
            }
        };
        // A replay's action is only what triage would have done. The analysts saw every one of its findings.
        let is_replayed =
            cell("schema_version").is_some_and(|version| version.starts_with("replay-"));
        Ok(Self {
            sample_weight: cell("sample_weight").map(read_weight).transpose()?,
            held_out,
            closed_unread: !is_replayed
                && cell("action").is_some_and(|action| action.eq_ignore_ascii_case("close")),
        })
    }
}

#[derive(Debug)]
pub struct RecordedVerdicts {
    pub rows: Vec<RecordedVerdict>,
    pub notes: SourceNotes,
    pub remarks: Vec<String>,
}

struct Reader<'a> {
    options: &'a ReadOptions,
    scale: &'a ConfidenceScale,
    order: DateOrder,
    /// Each row with its close and creation times, still to be settled.
    rows: Vec<(RecordedVerdict, [Option<Reading>; 2])>,
    first_rows: HashMap<String, (usize, Place)>,
    merged: u64,
}

impl Reader<'_> {
    fn add(&mut self, mut row: Row, columns: &Columns) -> Result<()> {
        let (label, label_text) = read_label(&row, &self.options.labels);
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
        let recorded = RecordedVerdict {
            finding: row.finding(columns)?,
            closed_at: None,
            label,
            label_text,
            verdict_text: row.raw_texts(Role::Verdict).join(", "),
            confidence: confidence.map_err(|error| row.locate(error))?,
            reasoning: row.text(Role::Reasoning),
            evidence: row.value(Role::Evidence).cloned(),
            error,
            selection: Selection::of(&row).map_err(|error| row.locate(error))?,
        };
        let id = &recorded.finding.finding_id;
        if let Some((index, place)) = self.first_rows.get(id) {
            let first = &self.rows[*index].0;
            if first.label != recorded.label {
                return Err(conflict(
                    id,
                    "labels",
                    (*place, &first.label_text),
                    (row.place, &recorded.label_text),
                ));
            } else if fold(&first.verdict_text) != fold(&recorded.verdict_text) {
                return Err(conflict(
                    id,
                    "verdicts",
                    (*place, &first.verdict_text),
                    (row.place, &recorded.verdict_text),
                ));
            }
            self.merged += 1;
            return Ok(());
        }
        let times = [Role::ClosedAt, Role::CreatedAt].map(|role| {
            let reading = times_of(role, columns, &self.options.time).read(&row.text(role)?)?;
            self.order.observe(reading, || row.place.to_string());
            Some(reading)
        });
        self.first_rows
            .insert(id.clone(), (self.rows.len(), row.place));
        self.rows.push((recorded, times));
        Ok(())
    }
}

/// Without `labels_elsewhere`, the file must hold the analysts' labels too.
pub fn read_verdicts(
    input: &Input,
    options: &ReadOptions,
    scale: &ConfidenceScale,
    labels_elsewhere: bool,
) -> Result<RecordedVerdicts> {
    let layout = match labels_elsewhere {
        true => Layout {
            required: &[Role::FindingId, Role::Verdict],
            optional: OPTIONAL,
        },
        false => Layout {
            required: &[Role::FindingId, Role::Disposition, Role::Verdict],
            optional: OPTIONAL,
        },
    };
    let mut reader = Reader {
        options,
        scale,
        order: DateOrder::default(),
        rows: Vec::new(),
        first_rows: HashMap::new(),
        merged: 0,
    };
    let columns = for_each_row(
        input,
        &options.file,
        layout,
        &options.map,
        &mut |row, columns| reader.add(row, columns),
    )
    .map_err(|error| error.at(input))?;

    let mut rows = Vec::with_capacity(reader.rows.len());
    for (mut recorded, times) in reader.rows {
        // Here times only group the findings, so one that cannot be read is left out.
        [recorded.closed_at, recorded.finding.created_at] =
            times.map(|reading| reader.order.settle(reading?).ok());
        rows.push(recorded);
    }
    let mut notes = SourceNotes {
        kind: "file".into(),
        rows_merged: reader.merged,
        window: options.window,
        ..SourceNotes::default()
    };
    let untimed = rows.iter().filter(|row| row.closed_at.is_none()).count() as u64;
    if columns.get(Role::ClosedAt).is_some() && untimed > 0 && !labels_elsewhere {
        notes.caveats.push(format!(
            "The close time of {} could not be read (see --time-format), so they are grouped without their day.",
            probative_core::text::plural(untimed, "row")
        ));
    }
    Ok(RecordedVerdicts {
        rows,
        notes,
        remarks: vec![columns.describe()],
    })
}
