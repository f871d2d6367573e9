//! `history-v1`: a window written to a file, which replays to the same figures.

use std::collections::HashSet;
use std::io::Write;

use jiff::Timestamp;
use probative_core::text::{quoted, spreadsheet_cell};
use probative_core::{ClosedFinding, Closure, Entities, Error, Fields, Finding, Label, Result};
use probative_history::{
    Findings, History, Input, ReadOptions, SourceNotes, View, for_each_record,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::{Members, RECORD_KEYS};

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
    /// What a report must say of the source. Only the first row has it.
    source_notes: Option<SourceNotes>,
}

pub(crate) fn recognises(record: &Members) -> bool {
    record
        .get("schema_version")
        .and_then(Value::as_str)
        .is_some_and(|version| version.starts_with("history-v"))
}

impl Row {
    fn new(closed: ClosedFinding, source_notes: Option<SourceNotes>) -> Result<Self> {
        // Every field is named, so that a new one cannot be left out of the file.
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
        } = closed.finding;
        let Closure {
            closed_at,
            label,
            label_text,
            closed_by,
            reason,
        } = closed.closure;
        Ok(Self {
            schema_version: VERSION.to_owned(),
            finding_id,
            closed_at,
            disposition: label,
            disposition_raw: Some(label_text),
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
            fields: fields.parse()?,
            source_notes,
        })
    }

    fn into_finding(mut self, view: &mut View, options: &ReadOptions) -> Result<ClosedFinding> {
        view.filter(&mut self.fields)?;
        let label_text = self.disposition_raw.unwrap_or_default();
        let closure = Closure {
            closed_at: self.closed_at,
            label: options.labels.own(&label_text).unwrap_or(self.disposition),
            label_text,
            closed_by: self.closed_by,
            reason: self.reason,
        };
        let finding = Finding {
            finding_id: self.finding_id,
            rule_id: self.rule_id,
            rule_name: self.rule_name,
            title: self.title,
            severity: self.severity,
            source: self.source,
            organization: self.organization,
            created_at: self.created_at,
            entities: self.entities,
            fields: Fields::new(&self.fields)?,
        };
        Ok(ClosedFinding { finding, closure })
    }
}

/// Writes JSON Lines, or with a `separator` a table.
pub fn write_history(history: History, separator: Option<u8>, output: impl Write) -> Result<()> {
    let mut notes = Some(history.notes);
    let findings = &history.findings;
    let row = |card| Row::new(findings.whole(card)?, notes.take());
    let rows = findings.cards.iter().map(row);
    match separator {
        Some(separator) => write_table(rows, separator, output),
        None => write_lines(rows, output),
    }
}

fn unwritten(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::unavailable("could not write the history").because(error)
}

fn write_lines(rows: impl Iterator<Item = Result<Row>>, mut output: impl Write) -> Result<()> {
    for row in rows {
        let line = serde_json::to_string(&row?)?;
        writeln!(output, "{line}").map_err(unwritten)?;
    }
    Ok(())
}

fn write_table(
    rows: impl Iterator<Item = Result<Row>>,
    separator: u8,
    output: impl Write,
) -> Result<()> {
    let mut table = csv::WriterBuilder::new()
        .delimiter(separator)
        .from_writer(output);
    for (index, row) in rows.enumerate() {
        let Value::Object(cells) = serde_json::to_value(row?)? else {
            continue;
        };
        if index == 0 {
            table.write_record(cells.keys()).map_err(unwritten)?;
        }
        let texts = cells.values().map(cell_text);
        table.write_record(texts).map_err(unwritten)?;
    }
    table.flush().map_err(unwritten)
}

fn cell_text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => spreadsheet_cell(text),
        other => other.to_string(),
    }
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
        Error::input("it is not as `connectors pull` wrote it").because(error)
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
    let mut view = View::new(options.view.clone());
    let mut findings = Findings::default();
    let mut ids = HashSet::new();
    let mut notes = SourceNotes {
        kind: "file".to_owned(),
        ..SourceNotes::default()
    };
    for_each_record(input, &options.file, RECORD_KEYS, &mut |record| {
        let mut row = parse(record)?;
        if !ids.insert(row.finding_id.clone()) {
            return Err(Error::input(format!(
                "the finding {} stands twice; remove one row",
                quoted(&row.finding_id)
            )));
        }
        if let Some(pinned) = row.source_notes.take() {
            notes = pinned;
            notes.unmapped_labels.clear();
        }
        findings.push(row.into_finding(&mut view, options)?)
    })?;
    let mut withheld = std::mem::take(&mut notes.withheld);
    notes.window.since = notes.window.since.max(options.window.since);
    let ends = [notes.window.until, options.window.until];
    notes.window.until = ends.into_iter().flatten().min();
    let mut history = History::assemble(findings, view, notes)?;
    withheld.append(&mut history.notes.withheld);
    history.notes.withheld = withheld;
    history.remarks.push(format!(
        "reading a history that was pulled from {}",
        history.notes.kind
    ));
    Ok(history)
}
