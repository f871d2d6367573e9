//! A history's rows, which wait until the whole file has shown which share an id, and whether days or months come first.

use std::collections::{HashMap, HashSet};

use probative_core::{Finding, Result};
use probative_shelf::{Shelf, Slot};
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::format::{Members, Place};
use crate::state::{Ruling, Stage};
use crate::time::ParsedTime;

/// One row of a history, without its fields.
#[derive(Serialize, Deserialize)]
pub(crate) struct ParsedRow {
    pub place: Place,
    pub finding: Finding,
    pub stage: Stage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<ParsedTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<ParsedTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<ParsedTime>,
    pub ruling: Ruling,
}

/// What stays in memory of a row.
pub(crate) struct ShelvedRow {
    pub finding_id: Box<str>,
    pub parsed: Slot,
    pub fields: Slot,
}

#[derive(Default)]
pub(crate) struct ParsedRows {
    pub rows: Vec<ShelvedRow>,
    pub shelf: Shelf,
    /// It has no cards yet. Most rows become a finding as they are, so their fields go to its shelf at once.
    pub findings: Findings,
}

impl ParsedRows {
    pub fn push(&mut self, row: ParsedRow, fields: &Members) -> Result<()> {
        self.rows.push(ShelvedRow {
            parsed: self.shelf.put(&row)?,
            fields: self.findings.shelve_fields(fields)?,
            finding_id: row.finding.finding_id.into(),
        });
        Ok(())
    }

    /// Moves out the rows whose id an earlier row has.
    pub fn take_repeats(&mut self) -> HashMap<Box<str>, Vec<ShelvedRow>> {
        let mut seen = HashSet::new();
        let ids = self.rows.iter().map(|row| &row.finding_id);
        let is_repeat: Vec<bool> = ids.map(|id| !id.is_empty() && !seen.insert(id)).collect();
        drop(seen);
        let mut marks = is_repeat.into_iter();
        let mut repeats: HashMap<Box<str>, Vec<ShelvedRow>> = HashMap::new();
        for row in self.rows.extract_if(.., |_| marks.next().unwrap_or(false)) {
            let id = row.finding_id.clone();
            repeats.entry(id).or_default().push(row);
        }
        repeats
    }
}
