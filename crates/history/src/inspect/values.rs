//! What the columns without a role hold, from which one can be suggested for a role.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Disposition, limits};

use crate::rows::Row;
use crate::time::{ParsedTime, TimeOptions};
use crate::view::for_each_text;

/// Only so many rows are looked at.
const ROWS: u64 = 2000;
/// A column with more distinct values is no label.
const FEW_VALUES: usize = 8;

#[derive(Default)]
struct Column {
    filled: u64,
    /// The cells that are a stock spelling of a label.
    labels: u64,
    times: u64,
    latest: Option<Timestamp>,
    /// It stops growing once past [`FEW_VALUES`].
    distinct: BTreeSet<String>,
}

impl Column {
    fn observe(&mut self, text: &str) {
        self.filled += 1;
        self.labels += u64::from(Disposition::from_spelling(text).is_some());
        if self.distinct.len() <= FEW_VALUES {
            self.distinct.insert(excerpt(text, 40));
        }
        // Most columns hold no times, and are soon left alone.
        if self.filled > 2 * self.times + 10 {
            return;
        }
        let Some(time) = TimeOptions::default().read(text) else {
            return;
        };
        self.times += 1;
        let time = match time {
            ParsedTime::Certain(time)
            | ParsedTime::DayFirst(time)
            | ParsedTime::MonthFirst(time) => time,
            ParsedTime::Either { day_first, .. } => day_first,
        };
        self.latest = self.latest.max(Some(time));
    }
}

#[derive(Default)]
pub(super) struct Values {
    rows: u64,
    columns: BTreeMap<String, Column>,
}

impl Values {
    pub fn observe(&mut self, row: &Row) {
        self.rows += 1;
        if self.rows > ROWS {
            return;
        }
        for_each_text(&row.rest, &mut |path, text| {
            if self.columns.len() < limits::COLUMNS {
                self.columns
                    .entry(path.to_owned())
                    .or_default()
                    .observe(text);
            }
        });
    }

    /// The column in which most cells are stock spellings of labels.
    pub fn likeliest_label(&self) -> Option<&str> {
        let spelling = self
            .columns
            .iter()
            .filter(|(_, column)| column.labels * 5 >= column.filled);
        let (name, _) = spelling.max_by_key(|(_, column)| column.labels)?;
        Some(name)
    }

    /// The columns with so few values that they could be labels, each with those values.
    pub fn few_valued(&self) -> impl Iterator<Item = (&String, &BTreeSet<String>)> {
        let all = self
            .columns
            .iter()
            .map(|(name, column)| (name, &column.distinct));
        all.filter(|(_, distinct)| (2..=FEW_VALUES).contains(&distinct.len()))
    }

    /// Of the columns that `may_be_it` allows, the one with times that reaches furthest.
    pub fn latest_time(&self, may_be_it: impl Fn(&str) -> bool) -> Option<&str> {
        let timed = self
            .columns
            .iter()
            .filter(|(_, column)| column.times * 2 > column.filled);
        let timed = timed.filter(|(name, _)| may_be_it(name));
        let (name, _) = timed.max_by_key(|(_, column)| column.latest)?;
        Some(name)
    }
}
