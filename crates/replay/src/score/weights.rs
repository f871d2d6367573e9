//! Shares among rows that may be a weighted sample of their window.

use probative_core::stats::{Confusion, Mean, Outcome};
use probative_core::{Disposition, Figure};

use super::graded::Graded;

/// The findings that a share could be taken over.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Among {
    Label(Disposition),
    AnyLabel,
}

/// What is known of the findings that a sample left out.
#[derive(Debug, Clone)]
pub(crate) struct Weights {
    /// For each label, the most that one of its findings could have weighed, had it been drawn.
    heaviest: [f64; 4],
    /// Why the rows cannot be weighted to their window.
    pub unknown: Option<String>,
}

impl Weights {
    pub fn new(
        rows: impl Iterator<Item = (Disposition, f64)>,
        has_held_out: bool,
        unknown: Option<String>,
    ) -> Self {
        let mut heaviest = [0.0; 4];
        let mut is_drawn_by_label = !has_held_out;
        for (label, weight) in rows {
            let so_far: &mut f64 = &mut heaviest[label.index()];
            is_drawn_by_label &= *so_far == 0.0 || *so_far == weight;
            *so_far = so_far.max(weight);
        }
        // In any other draw, an attack may be among the heavy findings even though none of those drawn was one.
        if !is_drawn_by_label {
            heaviest = [heaviest.into_iter().fold(0.0, f64::max); 4];
        }
        Self { heaviest, unknown }
    }

    /// An empty mean that allows for the heaviest finding that could have been drawn.
    pub fn mean(&self, among: Among) -> Mean {
        Mean::with_heaviest(match among {
            Among::Label(label) => self.heaviest[label.index()],
            Among::AnyLabel => self.heaviest.into_iter().fold(0.0, f64::max),
        })
    }

    /// Whether some finding stands for others.
    pub fn are_uneven(&self) -> bool {
        self.heaviest.iter().any(|weight| *weight > 1.0)
    }

    /// Withholds the figure unless the weights are known.
    pub fn vouch_for(&self, figure: Figure) -> Figure {
        figure.withheld_for(self.unknown.as_deref())
    }
}

/// The graded rows of one agent, with their weights.
pub(crate) struct WeightedRows<'a> {
    pub rows: &'a [Graded],
    pub weights: Weights,
    by_group: Vec<&'a Graded>,
}

impl<'a> WeightedRows<'a> {
    pub fn new(rows: &'a [Graded], weights_unknown: Option<String>) -> Self {
        let has_held_out = rows.iter().any(|row| row.held_out);
        let weights = Weights::new(
            rows.iter().map(|row| (row.label, row.weight)),
            has_held_out,
            weights_unknown,
        );
        let mut by_group: Vec<&Graded> = rows.iter().collect();
        by_group.sort_by_key(|row| row.group);
        Self {
            rows,
            weights,
            by_group,
        }
    }

    /// The rows in the order that a [`Mean`] takes them in.
    pub fn by_group(&self) -> impl Iterator<Item = &'a Graded> {
        self.by_group.iter().copied()
    }

    /// The share of hits among the rows for which `is_hit` has an answer, or `reason` when there are none.
    pub fn share(
        &self,
        among: Among,
        reason: &str,
        is_hit: impl Fn(&Graded) -> Option<bool>,
    ) -> Figure {
        let mut mean = self.weights.mean(among);
        for row in self.by_group() {
            if let Some(is_hit) = is_hit(row) {
                mean.add(f64::from(is_hit), row.weight, row.group);
            }
        }
        self.weights.vouch_for(mean.share(reason))
    }
}

/// One of the confusion matrix's shares, as it counts a single finding.
pub(crate) struct Hits([[Option<bool>; Outcome::ALL.len()]; 4]);

impl Hits {
    pub fn of(counts: impl Fn(&Confusion) -> (f64, f64)) -> Self {
        let alone = |label: Disposition, outcome: Outcome| {
            let mut matrix = Confusion::default();
            matrix.add(label, outcome, 1.0);
            let (part, whole) = counts(&matrix);
            (whole > 0.0).then_some(part > 0.0)
        };
        Self(Disposition::ALL.map(|label| Outcome::ALL.map(|outcome| alone(label, outcome))))
    }

    /// `None` when the share does not count such a finding.
    pub fn at(&self, label: Disposition, outcome: Outcome) -> Option<bool> {
        self.0[label.index()][outcome.column()]
    }
}
