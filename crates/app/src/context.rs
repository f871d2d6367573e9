//! Importing statements and business rules from a file.

use std::collections::BTreeMap;

use probative_core::text::{quoted, scalar};
use probative_core::{Error, Result};
use probative_history::{Input, ReadOptions, parse_times, read_table};
use probative_triage::Entry;
use serde_json::{Map, Value};

use crate::App;

const COLUMNS: &[&[&str]] = &[
    &["text", "statement", "description"],
    &["valid_from", "since", "from", "date"],
    &["organization", "organisation"],
    &["when", "condition", "conditions"],
    &["verdict"],
    // What `context list` adds, so that its output can be imported.
    &["id"],
    &["schema_version"],
    &["recorded_at"],
    &["removed_at"],
];

/// Reads `FIELD=VALUE`.
pub fn parse_condition(text: &str) -> Result<(String, String)> {
    let pair = text
        .split_once('=')
        .map(|(field, value)| (field.trim().to_owned(), value.trim().to_owned()));
    pair.filter(|(field, value)| !field.is_empty() && !value.is_empty())
        .ok_or_else(|| {
            Error::input(format!(
                "{} is not a condition such as host=scanner-*",
                quoted(text)
            ))
        })
}

fn entry(row: &Map<String, Value>) -> Result<Entry> {
    let text = |column: &str| row.get(column).and_then(scalar);
    let when: BTreeMap<String, String> = match row.get("when") {
        Some(Value::Object(members)) => members
            .iter()
            .map(|(field, value)| {
                parse_condition(&format!("{field}={}", scalar(value).unwrap_or_default()))
            })
            .collect(),
        _ => text("when")
            .iter()
            .flat_map(|text| text.split([';', '\n']))
            .filter(|part| !part.trim().is_empty())
            .map(parse_condition)
            .collect::<Result<_>>(),
    }?;
    let verdict = text("verdict").map(|verdict| verdict.parse()).transpose()?;
    let entry = Entry {
        text: text("text").unwrap_or_default(),
        valid_from: None,
        organization: text("organization"),
        when,
        verdict,
    };
    entry.check().map(|()| entry)
}

impl App {
    /// Adds every row of the file, or none. Returns the entries' ids.
    pub async fn import_context(&self, input: &Input, read: &ReadOptions) -> Result<Vec<String>> {
        let mut rows = read_table(input, &read.file, COLUMNS)?;
        rows.retain(|(_, row)| !row.contains_key("removed_at"));
        if !rows.iter().any(|(_, row)| row.contains_key("text")) {
            return Err(Error::input(
                "it holds no entries; it needs a header with `text`, and a row for each",
            )
            .at(input));
        }
        let dates: Vec<_> = rows
            .iter()
            .map(|(place, row)| (place.as_str(), row.get("valid_from").and_then(scalar)))
            .collect();
        let times = parse_times(&dates, &read.time).map_err(|error| error.at(input))?;
        let dated = |((place, row), valid_from): (&(String, _), _)| {
            Ok(Entry {
                valid_from,
                ..entry(row).map_err(|error| error.at(place).at(input))?
            })
        };
        Entry::add_all(
            &self.store,
            &rows
                .iter()
                .zip(times)
                .map(dated)
                .collect::<Result<Vec<_>>>()?,
        )
        .await
    }
}
