//! The counts from which every figure that is not a share follows. One bootstrap serves them all.

use probative_core::Disposition;
use probative_core::stats::{Bootstrap, Calibration, Confusion, Outcome, ratio};

use super::estimates::{Estimates, Observed, possible_outcomes};
use super::graded::Graded;
use super::weights::WeightedRows;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    outcome: Outcome,
    constant: Option<Disposition>,
    lookup: Option<Disposition>,
    bin: Option<u8>,
}

const BINS: usize = 10;
const SUREST_BIN: u8 = BINS as u8 - 1;

/// The weighted confidences of the rows in one cell.
#[derive(Clone, Copy, Default)]
struct Confidences {
    sum: f64,
    weight: f64,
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
}

/// The window's commonest label. A tie goes to the more cautious one.
pub(crate) fn commonest_label(rows: &[Graded]) -> Option<Disposition> {
    let mut weights = [0.0; 4];
    for row in rows {
        weights[row.label.index()] += row.weight;
    }
    // Sums of weights are rounded, which must not break a tie.
    let rounded = |label: &Disposition| weights[label.index()] as f32;
    let held = Disposition::ALL
        .into_iter()
        .rev()
        .filter(|label| rounded(label) > 0.0);
    held.max_by(|a, b| rounded(a).total_cmp(&rounded(b)))
}

/// Each pairing of the agent's answer, given with the highest confidence, and a baseline's.
fn possible_cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for outcome in possible_outcomes() {
        for rival in Disposition::ALL {
            let bin = outcome.is_answer().then_some(SUREST_BIN);
            cells.push(Cell {
                outcome,
                constant: Some(rival),
                lookup: Some(rival),
                bin,
            });
        }
    }
    cells
}

pub(crate) fn estimate(
    window: &WeightedRows<'_>,
    constant: Option<Disposition>,
    bootstrap: Bootstrap,
) -> Estimates<Tally> {
    // A cell's rows share their mean confidence. That keeps the observed error exact and the number of cells small.
    // The table is indexed by label, then by bin, then by whether the answer was right.
    let mut confidences = [[[Confidences::default(); 2]; BINS]; 4];
    let observe = |row: &Graded| {
        let bin = row.confidence.map(Calibration::bin_of);
        if let Some((bin, confidence)) = bin.zip(row.confidence) {
            let in_cell = &mut confidences[row.label.index()][bin][usize::from(row.is_right())];
            in_cell.sum += confidence * row.weight;
            in_cell.weight += row.weight;
        }
        let cell = Cell {
            outcome: row.outcome,
            constant,
            lookup: row.lookup,
            bin: bin.map(|bin| bin as u8),
        };
        Observed {
            label: row.label,
            cell,
            weight: row.weight,
            group: row.group,
        }
    };
    let rows: Vec<_> = window.by_group().map(observe).collect();
    let add = |tally: &mut Tally, label: Disposition, cell: Cell, weight: f64| {
        tally.agent.add(label, cell.outcome, weight);
        tally
            .constant
            .add(label, cell.constant, cell.outcome, weight);
        tally.lookup.add(label, cell.lookup, cell.outcome, weight);
        if let Some(bin) = cell.bin.map(usize::from) {
            let is_right = cell.outcome.known() == Some(label);
            let in_cell = confidences[label.index()][bin][usize::from(is_right)];
            let confidence = ratio(in_cell.sum, in_cell.weight).unwrap_or(1.0);
            tally.calibration.add(bin, confidence, is_right, weight);
        }
    };
    Estimates::new(&rows, &possible_cells(), &window.weights, bootstrap, add)
}
