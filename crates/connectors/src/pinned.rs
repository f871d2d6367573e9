//! `history-v1`: a window written to a file, which replays to the same figures.

use std::collections::HashSet;
use std::io::Write;

use jiff::Timestamp;
use probative_core::text::{quoted, spreadsheet_cell};
use probative_core::{ClosedFinding, Closure, Entities, Error, Fields, Finding, Label, Result};
use probative_history::{History, Input, ReadOptions, SourceNotes, View, for_each_record};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::export::RECORD_KEYS;
use crate::record::Members;

const VERSION: &str = "history-v1";
/// In a table, these cells hold JSON.
const NESTED: [&str; 3] = ["entities", "fields", "source_notes"];

#[derive(Serialize, Deserialize)]
struct Row {
    schema_version: String,
    finding_id: String,
    closed_at: Timestamp,
    disposition: Label,
    disposition_raw: Option<String>,
    rule_id: Option<String>,
    rule_name: Option<String>,
    title: Option<String>,
    severity: Option<String>,
    source: Option<String>,
    organization: Option<String>,
    created_at: Option<Timestamp>,
    closed_by: Option<String>,
    reason: Option<String>,
    entities: Entities,
    fields: Members,
    /// On the first row: what a report must say of the source.
    source_notes: Option<SourceNotes>,
}

pub(crate) fn recognises(record: &Members) -> bool {
    record
        .get("schema_version")
        .and_then(Value::as_str)
        .is_some_and(|version| version.starts_with("history-v"))
}

fn row(
    ClosedFinding { finding, closure }: ClosedFinding,
    source_notes: Option<SourceNotes>,
) -> Result<Row> {
    let Finding {
        finding_id,
        rule_id,
        rule_name,
        title,
        severity,
        source,
        organization,
        created_at,
        entities,
        fields,
    } = finding;
    let Closure {
        closed_at,
        label,
        label_text,
        closed_by,
        reason,
    } = closure;
    let (schema_version, disposition, disposition_raw, fields) =
        (VERSION.to_owned(), label, Some(label_text), fields.parse()?);
    Ok(Row {
        schema_version,
        finding_id,
        closed_at,
        disposition,
        disposition_raw,
        rule_id,
        rule_name,
        title,
        severity,
        source,
        organization,
        created_at,
        closed_by,
        reason,
        entities,
        fields,
        source_notes,
    })
}

/// Writes JSON Lines, or with a `separator` a table.
pub fn write_history(
    history: History,
    separator: Option<u8>,
    mut output: impl Write,
) -> Result<()> {
    let unwritten = |error: &dyn std::fmt::Display| {
        Error::unavailable(format!("could not write the history: {error}"))
    };
    let mut notes = Some(history.notes);
    let mut rows = history
        .findings
        .into_iter()
        .map(|closed| row(closed, notes.take()));
    let Some(separator) = separator else {
        return rows.try_for_each(|row| {
            writeln!(output, "{}", serde_json::to_string(&row?)?).map_err(|error| unwritten(&error))
        });
    };
    let mut table = csv::WriterBuilder::new()
        .delimiter(separator)
        .from_writer(output);
    for (index, row) in rows.enumerate() {
        let Value::Object(cells) = serde_json::to_value(row?)? else {
            continue;
        };
        if index == 0 {
            table
                .write_record(cells.keys())
                .map_err(|error| unwritten(&error))?;
        }
        let text = |cell: &Value| {
            if cell.is_null() {
                String::new()
            } else {
                cell.as_str()
                    .map_or_else(|| cell.to_string(), spreadsheet_cell)
            }
        };
        table
            .write_record(cells.values().map(text))
            .map_err(|error| unwritten(&error))?;
    }
    table.flush().map_err(|error| unwritten(&error))
}

fn parse(mut record: Members) -> Result<Row> {
    if record
        .get("schema_version")
        .is_some_and(|version| version != VERSION)
    {
        return Err(Error::input(
            "it was written by a newer Probative; upgrade this one",
        ));
    }
    let damaged = |error: serde_json::Error| {
        Error::input(format!("it is not as `connectors pull` wrote it: {error}"))
    };
    if record.get("fields").is_some_and(Value::is_string) {
        for (name, cell) in &mut record {
            let text = cell.as_str().unwrap_or_default();
            *cell = if NESTED.contains(&name.as_str()) {
                serde_json::from_str(text).map_err(damaged)?
            } else {
                text.strip_prefix('\'').unwrap_or(text).into()
            };
        }
    }
    // A person may have corrected a label, in any spelling.
    if let Some(Value::String(label)) = record.get_mut("disposition") {
        *label = label.parse::<Label>()?.name().to_owned();
    }
    serde_json::from_value(record.into()).map_err(damaged)
}

pub(crate) fn read(input: &Input, options: &ReadOptions) -> Result<History> {
    let (mut view, mut findings, mut ids) =
        (View::new(options.view.clone()), Vec::new(), HashSet::new());
    let mut notes = SourceNotes {
        kind: "file".to_owned(),
        ..SourceNotes::default()
    };
    for_each_record(input, &options.file, RECORD_KEYS, &mut |record| {
        let Row {
            finding_id,
            closed_at,
            disposition,
            disposition_raw,
            rule_id,
            rule_name,
            title,
            severity,
            source,
            organization,
            created_at,
            closed_by,
            reason,
            entities,
            mut fields,
            source_notes,
            ..
        } = parse(record)?;
        if !ids.insert(finding_id.clone()) {
            return Err(Error::input(format!(
                "the finding {} stands twice; remove one row",
                quoted(&finding_id)
            )));
        }
        if let Some(pinned) = source_notes {
            notes = SourceNotes {
                unmapped_labels: Default::default(),
                ..pinned
            };
        }
        view.filter(&mut fields)?;
        let label_text = disposition_raw.unwrap_or_default();
        let closure = Closure {
            closed_at,
            label: options.labels.own(&label_text).unwrap_or(disposition),
            label_text,
            closed_by,
            reason,
        };
        let fields = Fields::new(&fields)?;
        findings.push(ClosedFinding {
            finding: Finding {
                finding_id,
                rule_id,
                rule_name,
                title,
                severity,
                source,
                organization,
                created_at,
                entities,
                fields,
            },
            closure,
        });
        Ok(())
    })?;
    let mut withheld = std::mem::take(&mut notes.withheld);
    notes.window.since = notes.window.since.max(options.window.since);
    notes.window.until = notes
        .window
        .until
        .into_iter()
        .chain(options.window.until)
        .min();
    let mut history = History::assemble(findings, view, notes)?;
    withheld.append(&mut history.notes.withheld);
    history.notes.withheld = withheld;
    history.remarks.push(format!(
        "reading a history that was pulled from {}",
        history.notes.kind
    ));
    Ok(history)
}
