//! The figures that are not shares, such as macro-F1. Their intervals come from one bootstrap.

use std::collections::BTreeMap;

use probative_core::stats::{
    Bootstrap, Calibration, Outcome, Resampled, Units, Unseen, unseen_share,
};
use probative_core::{Disposition, Figure};

use super::weights::{Among, Weights};

/// The range of a statistic such as macro-F1.
pub(crate) const UNSIGNED: [f64; 2] = [0.0, 1.0];
/// The range of a correlation, or of a difference between two unsigned statistics.
pub(crate) const SIGNED: [f64; 2] = [-1.0, 1.0];

/// The outcomes that move a statistic furthest. An error or another word moves none further than these do.
pub(crate) fn possible_outcomes() -> impl Iterator<Item = Outcome> {
    Disposition::ALL
        .into_iter()
        .map(Outcome::from)
        .chain([Outcome::ABSTAINED])
}

/// One row. Its `cell` is all that a summary needs of it besides the label.
pub(crate) struct Observed<C> {
    pub label: Disposition,
    pub cell: C,
    pub weight: f64,
    pub group: u32,
}

/// A summary `T` of the rows, weighted to their window, with its resamples.
pub(crate) struct Estimates<T> {
    resampled: Resampled<T>,
    /// The summary of the rows without their weights. Every `n` comes from here.
    pub unweighted: T,
    weights: Weights,
}

impl<T: Default> Estimates<T> {
    /// The rows are in the order of their groups. `possible` are the cells that an unseen row might be in, and `add`
    /// counts a cell, with a weight, into a summary.
    pub fn new<C: Ord + Copy>(
        rows: &[Observed<C>],
        possible: &[C],
        weights: &Weights,
        bootstrap: Bootstrap,
        add: impl Fn(&mut T, Disposition, C, f64),
    ) -> Self {
        let cells: Vec<_> = rows
            .iter()
            .map(|row| ((row.label, row.cell, row.weight.to_bits()), row.group))
            .collect();
        let resampled = bootstrap.run(&cells, |cells| {
            let mut summary = T::default();
            for ((label, cell, weight), count) in cells.iter().filter(|(_, count)| *count > 0.0) {
                add(&mut summary, *label, *cell, count * f64::from_bits(*weight));
            }
            summary
        });
        let mut unweighted = T::default();
        for row in rows {
            add(&mut unweighted, row.label, row.cell, 1.0);
        }
        let resampled = resampled.with_unseen(unseen(rows, possible, weights, add));
        Self {
            resampled,
            unweighted,
            weights: weights.clone(),
        }
    }

    pub fn observed(&self) -> &T {
        &self.resampled.observed
    }

    /// `n` gives the number of rows that the statistic rests on.
    pub fn figure(
        &self,
        n: impl Fn(&T) -> f64,
        reason: &str,
        range: [f64; 2],
        statistic: impl Fn(&T) -> Option<f64>,
    ) -> Figure {
        self.weights.vouch_for(self.resampled.figure(
            n(&self.unweighted) as u64,
            reason,
            range,
            statistic,
        ))
    }

    pub fn calibration_error(&self, of: impl Fn(&T) -> &Calibration) -> Figure {
        self.weights.vouch_for(self.resampled.sum_of_gaps(
            of(&self.unweighted).weight() as u64,
            "not measured: no answer gave a confidence",
            |summary| of(summary).expected_error(),
            |observed, other| of(observed).distance(of(other)),
        ))
    }
}

/// For each label, the summaries in which as many of its findings as could have gone unseen are in one `possible` cell.
fn unseen<T: Default, C: Ord + Copy>(
    rows: &[Observed<C>],
    possible: &[C],
    weights: &Weights,
    add: impl Fn(&mut T, Disposition, C, f64),
) -> Vec<Unseen<T>> {
    let mut observed: BTreeMap<(Disposition, C), f64> = BTreeMap::new();
    let mut all_rows = weights.mean(Among::AnyLabel);
    let mut by_label = Disposition::ALL.map(|label| weights.mean(Among::Label(label)));
    for row in rows {
        *observed.entry((row.label, row.cell)).or_default() += row.weight;
        all_rows.add(1.0, row.weight, row.group);
        by_label[row.label.index()].add(1.0, row.weight, row.group);
    }
    let mut unseen = Vec::new();
    for (moved_label, its_rows) in Disposition::ALL.into_iter().zip(by_label) {
        if its_rows.count() == 0 {
            continue;
        }
        for units in [Units::Observations, Units::Groups] {
            let share = unseen_share(its_rows.unit_count(units));
            let moved_to = |target: &C| {
                let mut summary = T::default();
                for ((label, cell), weight) in &observed {
                    let kept = if *label == moved_label {
                        1.0 - share
                    } else {
                        1.0
                    };
                    add(&mut summary, *label, *cell, weight * kept);
                }
                add(
                    &mut summary,
                    moved_label,
                    *target,
                    its_rows.weight() * share,
                );
                summary
            };
            let scale_to_all_rows = unseen_share(all_rows.effective_count(units)) / share;
            unseen.push(Unseen {
                units,
                summaries: possible.iter().map(moved_to).collect(),
                scale_to_all_rows,
            });
        }
    }
    unseen
}
