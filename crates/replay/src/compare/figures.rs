//! Each side's figures on the shared findings, and their paired differences.

use probative_core::stats::{Bootstrap, Confusion, Outcome, ratio};
use probative_core::{Disposition, Figure};
use schemars::JsonSchema;
use serde::Serialize;

use super::pair::Pair;
use crate::score::estimates::{Estimates, Observed, SIGNED, UNSIGNED, possible_outcomes};
use crate::score::metrics::{ATTACK, NO_ANSWERS, NO_ATTACKS};
use crate::score::sheet::Sheet;
use crate::score::weights::{Among, Hits, Weights};

const NONE_SHARED: &str = "no labelled finding is shared";

/// The position of the first side in an array that holds something of each.
pub(super) const FIRST: usize = 0;
/// The position of the second side in such an array.
pub(super) const SECOND: usize = 1;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Compared {
    pub malicious_recall: Figure,
    pub malicious_precision: Figure,
    pub attacks_reaching_a_person: Figure,
    /// Right ÷ labelled.
    pub share_right: Figure,
    pub headline_accuracy: Figure,
    pub two_way_accuracy: Figure,
    pub balanced_accuracy: Figure,
    pub matthews_corrcoef: Figure,
    pub macro_f1: Figure,
    pub abstention_rate: Figure,
}

/// Each side's confusion matrix.
type Both = [Confusion; 2];
/// The part and the whole of one of a matrix's shares.
type Ratio = fn(&Confusion) -> (f64, f64);

/// A figure that is not a share.
struct Statistic {
    value: fn(&Confusion) -> Option<f64>,
    /// The number of findings that it rests on.
    n: fn(&Confusion) -> f64,
    range: [f64; 2],
    reason: &'static str,
}

fn share_right(confusion: &Confusion) -> (f64, f64) {
    let (right, _) = confusion.accuracy();
    (right, confusion.labelled())
}

impl Compared {
    fn new(
        share: impl Fn(Ratio, Among, &str) -> Figure,
        statistic: impl Fn(Statistic) -> Figure,
        withheld: Option<&str>,
    ) -> Self {
        let attacks = Among::Label(ATTACK);
        let all = Among::AnyLabel;
        let mean_over_labels = |value| {
            statistic(Statistic {
                value,
                n: Confusion::labelled,
                range: UNSIGNED,
                reason: NONE_SHARED,
            })
        };
        Self {
            malicious_recall: share(|confusion| confusion.recall(ATTACK), attacks, NO_ATTACKS),
            malicious_precision: share(
                |confusion| confusion.precision(ATTACK),
                all,
                "nothing was called an attack",
            ),
            attacks_reaching_a_person: share(
                Confusion::attacks_reaching_a_person,
                attacks,
                NO_ATTACKS,
            ),
            share_right: share(share_right, all, NONE_SHARED).withheld_for(withheld),
            headline_accuracy: share(Confusion::accuracy, all, NO_ANSWERS).withheld_for(withheld),
            two_way_accuracy: share(Confusion::two_way_accuracy, all, NO_ANSWERS)
                .withheld_for(withheld),
            balanced_accuracy: mean_over_labels(Confusion::balanced_accuracy),
            matthews_corrcoef: statistic(Statistic {
                value: Confusion::matthews_corrcoef,
                n: Confusion::answered_in_table,
                range: SIGNED,
                reason: NO_ANSWERS,
            }),
            macro_f1: mean_over_labels(Confusion::macro_f1),
            abstention_rate: share(Confusion::abstention_rate, all, NONE_SHARED),
        }
    }
}

/// The findings that both sides graded, each with the two outcomes.
pub(super) struct Shared {
    rows: Vec<Observed<[Outcome; 2]>>,
    weights: Weights,
    estimates: Estimates<Both>,
}

fn weight_by_label(rows: impl Iterator<Item = (Disposition, f64)>) -> [f64; 4] {
    let mut totals = [0.0; 4];
    for (label, weight) in rows {
        totals[label.index()] += weight;
    }
    totals
}

/// Weights the shared rows to the window of the side that is a sample, if either is. Two samples may share few rows.
fn weigh(rows: &mut [Observed<[Outcome; 2]>], pairs: &[Pair<'_>], first: &Sheet, second: &Sheet) {
    let first_is_sample = first.rows.iter().any(|row| row.weight != 1.0);
    let second_is_sample = second.rows.iter().any(|row| row.weight != 1.0);
    if !first_is_sample && !second_is_sample {
        return;
    }
    for (row, pair) in rows.iter_mut().zip(pairs) {
        row.weight = if first_is_sample && second_is_sample {
            pair.first.weight.max(pair.second.weight)
        } else if first_is_sample {
            pair.first.weight
        } else {
            pair.second.weight
        };
    }
    let sample = if first_is_sample { first } else { second };
    let in_window = weight_by_label(sample.rows.iter().map(|row| (row.label, row.weight)));
    let shared = weight_by_label(rows.iter().map(|row| (row.label, row.weight)));
    for row in rows {
        row.weight *= in_window[row.label.index()] / shared[row.label.index()];
    }
}

impl Shared {
    pub fn new(pairs: &[Pair<'_>], first: &Sheet, second: &Sheet, bootstrap: Bootstrap) -> Self {
        // Either file may be the one that says which findings belong together.
        let first_knows_rules = pairs.iter().any(|pair| pair.first.rule.is_some());
        let observe = |Pair { first, second }: &Pair<'_>| Observed {
            label: first.label,
            cell: [first.outcome, second.outcome],
            weight: 1.0,
            group: if first_knows_rules {
                first.group
            } else {
                second.group
            },
        };
        let mut rows: Vec<_> = pairs.iter().map(observe).collect();
        weigh(&mut rows, pairs, first, second);
        rows.sort_by_key(|row| row.group);

        let has_held_out = pairs
            .iter()
            .any(|pair| pair.first.held_out || pair.second.held_out);
        let unknown = first
            .weights_unknown
            .clone()
            .or(second.weights_unknown.clone());
        let weights = Weights::new(
            rows.iter().map(|row| (row.label, row.weight)),
            has_held_out,
            unknown,
        );
        let possible: Vec<[Outcome; 2]> = possible_outcomes()
            .flat_map(|first| possible_outcomes().map(move |second| [first, second]))
            .collect();
        let add = |both: &mut Both, label, outcomes: [Outcome; 2], weight| {
            both[FIRST].add(label, outcomes[FIRST], weight);
            both[SECOND].add(label, outcomes[SECOND], weight);
        };
        let estimates = Estimates::new(&rows, &possible, &weights, bootstrap, add);
        Self {
            rows,
            weights,
            estimates,
        }
    }

    pub fn is_weighted(&self) -> bool {
        self.rows.iter().any(|row| row.weight != 1.0)
    }

    /// The figures of the side at [`FIRST`] or [`SECOND`].
    pub fn side(&self, at: usize, withheld: Option<&str>) -> Compared {
        let share = |of: Ratio, among: Among, reason: &str| {
            let hits = Hits::of(of);
            let mut mean = self.weights.mean(among);
            for row in &self.rows {
                if let Some(is_hit) = hits.at(row.label, row.cell[at]) {
                    mean.add(f64::from(is_hit), row.weight, row.group);
                }
            }
            self.weights.vouch_for(mean.share(reason))
        };
        let statistic = |statistic: Statistic| {
            let n = |both: &Both| (statistic.n)(&both[at]);
            let value = |both: &Both| (statistic.value)(&both[at]);
            self.estimates
                .figure(n, statistic.reason, statistic.range, value)
        };
        Compared::new(share, statistic, withheld)
    }

    pub fn differences(&self, withheld: Option<&str>) -> Compared {
        let share =
            |of: Ratio, among: Among, reason: &str| self.difference_of_shares(of, among, reason);
        let statistic = |statistic: Statistic| {
            let [least, most] = statistic.range;
            self.difference(statistic.value, statistic.n, most - least, statistic.reason)
        };
        Compared::new(share, statistic, withheld)
    }

    pub fn difference_in_share_right(&self) -> Figure {
        self.difference_of_shares(share_right, Among::AnyLabel, NONE_SHARED)
    }

    fn difference_of_shares(&self, of: Ratio, among: Among, reason: &str) -> Figure {
        let hits = Hits::of(of);
        let mut changes = self.weights.mean(among);
        for row in &self.rows {
            match row.cell.map(|outcome| hits.at(row.label, outcome)) {
                [Some(first), Some(second)] => {
                    changes.add(f64::from(second) - f64::from(first), row.weight, row.group)
                }
                [None, None] => {}
                // The two shares are of different findings, as two precisions are, so they form no pairs.
                _ => {
                    let share = |confusion: &Confusion| {
                        let (part, whole) = of(confusion);
                        ratio(part, whole)
                    };
                    return self.difference(share, |confusion| of(confusion).1, 1.0, reason);
                }
            }
        }
        self.weights.vouch_for(changes.paired_difference(reason))
    }

    fn difference(
        &self,
        value: impl Fn(&Confusion) -> Option<f64>,
        n: impl Fn(&Confusion) -> f64,
        largest: f64,
        reason: &str,
    ) -> Figure {
        self.estimates.figure(
            |[first, second]| n(first).min(n(second)),
            reason,
            [-largest, largest],
            |[first, second]| Some(value(second)? - value(first)?),
        )
    }
}
