//! Rates over cases, with intervals that respect the templates that they share.

use std::collections::HashMap;

use probative_core::Figure;
use probative_core::stats::{Bootstrap, Mean, mcnemar_p_value, ratio};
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
            *self
                .numbers
                .entry(text.to_owned())
                .or_insert(self.texts.len() as u32 - 1)
        })
    }
}

/// The mean `value` of `(case, group)` rows. `estimate` gives its score intervals, and a bootstrap of the groups
/// may widen the one by group.
fn mean_of<C: Ord + Copy>(
    bootstrap: Bootstrap,
    rows: &[(C, u32)],
    value: impl Fn(&C) -> f64,
    estimate: impl Fn(Mean) -> Figure,
) -> Figure {
    let figure = estimate(Mean::of(
        rows.iter().map(|(case, group)| (value(case), *group)),
    ));
    let resampled = bootstrap.run(rows, |cells| {
        let sum = cells.iter().map(|(case, count)| value(case) * count).sum();
        ratio(sum, cells.iter().map(|(_, count)| count).sum())
    });
    resampled.widen(figure, |mean| *mean)
}

/// The share of `(hit, group)` rows that are hits.
pub(crate) fn rate(bootstrap: Bootstrap, rows: impl Iterator<Item = (bool, u32)>) -> Figure {
    let rows: Vec<(bool, u32)> = rows.collect();
    mean_of(
        bootstrap,
        &rows,
        |hit| f64::from(*hit),
        |mean| mean.share(NONE_DECIDED),
    )
}

/// The chance of a success in `k` tries, from each case's `(tries, successes)`. Cases with fewer tries are left out.
pub(crate) fn within_tries(bootstrap: Bootstrap, cases: &[((u32, u32), u32)], k: u32) -> Figure {
    let cases: Vec<_> = cases
        .iter()
        .copied()
        .filter(|((tries, _), _)| *tries >= k)
        .collect();
    let chance = |(tries, successes): &(u32, u32)| {
        1.0 - (0..k)
            .map(|drawn| {
                f64::from((tries - successes).saturating_sub(drawn)) / f64::from(tries - drawn)
            })
            .product::<f64>()
    };
    mean_of(bootstrap, &cases, chance, |mean| mean.share(NONE_DECIDED))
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
    let change = |(first, second): &(bool, bool)| f64::from(*second) - f64::from(*first);
    Paired {
        first: rate(
            bootstrap,
            pairs.iter().map(|((first, _), group)| (*first, *group)),
        ),
        second: rate(
            bootstrap,
            pairs.iter().map(|((_, second), group)| (*second, *group)),
        ),
        difference: mean_of(bootstrap, pairs, change, |mean| {
            mean.paired_difference("no case was decided in both")
        }),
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
        assert_eq!(
            (chance(1), chance(2), chance(4), chance(5)),
            (Some(0.625), Some(0.5), Some(1.0), None)
        );
    }

    #[test]
    fn repeats_of_two_templates_show_little() {
        let cases: Vec<_> = (0..200).map(|case| ((3, 0), case % 2)).collect();
        assert!(
            within_tries(Bootstrap::default(), &cases, 3)
                .widest_interval()
                .unwrap()[1]
                > 0.6
        );
    }

    #[test]
    fn pairs_that_all_agree_leave_room_for_a_difference() {
        let pairs: Vec<_> = (0..200).map(|case| ((false, false), case % 2)).collect();
        let difference = paired(Bootstrap::default(), &pairs).difference;
        assert!((0.018..0.02).contains(&difference.interval().unwrap()[1]));
        assert!(difference.widest_interval().unwrap()[1] > 0.6);
    }

    #[test]
    fn many_cases_of_two_templates_show_little() {
        let figure = rate(Bootstrap::default(), (0..200).map(|case| (false, case % 2)));
        assert!(figure.interval().unwrap()[1] < 0.02 && figure.widest_interval().unwrap()[1] > 0.6);
    }
}
