//! How past findings that share a value were labelled, and the numbers that the trees make of it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::clues::{Clues, Keys, Scope};
use super::counts::{Counts, Probabilities, normalized, smoothed, total};

/// The findings under one key. It is stored as a pair, since a fitted agent holds very many.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "StoredTally", into = "StoredTally")]
pub(super) struct Tally {
    pub counts: Counts,
    /// For each label, the index of the latest example that has it.
    pub latest: [u32; 4],
}

type StoredTally = (Counts, [u32; 4]);

impl From<StoredTally> for Tally {
    fn from((counts, latest): StoredTally) -> Self {
        Self { counts, latest }
    }
}

impl From<Tally> for StoredTally {
    fn from(tally: Tally) -> Self {
        (tally.counts, tally.latest)
    }
}

/// An example as it is counted.
pub(super) struct Row {
    /// Its place among the examples.
    pub index: usize,
    pub keys: Keys,
    pub label: usize,
}

/// The tally under each key of a history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Tallies {
    overall: Counts,
    tallies: HashMap<u64, Tally>,
}

/// The share of each label among some past findings.
#[derive(Clone, Copy)]
struct Estimate {
    shares: Probabilities,
    /// How many findings it rests on.
    support: f64,
}

/// What the tallies say of one finding.
pub(super) struct Estimates {
    /// The estimate from the organization and the rule alone.
    pub base: Probabilities,
    /// The estimate of each clue and of each summary of clues, in the order that the trees expect.
    all: Vec<Estimate>,
}

impl Tallies {
    pub fn count<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        let mut counted = Self::default();
        let mut signatures = HashMap::new();
        for Row { index, keys, label } in rows {
            counted.overall[*label] += 1;
            signatures.insert(keys.signature, keys.breadth());
            for key in [&keys.organization, &keys.rule, &keys.signature]
                .into_iter()
                .chain(&keys.clues)
                .chain(&keys.words)
            {
                let tally = counted.tallies.entry(*key).or_default();
                tally.counts[*label] += 1;
                tally.latest[*label] = *index as u32;
            }
        }
        for (signature, wider) in signatures {
            let counts = counted.tally(signature).counts;
            let commonest = (0..4)
                .rev()
                .max_by_key(|class| counts[*class])
                .unwrap_or_default();
            for key in wider {
                counted.tallies.entry(key).or_default().counts[commonest] += 1;
            }
        }
        counted
    }

    pub fn tally(&self, key: u64) -> Tally {
        self.tallies.get(&key).copied().unwrap_or_default()
    }

    fn estimate(&self, key: u64, prior: &Probabilities) -> Estimate {
        let counts = self.tally(key).counts;
        Estimate {
            shares: smoothed(&counts, prior, 1.0),
            support: f64::from(total(&counts)),
        }
    }

    pub fn estimates(&self, keys: &Keys, clues: &Clues) -> Estimates {
        let overall = smoothed(&self.overall, &[0.25; 4], 1.0);
        let organization = self.estimate(keys.organization, &overall);
        let rule = self.estimate(keys.rule, &overall);
        let combined = normalized(std::array::from_fn(|class| {
            organization.shares[class] * rule.shares[class] / overall[class]
        }));
        let signature = self.estimate(keys.signature, &combined);

        let mut all = Vec::new();
        for (key, clue) in keys.clues.iter().zip(&clues.0) {
            let prior = match clue.scope {
                Scope::Everywhere => &overall,
                Scope::Organization => &organization.shares,
                Scope::Signature => &signature.shares,
            };
            all.push(self.estimate(*key, prior));
        }
        let clue_summary = summarize(&all, &signature.shares);
        let words: Vec<_> = keys
            .words
            .iter()
            .map(|key| self.estimate(*key, &overall))
            .collect();
        all.extend([organization, rule, signature]);
        all.extend(clue_summary);
        all.extend(summarize(&words, &overall));
        all.extend(keys.breadth().map(|key| self.estimate(key, &overall)));
        Estimates {
            base: signature.shares,
            all,
        }
    }
}

/// The mean of the estimates that rest on anything, with rare values counting for more; then their extremes.
fn summarize(estimates: &[Estimate], otherwise: &Probabilities) -> [Estimate; 3] {
    let seen = || estimates.iter().filter(|estimate| estimate.support > 0.0);
    let Some(rarest) = seen().map(|estimate| estimate.support).reduce(f64::min) else {
        return [Estimate {
            shares: *otherwise,
            support: 0.0,
        }; 3];
    };
    let mean = normalized(std::array::from_fn(|class| {
        seen()
            .map(|estimate| estimate.shares[class] / estimate.support.sqrt())
            .sum()
    }));
    let shares_of = |class: usize| seen().map(move |estimate| estimate.shares[class]);
    let highest = std::array::from_fn(|class| shares_of(class).fold(0.0, f64::max));
    let lowest = std::array::from_fn(|class| shares_of(class).fold(1.0, f64::min));
    let unseen = estimates.len() - seen().count();
    [
        Estimate {
            shares: mean,
            support: seen().count() as f64,
        },
        Estimate {
            shares: highest,
            support: rarest,
        },
        Estimate {
            shares: lowest,
            support: unseen as f64,
        },
    ]
}

impl Estimates {
    /// The inputs of the trees, for the labels that the history has.
    pub fn features<'a>(&'a self, classes: &'a [usize]) -> impl Iterator<Item = f64> + 'a {
        self.all.iter().flat_map(move |estimate| {
            let shares = classes.iter().map(|class| estimate.shares[*class]);
            shares.chain([estimate.support])
        })
    }
}
