//! Some of a history's findings, field by field, for the checks that would be slow on all of them.

use std::collections::BTreeMap;

use probative_core::{ClosedFinding, Result, limits};

use super::leaves::for_each_text;
use crate::cell::is_placeholder;
use crate::findings::Findings;

const FINDINGS: usize = 1000;
const CHARACTERS_A_TEXT: usize = 600;
const TEXTS_A_FIELD: usize = 8;

/// What one finding has in one field.
pub(super) struct Cell {
    /// The finding's position in the sample.
    pub row: usize,
    pub texts: Vec<String>,
}

pub(super) struct Sample {
    /// The findings, without their fields.
    pub findings: Vec<ClosedFinding>,
    /// Each field's filled cells, by its path.
    pub fields: BTreeMap<String, Vec<Cell>>,
}

impl Sample {
    /// Takes findings at even steps. They are sorted, so the order of the file's rows makes no difference.
    pub fn of(all: &Findings) -> Result<Self> {
        let size = all.len().min(FINDINGS);
        let mut sample = Self {
            findings: Vec::new(),
            fields: BTreeMap::new(),
        };
        for row in 0..size {
            let card = &all.cards[row * all.len() / size];
            sample.findings.push(all.outline(card)?);
            let members = all.members(card)?;
            for_each_text(&members, &mut |path, text| sample.add(row, path, text));
        }
        Ok(sample)
    }

    fn add(&mut self, row: usize, path: &str, text: &str) {
        if !self.fields.contains_key(path) && self.fields.len() < limits::COLUMNS {
            self.fields.insert(path.to_owned(), Vec::new());
        }
        let Some(cells) = self.fields.get_mut(path).filter(|_| !is_placeholder(text)) else {
            return;
        };
        let text = text.chars().take(CHARACTERS_A_TEXT).collect();
        match cells.last_mut() {
            Some(cell) if cell.row != row => cells.push(Cell {
                row,
                texts: vec![text],
            }),
            Some(cell) if cell.texts.len() < TEXTS_A_FIELD => cell.texts.push(text),
            Some(_) => {}
            None => cells.push(Cell {
                row,
                texts: vec![text],
            }),
        }
    }
}

/// Whether `hits` are at least nine in ten of `all`, and more than a coincidence.
pub(super) fn nearly_always(hits: usize, all: usize) -> bool {
    hits >= 3 && hits * 10 >= all * 9
}
