//! A few values of each column, by which a person can tell what it holds.

use std::collections::HashMap;

use probative_core::text::excerpt;

use super::document::COLUMNS_SHOWN;
use crate::columns::Columns;
use crate::path::texts_at;
use crate::rows::Row;

/// Only so many rows are looked at.
const ROWS: u64 = 2000;
const PER_COLUMN: usize = 3;
const LONGEST: usize = 120;

#[derive(Default)]
pub(super) struct Samples {
    rows: u64,
    by_column: HashMap<String, Vec<String>>,
}

/// A column's texts in one row, whether or not a role has taken them.
fn texts_of(row: &Row, columns: &Columns, name: &str) -> Vec<String> {
    match columns.iter().find(|(_, column)| *column == name) {
        Some((role, _)) => row.raw_texts(role),
        None => texts_at(&row.rest, name),
    }
}

impl Samples {
    pub fn observe(&mut self, row: &Row, columns: &Columns) {
        self.rows += 1;
        if self.rows > ROWS {
            return;
        }
        for name in columns.names.iter().take(COLUMNS_SHOWN) {
            let kept = self.by_column.entry(name.clone()).or_default();
            if kept.len() == PER_COLUMN {
                continue;
            }
            let text = excerpt(&texts_of(row, columns, name).join(", "), LONGEST);
            if !text.is_empty() && !kept.contains(&text) {
                kept.push(text);
            }
        }
    }

    pub fn of(&self, column: &str) -> Vec<String> {
        self.by_column.get(column).cloned().unwrap_or_default()
    }
}
