//! Imports statements and business rules from a file.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::text::{quoted, scalar};
use probative_core::{Error, Result};
use probative_history::{Input, ReadOptions, parse_times, read_table};
use probative_triage::Entry;
use serde_json::{Map, Value};

use crate::App;
use crate::blocking::blocking;

/// The columns that are read. Each has its own name first, and then the other names that it may have.
const COLUMNS: &[&[&str]] = &[
    &["text", "statement", "description"],
    &["valid_from", "since", "from", "date"],
    &["organization", "organisation"],
    &["when", "condition", "conditions"],
    &["verdict"],
    // `context list` adds the rest. They are known here so that its output can be imported.
    &["id"],
    &["schema_version"],
    &["recorded_at"],
    &["removed_at"],
    &["added_by"],
    &["removed_by"],
];

/// Reads a business rule's condition, `FIELD=VALUE`, as the field and its value.
pub fn parse_condition(text: &str) -> Result<(String, String)> {
    let (field, value) = text.split_once('=').unwrap_or_default();
    let field = field.trim();
    let value = value.trim();
    if field.is_empty() || value.is_empty() {
        return Err(Error::input(format!(
            "{} is not a condition such as host=scanner-*",
            quoted(text)
        )));
    }
    Ok((field.to_owned(), value.to_owned()))
}

/// Reads the `when` cell, which is an object, or a text with conditions between semicolons or on lines.
fn parse_conditions(cell: &Value) -> Result<BTreeMap<String, String>> {
    if let Value::Object(members) = cell {
        let conditions = members.iter().map(|(field, value)| {
            let value = scalar(value).unwrap_or_default();
            parse_condition(&format!("{field}={value}"))
        });
        return conditions.collect();
    }
    let text = scalar(cell).unwrap_or_default();
    text.split([';', '\n'])
        .filter(|part| !part.trim().is_empty())
        .map(parse_condition)
        .collect()
}

fn entry_of(row: &Map<String, Value>, valid_from: Option<Timestamp>) -> Result<Entry> {
    let cell = |column: &str| row.get(column).and_then(scalar);
    let when = match row.get("when") {
        Some(conditions) => parse_conditions(conditions)?,
        None => BTreeMap::new(),
    };
    let verdict = cell("verdict").map(|verdict| verdict.parse()).transpose()?;
    let entry = Entry {
        text: cell("text").unwrap_or_default(),
        valid_from,
        organization: cell("organization"),
        when,
        verdict,
    };
    entry.check()?;
    Ok(entry)
}

fn read_entries(input: &Input, read: &ReadOptions) -> Result<Vec<Entry>> {
    let mut rows = read_table(input, &read.file, COLUMNS)?;
    rows.retain(|(_, row)| !row.contains_key("removed_at"));
    if !rows.iter().any(|(_, row)| row.contains_key("text")) {
        let reason = "it holds no entries; it needs a header with `text`, and a row for each";
        return Err(Error::input(reason).at(input));
    }
    let dates: Vec<_> = rows
        .iter()
        .map(|(place, row)| (place.as_str(), row.get("valid_from").and_then(scalar)))
        .collect();
    let times = parse_times(&dates, &read.time).map_err(|error| error.at(input))?;
    let mut entries = Vec::new();
    for ((place, row), valid_from) in rows.iter().zip(times) {
        let entry = entry_of(row, valid_from).map_err(|error| error.at(place).at(input))?;
        entries.push(entry);
    }
    Ok(entries)
}

impl App {
    /// Adds every row of the file, or none. Returns the entries' ids.
    pub async fn import_context(
        &self,
        input: &Input,
        read: &ReadOptions,
        by: &str,
    ) -> Result<Vec<String>> {
        let input = input.clone();
        let read = read.clone();
        let entries = blocking(move || read_entries(&input, &read)).await?;
        Entry::add_all(&self.store, &entries, by).await
    }
}
