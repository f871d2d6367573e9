//! Rates over cases, with intervals that respect the templates that they share.

use std::collections::HashMap;

use probative_core::Figure;
use probative_core::stats::{Bootstrap, effective_count, mcnemar_p_value, ratio, wilson};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) const NONE_DECIDED: &str = "no applicable case was decided";

/// Gives each distinct text a number.
#[derive(Default)]
pub(crate) struct Names {
    numbers: HashMap<String, u32>,
    pub texts: Vec<String>,
}

impl Names {
    pub fn number(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.texts.push(text.to_owned());
            *self.numbers.entry(text.to_owned()).or_insert(self.texts.len() as u32 - 1)
        })
    }
}

fn mean<C>(cells: &[(C, f64)], value: impl Fn(&C) -> f64) -> (f64, f64) {
    cells.iter().fold((0.0, 0.0), |(sum, all), (cell, n)| (sum + value(cell) * n, all + n))
}

/// The share of `(hit, group)` rows that are hits.
pub(crate) fn rate(bootstrap: Bootstrap, rows: impl Iterator<Item = (bool, u32)>) -> Figure {
    let rows: Vec<(bool, u32)> = rows.collect();
    let resampled = bootstrap.run(&rows, |cells| mean(cells, |hit| f64::from(*hit)));
    let figure = resampled.proportion(rows.len() as u64, rows.len() as f64, NONE_DECIDED, |counts| *counts);
    match (figure.value(), figure.clustered_interval()) {
        // Groups that all agree resample to a point, which would claim more than a few groups can show.
        (Some(share), grouped) if grouped.is_none_or(|[lower, upper]| upper - lower < 1e-9) => {
            figure.with_clustered_interval(Some(wilson(share, effective_count(rows.iter().map(|(_, group)| *group)))))
        }
        _ => figure,
    }
}

/// The chance of a success in `k` tries, from each case's `(tries, successes)`. Cases with fewer tries are left out.
pub(crate) fn within_tries(bootstrap: Bootstrap, cases: &[((u32, u32), u32)], k: u32) -> Figure {
    let cases: Vec<_> = cases.iter().copied().filter(|((tries, _), _)| *tries >= k).collect();
    let chance = |(tries, successes): &(u32, u32)| {
        1.0 - (0..k)
            .map(|drawn| f64::from((tries - successes).saturating_sub(drawn)) / f64::from(tries - drawn))
            .product::<f64>()
    };
    bootstrap.run(&cases, |cells| mean(cells, chance)).proportion(
        cases.len() as u64,
        cases.len() as f64,
        NONE_DECIDED,
        |sums| *sums,
    )
}

/// Two rates on the same cases.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Paired {
    pub first: Figure,
    pub second: Figure,
    /// The second less the first.
    pub difference: Figure,
    pub only_first: u64,
    pub only_second: u64,
    /// McNemar's exact test, which takes the pairs to be independent.
    pub p_value: f64,
}

pub(crate) fn paired(bootstrap: Bootstrap, pairs: &[((bool, bool), u32)]) -> Paired {
    let only = |cell: (bool, bool)| pairs.iter().filter(|(pair, _)| *pair == cell).count() as u64;
    let (only_first, only_second) = (only((true, false)), only((false, true)));
    let resampled = bootstrap.run(pairs, |cells| mean(cells, |(first, second)| f64::from(*second) - f64::from(*first)));
    Paired {
        first: rate(bootstrap, pairs.iter().map(|((first, _), group)| (*first, *group))),
        second: rate(bootstrap, pairs.iter().map(|((_, second), group)| (*second, *group))),
        difference: resampled.figure(pairs.len() as u64, "no case was decided in both", |(sum, all)| ratio(*sum, *all)),
        only_first,
        only_second,
        p_value: mcnemar_p_value(only_first, only_second),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_success_in_four_tries_is_met_half_the_time_in_two() {
        let chance = |k| within_tries(Bootstrap::default(), &[((4, 1), 0), ((1, 1), 1)], k).value();
        assert_eq!((chance(1), chance(2), chance(4), chance(5)), (Some(0.625), Some(0.5), Some(1.0), None));
    }

    #[test]
    fn many_cases_of_two_templates_show_little() {
        let figure = rate(Bootstrap::default(), (0..200).map(|case| (false, case % 2)));
        assert!(figure.interval().unwrap()[1] < 0.02 && figure.widest_interval().unwrap()[1] > 0.6);
    }
}
