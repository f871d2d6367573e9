//! The section with the confusion matrix.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use probative_core::text::excerpt;
use probative_core::{Disposition, message, option};
use probative_report::{Block, Cell, Chart, Section, Table};

use crate::report::Report;

const OTHER_VERDICTS_SHOWN: usize = 4;

/// The answers that get a column of their own.
struct Columns<'a> {
    shown: Vec<&'a str>,
    /// The number of distinct verdicts outside the four dispositions.
    other_verdicts: usize,
}

impl<'a> Columns<'a> {
    /// The dispositions come first, then the commonest other verdicts, then abstentions and errors.
    fn of(matrix: &'a BTreeMap<Disposition, BTreeMap<String, u64>>) -> Self {
        let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
        for (said, findings) in matrix.values().flatten() {
            *totals.entry(said).or_default() += findings;
        }
        let mut shown = Vec::new();
        for class in Disposition::ALL {
            let was_said = totals.remove(class.name()).is_some();
            if was_said || matrix.contains_key(&class) {
                shown.push(class.name());
            }
        }
        let mut unanswered = Vec::new();
        for name in ["abstained", "errored"] {
            if totals.remove(name).is_some() {
                unanswered.push(name);
            }
        }
        let mut others: Vec<(&str, u64)> = totals.into_iter().collect();
        others.sort_by_key(|(_, findings)| Reverse(*findings));
        shown.extend(
            others
                .iter()
                .take(OTHER_VERDICTS_SHOWN)
                .map(|(words, _)| *words),
        );
        shown.extend(unanswered);
        Self {
            shown,
            other_verdicts: others.len(),
        }
    }

    /// Whether a last column gathers the verdicts that have none of their own.
    fn has_rest(&self) -> bool {
        self.other_verdicts > OTHER_VERDICTS_SHOWN
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.shown.iter().map(|name| excerpt(name, 40)).collect();
        if self.has_rest() {
            names.push("other words".to_owned());
        }
        names
    }

    fn counts(&self, said: &BTreeMap<String, u64>) -> Vec<u64> {
        let count = |column: &&str| said.get(*column).copied().unwrap_or(0);
        let mut counts: Vec<u64> = self.shown.iter().map(count).collect();
        if self.has_rest() {
            let shown: u64 = counts.iter().sum();
            counts.push(said.values().sum::<u64>() - shown);
        }
        counts
    }
}

pub(super) fn section(report: &Report) -> Section {
    let columns = Columns::of(&report.confusion_matrix);
    let mut table = Table {
        header: vec!["Analyst / agent".to_owned()],
        rows: Vec::new(),
    };
    table.header.extend(columns.names());
    let mut chart_rows = Vec::new();
    for (label, said) in &report.confusion_matrix {
        let counts = columns.counts(said);
        let mut cells = vec![Cell::from(label.name())];
        cells.extend(counts.iter().copied().map(Cell::Count));
        table.rows.push(cells);
        chart_rows.push((label.name().to_owned(), counts));
    }
    let caption =
        "For each of the analysts' labels, the share of its findings that got each answer.";
    let chart = Chart::Matrix {
        caption: caption.to_owned(),
        columns: columns.names(),
        rows: chart_rows,
    };
    let mut blocks = vec![Block::Chart(chart), Block::Table(table)];
    if columns.other_verdicts > 0 {
        let note = message![
            "A verdict outside the four dispositions counts as answered and wrong. ",
            option("verdict"),
            " VALUE=DISPOSITION maps an agent's own words.",
        ];
        blocks.push(Block::Paragraph(note.into()));
    }
    Section::new("Confusion matrix", blocks)
}
