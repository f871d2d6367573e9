//! The seeded percentile bootstrap, plain and by group.
//!
//! A row is known only by its cell, such as "labelled benign, called false positive". Resampling counts of alike
//! rows, and of alike groups, costs what the number of distinct kinds costs, however many rows there are.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draw::{UnitKind, draw};
use super::mean::Units;
use crate::figure::{Figure, IntervalMethod};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bootstrap {
    pub seed: u64,
    pub resamples: u32,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self {
            seed: 20_260_926,
            resamples: 1000,
        }
    }
}

/// A summary `T` of the observed rows, and of each resample of them.
pub struct Resampled<T> {
    pub observed: T,
    plain: Vec<T>,
    grouped: Vec<T>,
    unseen: Vec<Unseen<T>>,
}

/// What the rows of one label may hide. Resampling draws only what was seen, so by itself it takes a few rows that
/// agree for proof that all would.
pub struct Unseen<T> {
    pub units: Units,
    /// Each is the observed summary with as much of the label as could have gone unseen moved into one cell.
    pub summaries: Vec<T>,
    /// The share of all rows that could have gone unseen, over that share for this label.
    pub scale_to_all_rows: f64,
}

impl Bootstrap {
    /// Resamples `(cell, group)` rows. `summarize` gets each cell with the number of its rows that were drawn.
    /// The result does not depend on the order of the rows or the numbering of the groups.
    pub fn run<C: Ord + Copy, T>(
        &self,
        rows: &[(C, u32)],
        summarize: impl Fn(&[(C, f64)]) -> T,
    ) -> Resampled<T> {
        let mut observed = BTreeMap::new();
        for (cell, _) in rows {
            *observed.entry(*cell).or_insert(0u32) += 1;
        }
        let cells: Vec<C> = observed.keys().copied().collect();
        let single_rows: Vec<UnitKind> = (0..)
            .zip(observed.values())
            .map(|(cell, rows)| UnitKind {
                rows_by_cell: vec![(cell, 1)],
                copies: *rows,
            })
            .collect();
        let groups = alike_groups(rows, &cells);

        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let resamples = self.resamples as usize;
        let mut resample = |kinds: &[UnitKind]| {
            let mut summaries = Vec::new();
            let units: u32 = kinds.iter().map(|kind| kind.copies).sum();
            // One unit can only be drawn as itself, which would give an interval of no width.
            if units > 1 {
                draw(kinds, cells.len(), resamples, &mut rng, |counts| {
                    let drawn: Vec<(C, f64)> = cells.iter().copied().zip(counts).collect();
                    summaries.push(summarize(&drawn));
                });
            }
            summaries
        };
        let plain = resample(&single_rows);
        let grouped = resample(&groups);
        let observed: Vec<(C, f64)> = observed
            .into_iter()
            .map(|(cell, n)| (cell, f64::from(n)))
            .collect();
        Resampled {
            observed: summarize(&observed),
            plain,
            grouped,
            unseen: Vec::new(),
        }
    }
}

/// Each distinct make-up of a group, with the number of groups that have it.
fn alike_groups<C: Ord>(rows: &[(C, u32)], cells: &[C]) -> Vec<UnitKind> {
    let mut members: Vec<(u32, u32)> = rows
        .iter()
        .map(|(cell, group)| (*group, cells.partition_point(|other| other < cell) as u32))
        .collect();
    members.sort_unstable();
    let mut kinds = BTreeMap::new();
    for group in members.chunk_by(|a, b| a.0 == b.0) {
        let rows_by_cell: Vec<(u32, u32)> = group
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0].1, same.len() as u32))
            .collect();
        *kinds.entry(rows_by_cell).or_insert(0) += 1;
    }
    kinds
        .into_iter()
        .map(|(rows_by_cell, copies)| UnitKind {
            rows_by_cell,
            copies,
        })
        .collect()
}

impl<T> Resampled<T> {
    #[must_use]
    pub fn with_unseen(self, unseen: Vec<Unseen<T>>) -> Self {
        Self { unseen, ..self }
    }

    /// A statistic that lies within `range`, with both intervals, or `reason` when it has no value.
    pub fn figure(
        &self,
        n: u64,
        reason: &str,
        range: [f64; 2],
        statistic: impl Fn(&T) -> Option<f64>,
    ) -> Figure {
        let Some(value) = statistic(&self.observed) else {
            return Figure::absent(n, reason);
        };
        let fall = |summary: &T| Some(value - statistic(summary)?);
        let rise = |summary: &T| Some(statistic(summary)? - value);
        with_intervals(Figure::measured(value, n), range, |units| {
            [
                value - self.margin(units, fall),
                value + self.margin(units, rise),
            ]
        })
    }

    /// A sum of absolute gaps, from 0 to 1. Noise only adds to such a sum, so its resamples lie above the truth. The
    /// lower end comes from their `distance` to the observed summary instead.
    pub fn sum_of_gaps(
        &self,
        n: u64,
        reason: &str,
        statistic: impl Fn(&T) -> Option<f64>,
        distance: impl Fn(&T, &T) -> Option<f64>,
    ) -> Figure {
        let Some(value) = statistic(&self.observed) else {
            return Figure::absent(n, reason);
        };
        let fall = |summary: &T| distance(&self.observed, summary);
        let rise = |summary: &T| Some(statistic(summary)? - value);
        with_intervals(Figure::measured(value, n), [0.0, 1.0], |units| {
            [
                value - self.margin(units, fall),
                value + self.margin(units, rise),
            ]
        })
    }

    /// Widens a figure's interval by group to the percentiles of `statistic`, where those reach further.
    pub fn widen(&self, figure: Figure, statistic: impl Fn(&T) -> Option<f64>) -> Figure {
        let values = sorted(&self.grouped, statistic);
        let widened = figure.clustered_interval().map(|[lower, upper]| {
            [
                percentile(&values, TAIL).map_or(lower, |end| end.min(lower)),
                percentile(&values, 1.0 - TAIL).map_or(upper, |end| end.max(upper)),
            ]
        });
        figure.with_clustered_interval(widened)
    }

    /// How far an interval reaches on one side. What the resamples show and what may be unseen add as variances do,
    /// which for a plain share comes close to Wilson's interval.
    fn margin(&self, units: Units, shift: impl Fn(&T) -> Option<f64>) -> f64 {
        let resamples = match units {
            Units::Observations => &self.plain,
            Units::Groups => &self.grouped,
        };
        // One group is never resampled, and shows nothing of how groups differ.
        if units == Units::Groups && resamples.is_empty() {
            return f64::INFINITY;
        }
        let resampled = percentile(&sorted(resamples, &shift), 1.0 - TAIL)
            .unwrap_or(0.0)
            .max(0.0);
        let mut labels_apart: f64 = 0.0;
        let mut labels_together = 0.0;
        for label in self.unseen.iter().filter(|label| label.units == units) {
            let furthest = label
                .summaries
                .iter()
                .filter_map(&shift)
                .fold(0.0, f64::max);
            labels_apart = labels_apart.hypot(furthest);
            labels_together += furthest * label.scale_to_all_rows;
        }
        // One group can hold several labels, and then they go wrong together.
        resampled.hypot(labels_apart).max(labels_together)
    }
}

/// What a 95% interval leaves out on each side.
const TAIL: f64 = 0.025;

fn with_intervals(
    figure: Figure,
    [least, most]: [f64; 2],
    interval: impl Fn(Units) -> [f64; 2],
) -> Figure {
    let within_range = |units| Some(interval(units).map(|end| end.clamp(least, most)));
    figure
        .with_interval(within_range(Units::Observations), IntervalMethod::Bootstrap)
        .with_clustered_interval(within_range(Units::Groups))
}

fn sorted<T>(resamples: &[T], statistic: impl Fn(&T) -> Option<f64>) -> Vec<f64> {
    let mut values: Vec<f64> = resamples.iter().filter_map(statistic).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The value at `fraction` of the way through sorted values, interpolated linearly.
pub fn percentile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let position = fraction * sorted.len().checked_sub(1)? as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    Some(below + (above - below) * position.fract())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::ratio;

    fn share_true(rows: &[(bool, u32)]) -> Figure {
        let share = |cells: &[(bool, f64)]| {
            ratio(
                cells.iter().filter(|(hit, _)| *hit).map(|(_, n)| n).sum(),
                cells.iter().map(|(_, n)| n).sum(),
            )
        };
        Bootstrap::default().run(rows, share).figure(
            rows.len() as u64,
            "no rows",
            [0.0, 1.0],
            |share| *share,
        )
    }

    fn width(interval: Option<[f64; 2]>) -> f64 {
        interval.map(|[lower, upper]| upper - lower).unwrap()
    }

    #[test]
    fn the_width_is_that_of_theory_for_common_and_rare_cells() {
        for n in [40, 4000] {
            let rows: Vec<_> = (0..n).map(|row| (row % 2 == 0, row)).collect();
            let expected = 2.0 * 1.96 * (0.25 / f64::from(n)).sqrt();
            assert!(
                (width(share_true(&rows).interval()) / expected - 1.0).abs() < 0.12,
                "n = {n}"
            );
        }
    }

    #[test]
    fn copies_within_a_group_do_not_narrow_the_grouped_interval() {
        let rows: Vec<_> = (0..2500).map(|row| (row / 25 % 2 == 0, row / 25)).collect();
        let figure = share_true(&rows);
        let widening = width(figure.clustered_interval()) / width(figure.interval());
        assert!((4.2..5.8).contains(&widening), "{widening}");
    }

    #[test]
    fn order_and_group_numbers_do_not_matter() {
        let rows: Vec<_> = (0..300).map(|row| (row % 7 < 3, row % 41)).collect();
        let renumbered: Vec<_> = rows
            .iter()
            .rev()
            .map(|(hit, group)| (*hit, 1000 - group))
            .collect();
        assert_eq!(share_true(&rows), share_true(&renumbered));
    }

    #[test]
    fn one_group_rules_nothing_out() {
        assert_eq!(
            share_true(&[(true, 0), (false, 0)]).clustered_interval(),
            Some([0.0, 1.0])
        );
        assert_eq!(share_true(&[]).reason(), Some("no rows"));
    }
}
