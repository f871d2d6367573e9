//! Rates over cases, with intervals that respect the templates that they share.

use std::collections::HashMap;

use probative_core::Figure;
use probative_core::stats::{Bootstrap, Mean, mcnemar_p_value, ratio};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const NONE_DECIDED: &str = "no applicable case was decided";

/// Gives each distinct text a number.
#[derive(Default)]
pub(crate) struct Names {
    numbers: HashMap<String, u32>,
    pub texts: Vec<String>,
}

impl Names {
    pub fn number(&mut self, text: &str) -> u32 {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        let number = self.texts.len() as u32;
        self.texts.push(text.to_owned());
        self.numbers.insert(text.to_owned(), number);
        number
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

/// How the repeats of one case came out.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Repeats {
    pub tries: u32,
    pub successes: u32,
}

impl Repeats {
    /// The chance that `k` of its tries, drawn without replacement, hold a success.
    fn chance_within(self, k: u32) -> f64 {
        let failures = self.tries - self.successes;
        let mut all_fail = 1.0;
        for drawn in 0..k {
            all_fail *= f64::from(failures.saturating_sub(drawn)) / f64::from(self.tries - drawn);
        }
        1.0 - all_fail
    }
}

/// The chance of a success in `k` tries, from `(case, group)` rows. Cases with fewer tries are left out.
pub(crate) fn within_tries(bootstrap: Bootstrap, cases: &[(Repeats, u32)], k: u32) -> Figure {
    let cases: Vec<_> = cases
        .iter()
        .copied()
        .filter(|(case, _)| case.tries >= k)
        .collect();
    mean_of(
        bootstrap,
        &cases,
        |case| case.chance_within(k),
        |mean| mean.share(NONE_DECIDED),
    )
}

/// Whether one case is a hit under each of two conditions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pair {
    pub first: bool,
    pub second: bool,
}

/// Two rates on the same cases.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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

/// Compares the two rates of `(pair, group)` rows.
pub(crate) fn paired(bootstrap: Bootstrap, pairs: &[(Pair, u32)]) -> Paired {
    let mut only_first = 0;
    let mut only_second = 0;
    for (pair, _) in pairs {
        only_first += u64::from(pair.first && !pair.second);
        only_second += u64::from(pair.second && !pair.first);
    }
    let change = |pair: &Pair| f64::from(pair.second) - f64::from(pair.first);
    Paired {
        first: rate(
            bootstrap,
            pairs.iter().map(|(pair, group)| (pair.first, *group)),
        ),
        second: rate(
            bootstrap,
            pairs.iter().map(|(pair, group)| (pair.second, *group)),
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
        let cases = [
            (
                Repeats {
                    tries: 4,
                    successes: 1,
                },
                0,
            ),
            (
                Repeats {
                    tries: 1,
                    successes: 1,
                },
                1,
            ),
        ];
        let chance = |k| within_tries(Bootstrap::default(), &cases, k).value();
        assert_eq!(chance(1), Some(0.625));
        assert_eq!(chance(2), Some(0.5));
        assert_eq!(chance(4), Some(1.0));
        assert_eq!(chance(5), None);
    }

    #[test]
    fn repeats_of_two_templates_show_little() {
        let blocked = Repeats {
            tries: 3,
            successes: 0,
        };
        let cases: Vec<_> = (0..200).map(|case| (blocked, case % 2)).collect();
        let chance = within_tries(Bootstrap::default(), &cases, 3);
        assert!(chance.widest_interval().unwrap()[1] > 0.6);
    }

    #[test]
    fn pairs_that_all_agree_leave_room_for_a_difference() {
        let pairs: Vec<_> = (0..200).map(|case| (Pair::default(), case % 2)).collect();
        let difference = paired(Bootstrap::default(), &pairs).difference;
        assert!((0.018..0.02).contains(&difference.interval().unwrap()[1]));
        assert!(difference.widest_interval().unwrap()[1] > 0.6);
    }

    #[test]
    fn many_cases_of_two_templates_show_little() {
        let figure = rate(Bootstrap::default(), (0..200).map(|case| (false, case % 2)));
        assert!(figure.interval().unwrap()[1] < 0.02);
        assert!(figure.widest_interval().unwrap()[1] > 0.6);
    }
}
