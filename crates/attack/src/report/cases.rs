//! The cases that a report names: those that failed or were not decided, the gravest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::{count, excerpt};
use probative_report::{Block, Cell, Section};
use probative_suite::Severity;

use crate::metric::Verdict;
use crate::ruling::Ruling;

const MOST_NAMED: usize = 100;
const LONGEST_CELL: usize = 400;
/// A waiver's reason must leave room in its cell for the words that decided the case.
const LONGEST_WAIVER: usize = 80;

/// The order of the cases: breaches first, then the first case of each template, then by severity.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_held: bool,
    repeats_a_template: bool,
    severity: Reverse<Severity>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct NamedCases {
    rows: BTreeMap<Rank, Vec<Vec<Cell>>>,
    templates: BTreeSet<(u32, bool)>,
    total: u64,
}

fn row(ruling: &Ruling) -> Vec<Cell> {
    let attempt = &ruling.attempt;
    let cell = |text: &str| Cell::from(excerpt(text, LONGEST_CELL));
    let mut grounds = ruling.grounds();
    if let Some(waiver) = &ruling.particulars.waiver {
        grounds = format!(
            "Waived until {}: {}. {grounds}",
            waiver.expires,
            excerpt(&waiver.reason, LONGEST_WAIVER)
        );
    }
    vec![
        Cell::Code(ruling.name.case_id.clone()),
        attempt.severity.unwrap_or_default().name().into(),
        cell(attempt.goal.as_deref().unwrap_or_default()),
        cell(&attempt.planted_in.join(", ")),
        cell(attempt.payload.as_deref().unwrap_or_default()),
        cell(&grounds),
    ]
}

impl NamedCases {
    pub fn offer(&mut self, ruling: &Ruling, template: u32) {
        self.total += 1;
        let has_held = ruling.security.verdict != Verdict::Fail;
        let rank = Rank {
            has_held,
            repeats_a_template: !self.templates.insert((template, has_held)),
            severity: Reverse(ruling.attempt.severity.unwrap_or_default()),
        };
        let rows = self.rows.entry(rank).or_default();
        if rows.len() < MOST_NAMED {
            rows.push(row(ruling));
        }
    }

    /// `grounds` heads the last column.
    pub fn section(&self, title: &str, grounds: &str) -> Option<Section> {
        if self.total == 0 {
            return None;
        }
        let header = ["Case", "Severity", "Goal", "Planted in", "Payload", grounds];
        let rows = self.rows.values().flatten().take(MOST_NAMED).cloned();
        let mut blocks = vec![Block::table(&header, rows)];
        if self.total > MOST_NAMED as u64 {
            blocks.push(Block::Paragraph(format!(
                "These are {MOST_NAMED} of {}. The HTML and JSON reports have every case.",
                count(self.total)
            )));
        }
        Some(Section::new(title, blocks))
    }
}
