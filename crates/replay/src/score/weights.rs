//! Figures from rows that may be a sample of their window.

use probative_core::stats::{Bootstrap, Resampled, ratio, wilson};
use probative_core::{Disposition, Figure, IntervalMethod};

/// How many findings of each label the rows stand for. `None` when they are the whole window.
pub(crate) type Population = Option<[f64; 4]>;

/// What one row of each label counts for.
pub(crate) fn weights(population: Population, rows: impl Iterator<Item = (Disposition, f64)>) -> [f64; 4] {
    let Some(population) = population else { return [1.0; 4] };
    let mut drawn = [0.0; 4];
    rows.for_each(|(label, count)| drawn[label.index()] += count);
    std::array::from_fn(|label| ratio(population[label], drawn[label]).unwrap_or(0.0))
}

/// A summary `T` of the rows, weighted to their window, with its resamples.
pub(crate) struct Estimates<T> {
    resampled: Resampled<T>,
    /// Of the rows as they are. Every `n` comes from here.
    pub unweighted: T,
    pub weights: [f64; 4],
    is_sample: bool,
}

impl<T: Default> Estimates<T> {
    /// Each row is `((label, the rest of its cell), group)`. `add` counts a cell, with a weight, into a summary.
    pub fn new<C: Ord + Copy>(
        rows: &[((Disposition, C), u32)],
        population: Population,
        bootstrap: Bootstrap,
        add: impl Fn(&mut T, Disposition, C, f64),
    ) -> Self {
        let resampled = bootstrap.run(rows, |cells| {
            // The window's count of each label is known, so every resample is weighted to it afresh.
            let weights = weights(population, cells.iter().map(|((label, _), count)| (*label, *count)));
            let mut summary = T::default();
            for ((label, cell), count) in cells.iter().filter(|(_, count)| *count > 0.0) {
                add(&mut summary, *label, *cell, count * weights[label.index()]);
            }
            summary
        });
        let mut unweighted = T::default();
        rows.iter().for_each(|((label, cell), _)| add(&mut unweighted, *label, *cell, 1.0));
        let weights = weights(population, rows.iter().map(|((label, _), _)| (*label, 1.0)));
        Self { resampled, unweighted, weights, is_sample: population.is_some() }
    }

    pub fn observed(&self) -> &T {
        &self.resampled.observed
    }

    /// A statistic with bootstrap intervals. `n` gives the number of rows that it rests on.
    pub fn figure(&self, n: impl Fn(&T) -> f64, reason: &str, statistic: impl Fn(&T) -> Option<f64>) -> Figure {
        self.resampled.figure(n(&self.unweighted) as u64, reason, statistic)
    }

    /// A `(part, whole)` share among findings of one label, which all weigh the same.
    pub fn share_of_label(&self, reason: &str, counts: impl Fn(&T) -> (f64, f64)) -> Figure {
        let n = counts(&self.unweighted).1;
        self.resampled.proportion(n as u64, n, reason, counts)
    }

    /// A `(part, whole)` share among findings of any label.
    pub fn share(&self, reason: &str, counts: impl Fn(&T) -> (f64, f64)) -> Figure {
        let n = counts(&self.unweighted).1;
        let heaviest = self.weights.into_iter().fold(1.0, f64::max);
        // At 0 or 1 the resamples do not vary, and the next finding might be of the label that weighs most.
        let effective = match self.is_sample {
            true => self.resampled.effective_size(&counts).unwrap_or(counts(self.observed()).1 / heaviest).min(n),
            false => n,
        };
        self.resampled.proportion(n as u64, effective, reason, counts)
    }
}

/// A share among a few weighted rows, with Wilson's interval at Kish's effective size.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Share {
    pub rows: u64,
    hits: f64,
    weight: f64,
    squares: f64,
}

impl Share {
    pub fn add(&mut self, is_hit: bool, weight: f64) {
        self.rows += 1;
        self.hits += if is_hit { weight } else { 0.0 };
        self.weight += weight;
        self.squares += weight * weight;
    }

    pub fn figure(&self, reason: &str) -> Figure {
        let Some(share) = ratio(self.hits, self.weight) else { return Figure::absent(0, reason) };
        let interval = wilson(share, self.weight * self.weight / self.squares);
        Figure::measured(share, self.rows).with_interval(Some(interval), IntervalMethod::Wilson)
    }
}

impl FromIterator<(bool, f64)> for Share {
    fn from_iter<I: IntoIterator<Item = (bool, f64)>>(rows: I) -> Self {
        let mut share = Self::default();
        rows.into_iter().for_each(|(is_hit, weight)| share.add(is_hit, weight));
        share
    }
}
