//! Several rows for one id with one label are one finding.

use std::collections::{HashMap, HashSet};

use probative_core::text::quoted;
use probative_core::{
    ClosedFinding, Closure, Error, Fields, Finding, Label, Result, message, option,
};
use serde_json::{Map, Value};

use crate::format::Place;
use crate::time::{DateOrder, ParsedTime};

/// One row of a history, before its dates are settled and it is merged with others of its id.
pub(crate) struct ClosedRow {
    pub place: Place,
    pub finding: Finding,
    pub closed_at: Option<ParsedTime>,
    pub created_at: Option<ParsedTime>,
    pub label: Label,
    pub label_text: String,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
}

pub(crate) fn merge_rows(
    mut rows: Vec<ClosedRow>,
    order: &DateOrder,
) -> Result<Vec<ClosedFinding>> {
    // Only the rare repeats are moved aside, so that a large history is converted in place.
    let mut seen = HashSet::new();
    let is_repeat: Vec<bool> = rows
        .iter()
        .map(|row| !seen.insert(row.finding.finding_id.as_str()))
        .collect();
    drop(seen);
    let mut marks = is_repeat.into_iter();
    let mut repeats: HashMap<String, Vec<ClosedRow>> = HashMap::new();
    for row in rows.extract_if(.., |_| marks.next().unwrap_or(false)) {
        repeats
            .entry(row.finding.finding_id.clone())
            .or_default()
            .push(row);
    }
    rows.into_iter()
        .map(|first| {
            let others = repeats
                .remove(&first.finding.finding_id)
                .unwrap_or_default();
            merge(first, others, order)
        })
        .collect()
}

/// A cell's text, and the row that holds it.
pub(crate) struct CellAt<'a> {
    pub text: &'a str,
    pub place: Place,
}

impl<'a> CellAt<'a> {
    pub fn new(text: &'a str, place: Place) -> Self {
        Self { text, place }
    }
}

/// The error for two rows of one finding that disagree on `what`.
pub(crate) fn conflict(id: &str, what: &str, first: CellAt<'_>, second: CellAt<'_>) -> Error {
    Error::input(message![
        format!("finding {} has two {what}: ", quoted(id)),
        format!("{} in {} and ", quoted(first.text), first.place),
        format!("{} in {}; ", quoted(second.text), second.place),
        "correct or remove one row, or if they are different findings, name a column that tells \
         them apart with ",
        option("map"),
        " finding_id=COLUMN",
    ])
}

fn merge(
    mut merged: ClosedRow,
    others: Vec<ClosedRow>,
    order: &DateOrder,
) -> Result<ClosedFinding> {
    let settle = |time: Option<ParsedTime>| time.map(|time| order.settle(time)).transpose();
    let mut closed_at = settle(merged.closed_at)?;
    // A creation time that stays ambiguous is left out: nothing is scored on it.
    merged.finding.created_at = settle(merged.created_at).ok().flatten();
    let mut label_place = merged.place;
    let mut other_findings = Vec::new();
    for mut row in others {
        // A row without a label, such as an incident's state before it closed, contradicts nothing.
        if merged.label_text.is_empty() {
            merged.label = row.label;
            merged.label_text = row.label_text;
            label_place = row.place;
        } else if !row.label_text.is_empty() && row.label != merged.label {
            let first = CellAt::new(&merged.label_text, label_place);
            let second = CellAt::new(&row.label_text, row.place);
            return Err(conflict(
                &merged.finding.finding_id,
                "labels",
                first,
                second,
            ));
        }
        closed_at = closed_at.max(settle(row.closed_at)?);
        merged.closed_by = merged.closed_by.or(row.closed_by);
        merged.reason = merged.reason.or(row.reason);
        row.finding.created_at = settle(row.created_at).ok().flatten();
        other_findings.push(row.finding);
    }
    let ClosedRow {
        place,
        mut finding,
        label,
        label_text,
        closed_by,
        reason,
        ..
    } = merged;
    let Some(closed_at) = closed_at else {
        let error = Error::input(
            "the close time (closed_at) is empty; fill it in, or remove the row if the alert is \
             still open",
        );
        return Err(error.at(format!("{place}, finding {}", quoted(&finding.finding_id))));
    };
    if !other_findings.is_empty() {
        absorb(&mut finding, other_findings)?;
    }
    Ok(ClosedFinding {
        finding,
        closure: Closure {
            closed_at,
            label,
            label_text,
            closed_by,
            reason,
        },
    })
}

/// Adds to a finding what its other rows say: every entity, the earliest creation time and all fields.
fn absorb(finding: &mut Finding, others: Vec<Finding>) -> Result<()> {
    let all = || std::iter::once(&*finding).chain(&others);
    let entities = all()
        .flat_map(|one| one.entities.iter())
        .map(|(kind, value)| (kind, value.to_owned()))
        .collect();
    let created_at = all().filter_map(|one| one.created_at).min();
    finding.fields = merge_fields(all())?;
    finding.entities = entities;
    finding.created_at = created_at;
    for other in others {
        finding.rule_id = finding.rule_id.take().or(other.rule_id);
        finding.rule_name = finding.rule_name.take().or(other.rule_name);
        finding.title = finding.title.take().or(other.title);
        finding.severity = finding.severity.take().or(other.severity);
        finding.source = finding.source.take().or(other.source);
        finding.organization = finding.organization.take().or(other.organization);
    }
    Ok(())
}

/// The fields of all the rows. A field becomes a list of its values where the rows differ.
fn merge_fields<'a>(findings: impl Iterator<Item = &'a Finding>) -> Result<Fields> {
    let mut distinct = HashSet::new();
    let mut fields = Map::new();
    for finding in findings {
        for (name, value) in finding.fields.parse()? {
            let is_new = distinct.insert((name.clone(), value.to_string()));
            let values = fields.entry(name).or_insert(Value::Array(Vec::new()));
            if is_new && let Value::Array(values) = values {
                values.push(value);
            }
        }
    }
    for values in fields.values_mut() {
        if let Some([only]) = values.as_array_mut().map(Vec::as_mut_slice) {
            *values = only.take();
        }
    }
    Fields::new(&fields)
}
