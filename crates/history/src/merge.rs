//! Several rows for one id with one label are one finding.

use std::collections::{HashMap, HashSet};

use probative_core::text::quoted;
use probative_core::{ClosedFinding, Closure, Error, Fields, Finding, Result};
use serde_json::{Map, Value};

use crate::closed::ClosedRow;
use crate::format::Place;
use crate::time::{DateOrder, Reading};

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
    let mut flags = is_repeat.into_iter();
    let mut repeats: HashMap<String, Vec<ClosedRow>> = HashMap::new();
    for row in rows.extract_if(.., |_| flags.next().unwrap_or(false)) {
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

pub(crate) fn conflict(id: &str, what: &str, first: (Place, &str), second: (Place, &str)) -> Error {
    Error::input(format!(
        "finding {} has two {what}: {} in {} and {} in {}; correct or remove one row, or if they are different \
         findings, name a column that tells them apart with --map finding_id=COLUMN",
        quoted(id),
        quoted(first.1),
        first.0,
        quoted(second.1),
        second.0
    ))
}

fn merge(
    mut merged: ClosedRow,
    others: Vec<ClosedRow>,
    order: &DateOrder,
) -> Result<ClosedFinding> {
    let settle =
        |reading: Option<Reading>| reading.map(|reading| order.settle(reading)).transpose();
    let mut closed_at = settle(merged.closed_at)?;
    // A creation time that stays ambiguous is left out: nothing is scored on it.
    merged.finding.created_at = settle(merged.created_at).ok().flatten();
    let mut label_place = merged.place;
    let mut other_findings = Vec::new();
    for mut row in others {
        // A row without a label, such as an incident's state before it closed, contradicts nothing.
        if merged.label_text.is_empty() {
            (merged.label, merged.label_text, label_place) = (row.label, row.label_text, row.place);
        } else if !row.label_text.is_empty() && row.label != merged.label {
            let (first, second) = (
                (label_place, merged.label_text.as_str()),
                (row.place, row.label_text.as_str()),
            );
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
    let closed_at = closed_at.ok_or_else(|| {
        Error::input("the close time (closed_at) is empty; fill it in, or remove the row if the alert is still open")
            .at(format!("{place}, finding {}", quoted(&finding.finding_id)))
    })?;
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

/// Keeps every entity, and makes a list of a field's values where the rows differ.
fn absorb(finding: &mut Finding, others: Vec<Finding>) -> Result<()> {
    let all = || std::iter::once(&*finding).chain(&others);
    let entities = all()
        .flat_map(|one| one.entities.iter())
        .map(|(kind, value)| (kind, value.to_owned()))
        .collect();
    let created_at = all().filter_map(|one| one.created_at).min();
    let mut distinct = HashSet::new();
    let mut fields = Map::new();
    for one in all() {
        for (name, value) in one.fields.parse()? {
            if distinct.insert((name.clone(), value.to_string()))
                && let Value::Array(values) = fields.entry(name).or_insert(Value::Array(Vec::new()))
            {
                values.push(value);
            }
        }
    }
    for values in fields.values_mut() {
        if let Some([only]) = values.as_array_mut().map(Vec::as_mut_slice) {
            *values = only.take();
        }
    }
    (finding.entities, finding.created_at, finding.fields) =
        (entities, created_at, Fields::new(&fields)?);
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
