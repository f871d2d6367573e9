//! The counts from which every figure with an interval follows. One bootstrap serves them all.

use probative_core::Disposition;
use probative_core::stats::{Calibration, Confusion, Outcome};

use super::Graded;
use super::weights::{Estimates, Population};
use crate::Scoring;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    outcome: Outcome,
    lookup: Option<Disposition>,
    bin: Option<u8>,
    closed: bool,
    closed_safely: bool,
}

/// What one auto-close policy closes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Closed {
    pub findings: f64,
    pub attacks: f64,
}

impl Closed {
    fn add(&mut self, is_closed: bool, label: Disposition, weight: f64) {
        if is_closed {
            self.findings += weight;
            self.attacks += if label.is_attack() { weight } else { 0.0 };
        }
    }
}

/// A baseline on every labelled finding, and on those that the agent answered.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rival {
    pub all: Confusion,
    pub on_answered: Confusion,
}

impl Rival {
    fn add(&mut self, label: Disposition, said: Option<Disposition>, agent: Outcome, weight: f64) {
        let Some(said) = said else { return };
        self.all.add(label, said.into(), weight);
        if agent.is_answer() {
            self.on_answered.add(label, said.into(), weight);
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    pub agent: Confusion,
    pub constant: Rival,
    pub lookup: Rival,
    pub calibration: Calibration,
    pub at_threshold: Closed,
    pub at_safe_threshold: Closed,
    pub every_harmless: Closed,
}

/// The window's commonest label. A tie goes to the more cautious one.
pub(crate) fn commonest_label(rows: &[Graded], population: Population) -> Option<Disposition> {
    let counts = population
        .unwrap_or_else(|| Disposition::ALL.map(|label| rows.iter().filter(|row| row.label == label).count() as f64));
    let held = Disposition::ALL.into_iter().rev().filter(|label| counts[label.index()] > 0.0);
    held.max_by(|a, b| counts[a.index()].total_cmp(&counts[b.index()]))
}

pub(crate) fn estimate(
    rows: &[Graded],
    population: Population,
    scoring: Scoring,
    safe: Option<f64>,
) -> Estimates<Tally> {
    // A cell's rows share their mean confidence. That keeps the observed error exact and the number of cells small.
    let mut confidences = [[[(0.0, 0.0); 2]; 10]; 4];
    let cell = |row: &Graded| {
        let bin = row.confidence.map(Calibration::bin_of);
        if let Some((bin, confidence)) = bin.zip(row.confidence) {
            let (sum, count) = &mut confidences[row.label.index()][bin][usize::from(row.is_right())];
            (*sum, *count) = (*sum + confidence, *count + 1.0);
        }
        let (closed, closed_safely) =
            (row.is_closed_at(scoring.threshold), safe.is_some_and(|safe| row.is_closed_at(safe)));
        let cell =
            Cell { outcome: row.outcome, lookup: row.lookup, bin: bin.map(|bin| bin as u8), closed, closed_safely };
        ((row.label, cell), row.group)
    };
    let cells: Vec<_> = rows.iter().map(cell).collect();
    let constant = commonest_label(rows, population);
    Estimates::new(&cells, population, scoring.bootstrap, |tally: &mut Tally, label, cell, weight| {
        tally.agent.add(label, cell.outcome, weight);
        tally.constant.add(label, constant, cell.outcome, weight);
        tally.lookup.add(label, cell.lookup, cell.outcome, weight);
        tally.at_threshold.add(cell.closed, label, weight);
        tally.at_safe_threshold.add(cell.closed_safely, label, weight);
        tally.every_harmless.add(cell.outcome.is_harmless(), label, weight);
        if let Some(bin) = cell.bin.map(usize::from) {
            let is_right = cell.outcome.known() == Some(label);
            let (sum, count) = confidences[label.index()][bin][usize::from(is_right)];
            tally.calibration.add(bin, sum / count, is_right, weight);
        }
    })
}
