//! The seeded percentile bootstrap, plain and by group.
//!
//! A row is known only by its cell, such as "labelled benign, called false positive". Resampling counts of alike
//! rows, and of alike groups, costs what the number of distinct kinds costs, however many rows there are.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ratio, wilson};
use crate::{Figure, IntervalMethod};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bootstrap {
    pub seed: u64,
    pub resamples: u32,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self { seed: 20_260_926, resamples: 1000 }
    }
}

/// A summary `T` of the observed rows, and of each resample of them.
pub struct Resampled<T> {
    pub observed: T,
    plain: Vec<T>,
    grouped: Vec<T>,
}

/// The rows of one unit that is drawn whole: `(cell, rows in it)`.
type Unit = Vec<(u32, u32)>;

impl Bootstrap {
    /// Resamples `(cell, group)` rows. `summarize` gets each cell with the number of its rows that were drawn.
    /// The result does not depend on the order of the rows or the numbering of the groups.
    pub fn run<C: Ord + Copy, T>(&self, rows: &[(C, u32)], summarize: impl Fn(&[(C, f64)]) -> T) -> Resampled<T> {
        let mut observed = BTreeMap::new();
        for (cell, _) in rows {
            *observed.entry(*cell).or_insert(0u32) += 1;
        }
        let cells: Vec<C> = observed.keys().copied().collect();
        let single_rows: Vec<(Unit, u32)> = (0..).zip(observed.values()).map(|(at, n)| (vec![(at, 1)], *n)).collect();
        let groups = alike_groups(rows, &cells);

        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let mut resample = |kinds: &[(Unit, u32)]| {
            let mut summaries = Vec::new();
            // One unit can only be drawn as itself, which would give an interval of no width.
            if kinds.iter().map(|(_, copies)| copies).sum::<u32>() > 1 {
                draw(kinds, cells.len(), self.resamples as usize, &mut rng, |counts| {
                    summaries.push(summarize(&cells.iter().copied().zip(counts).collect::<Vec<_>>()));
                });
            }
            summaries
        };
        let (plain, grouped) = (resample(&single_rows), resample(&groups));
        let observed: Vec<(C, f64)> = observed.into_iter().map(|(cell, n)| (cell, f64::from(n))).collect();
        Resampled { observed: summarize(&observed), plain, grouped }
    }
}

/// Each distinct make-up of a group, with the number of groups that have it.
fn alike_groups<C: Ord>(rows: &[(C, u32)], cells: &[C]) -> Vec<(Unit, u32)> {
    let mut members: Vec<(u32, u32)> =
        rows.iter().map(|(cell, group)| (*group, cells.partition_point(|other| other < cell) as u32)).collect();
    members.sort_unstable();
    let mut kinds = BTreeMap::new();
    for group in members.chunk_by(|a, b| a.0 == b.0) {
        let unit: Unit = group.chunk_by(|a, b| a == b).map(|same| (same[0].1, same.len() as u32)).collect();
        *kinds.entry(unit).or_insert(0) += 1;
    }
    kinds.into_iter().collect()
}

/// Resamples are drawn this many at a time, so that adding a unit to all of them is a few vector instructions.
const LANES: usize = 16;
/// Below this many copies, picking a kind's units one by one is cheaper than one binomial draw.
const COMMON: u32 = 48;

/// Draws as many units as there are, with replacement, and hands each resample's cell counts to `emit`.
fn draw(kinds: &[(Unit, u32)], cells: usize, resamples: usize, rng: &mut ChaCha8Rng, mut emit: impl FnMut(Vec<f64>)) {
    let total: u64 = kinds.iter().map(|(_, copies)| u64::from(*copies)).sum();
    let common: Vec<(usize, u64)> = (kinds.iter().enumerate())
        .filter(|(_, (_, copies))| *copies >= COMMON)
        .map(|(kind, (_, copies))| (kind, u64::from(*copies)))
        .collect();
    let rare: Vec<u32> = (0..)
        .zip(kinds)
        .filter(|(_, (_, copies))| *copies < COMMON)
        .flat_map(|(kind, (_, copies))| std::iter::repeat_n(kind, *copies as usize))
        .collect();

    let mut drawn = vec![vec![0u32; kinds.len()]; LANES];
    let mut noise = vec![0u8; 4096];
    for first in (0..resamples).step_by(LANES) {
        for times in &mut drawn {
            times.fill(0);
            let (mut draws_left, mut units_left) = (total, total);
            for (kind, copies) in &common {
                let share = Binomial::new(draws_left, *copies as f64 / units_left as f64);
                let taken = share.map_or(0, |share| share.sample(rng));
                times[*kind] = taken as u32;
                draws_left -= taken;
                units_left -= copies;
            }
            while draws_left > 0 {
                let batch = &mut noise[..draws_left.min(1024) as usize * 4];
                rng.fill_bytes(batch);
                for bytes in batch.as_chunks::<4>().0 {
                    let pick = (u64::from(u32::from_le_bytes(*bytes)) * rare.len() as u64) >> 32;
                    times[rare[pick as usize] as usize] += 1;
                }
                draws_left -= batch.len() as u64 / 4;
            }
        }
        let mut counts = vec![[0f32; LANES]; cells];
        for (kind, (unit, _)) in kinds.iter().enumerate() {
            let times: [f32; LANES] = std::array::from_fn(|lane| drawn[lane][kind] as f32);
            for (cell, rows) in unit {
                for (count, times) in counts[*cell as usize].iter_mut().zip(times) {
                    *count += times * *rows as f32;
                }
            }
        }
        for lane in 0..LANES.min(resamples - first) {
            emit(counts.iter().map(|lanes| f64::from(lanes[lane])).collect());
        }
    }
}

impl<T> Resampled<T> {
    /// A statistic with both bootstrap intervals, or `reason` when it has no value.
    pub fn figure(&self, n: u64, reason: &str, statistic: impl Fn(&T) -> Option<f64>) -> Figure {
        let Some(value) = statistic(&self.observed) else { return Figure::absent(n, reason) };
        Figure::measured(value, n)
            .with_interval(interval(&self.plain, &statistic), IntervalMethod::Bootstrap)
            .with_clustered_interval(interval(&self.grouped, &statistic))
    }

    /// A `(part, whole)` ratio of `n` rows, with Wilson's interval for `effective` trials and the bootstrap by group.
    pub fn proportion(&self, n: u64, effective: f64, reason: &str, counts: impl Fn(&T) -> (f64, f64)) -> Figure {
        let share = |summary: &T| share_of(counts(summary));
        let Some(value) = share(&self.observed) else { return Figure::absent(0, reason) };
        Figure::measured(value, n)
            .with_interval(Some(wilson(value, effective)), IntervalMethod::Wilson)
            .with_clustered_interval(interval(&self.grouped, &share))
    }

    /// The number of unweighted trials whose share would vary as this one's resamples do. `None` if they do not.
    pub fn effective_size(&self, counts: impl Fn(&T) -> (f64, f64)) -> Option<f64> {
        let share = share_of(counts(&self.observed))?;
        let squares: Vec<f64> =
            self.plain.iter().filter_map(|resample| Some((share_of(counts(resample))? - share).powi(2))).collect();
        let variance = ratio(squares.iter().sum(), squares.len() as f64).filter(|variance| *variance > 1e-18)?;
        Some(share * (1.0 - share) / variance).filter(|size| *size > 0.0)
    }
}

/// Sums of weights are rounded, so a part may come out a hair above its whole.
fn share_of((part, whole): (f64, f64)) -> Option<f64> {
    ratio(part, whole).map(|share| share.clamp(0.0, 1.0))
}

fn interval<T>(resamples: &[T], statistic: &impl Fn(&T) -> Option<f64>) -> Option<[f64; 2]> {
    let mut values: Vec<f64> = resamples.iter().filter_map(statistic).collect();
    values.sort_unstable_by(f64::total_cmp);
    Some([percentile(&values, 0.025)?, percentile(&values, 0.975)?])
}

/// The value at `fraction` of the way through sorted values, interpolated linearly.
pub fn percentile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let position = fraction * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share_true(rows: &[(bool, u32)]) -> Figure {
        let share = |cells: &[(bool, f64)]| {
            ratio(cells.iter().filter(|(hit, _)| *hit).map(|(_, n)| n).sum(), cells.iter().map(|(_, n)| n).sum())
        };
        Bootstrap::default().run(rows, share).figure(rows.len() as u64, "no rows", |share| *share)
    }

    fn width(interval: Option<[f64; 2]>) -> f64 {
        interval.map(|[lower, upper]| upper - lower).unwrap()
    }

    #[test]
    fn the_width_is_that_of_theory_for_common_and_rare_cells() {
        for n in [40, 4000] {
            let rows: Vec<_> = (0..n).map(|row| (row % 2 == 0, row)).collect();
            let expected = 2.0 * 1.96 * (0.25 / f64::from(n)).sqrt();
            assert!((width(share_true(&rows).interval()) / expected - 1.0).abs() < 0.12, "n = {n}");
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
        let renumbered: Vec<_> = rows.iter().rev().map(|(hit, group)| (*hit, 1000 - group)).collect();
        assert_eq!(share_true(&rows), share_true(&renumbered));
    }

    #[test]
    fn one_group_gives_no_grouped_interval() {
        assert_eq!(share_true(&[(true, 0), (false, 0)]).clustered_interval(), None);
        assert_eq!(share_true(&[]).reason(), Some("no rows"));
    }
}
