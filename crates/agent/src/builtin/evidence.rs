//! How past findings that share a value were labelled, and the numbers that the trees make of it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::features::{Description, hash};
use super::{Counts, Probabilities, smoothed, total};

const COLUMNS_USED: usize = 20;

/// A described finding with the index of its label.
pub(super) type Sample = (Description, usize);

/// Which past findings are counted: all with the value, or only those of the same organization or signature.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    Everywhere,
    Organization,
    Signature,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Clue {
    pub column: String,
    pub scope: Scope,
}

/// The clues worth counting in one history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Clues(pub Vec<Clue>);

/// A finding as keys into [`Evidence`].
pub(super) struct Keys {
    organization: u64,
    rule: u64,
    pub signature: u64,
    pub clues: Vec<u64>,
    words: Vec<u64>,
}

impl Keys {
    /// Under these, each signature of the organization and of the rule counts once, so that a noisy one does not
    /// speak for the others.
    fn breadth(&self) -> [u64; 2] {
        [self.organization, self.rule].map(|key| hash(key, "signatures"))
    }
}

impl Clues {
    /// Picks the columns that best predict the label of a finding that is left out of its own count.
    pub fn choose(samples: &[Sample]) -> Self {
        let mut by_column: BTreeMap<&str, BTreeMap<&str, Counts>> = BTreeMap::new();
        let mut overall = [0; 4];
        for (description, label) in samples {
            overall[*label] += 1;
            for (column, value) in &description.values {
                by_column
                    .entry(column)
                    .or_default()
                    .entry(value)
                    .or_default()[*label] += 1;
            }
        }
        let prior = smoothed(&overall, &[0.25; 4], 1.0);
        let gain = |counts: &Counts| -> f64 {
            let left_out = |class: usize| {
                (f64::from(counts[class] - 1) + 4.0 * prior[class]) / f64::from(total(counts) + 3)
            };
            (0..4)
                .filter(|class| counts[*class] > 0)
                .map(|class| f64::from(counts[class]) * (left_out(class) / prior[class]).ln())
                .sum()
        };
        let repeats_and_varies = |values: &BTreeMap<&str, Counts>| {
            values.values().any(|counts| total(counts) > 1)
                && values.values().all(|counts| *counts != overall)
        };
        let mut ranked: Vec<(f64, &str)> = (by_column.iter())
            .filter(|(column, values)| {
                !["rule_id", "organization"].contains(column) && repeats_and_varies(values)
            })
            .map(|(column, values)| (values.values().map(gain).sum(), *column))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let several_organizations = samples
            .windows(2)
            .any(|pair| pair[0].0.organization != pair[1].0.organization);
        let scopes = [
            Some(Scope::Everywhere),
            several_organizations.then_some(Scope::Organization),
            Some(Scope::Signature),
        ];
        let clues = |column: &str| {
            scopes.map(|scope| {
                scope.map(|scope| Clue {
                    column: column.to_owned(),
                    scope,
                })
            })
        };
        Self(
            ranked
                .into_iter()
                .take(COLUMNS_USED)
                .flat_map(|(_, column)| clues(column))
                .flatten()
                .collect(),
        )
    }

    pub fn keys(&self, description: &Description) -> Keys {
        let Description {
            organization, rule, ..
        } = *description;
        let signature = hash(organization ^ rule.rotate_left(1), "");
        let key = |clue: &Clue| {
            let within = match clue.scope {
                Scope::Everywhere => 3,
                Scope::Organization => organization,
                Scope::Signature => signature,
            };
            hash(
                hash(within, &clue.column),
                description
                    .values
                    .get(&clue.column)
                    .map_or("", String::as_str),
            )
        };
        Keys {
            organization,
            rule,
            signature,
            clues: self.0.iter().map(key).collect(),
            words: description.words.clone(),
        }
    }
}

/// The labels of the findings under one key, and for each label the latest of them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tally(pub Counts, pub [u32; 4]);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    overall: Counts,
    tallies: HashMap<u64, Tally>,
}

/// What the evidence says of one finding.
pub(super) struct Reading {
    /// From the organization and the rule alone.
    pub base: Probabilities,
    /// For each clue and summary of clues: the estimate, and how many findings it rests on.
    estimates: Vec<(Probabilities, f64)>,
}

impl Evidence {
    /// Counts `(index of the example, its keys, its label)`.
    pub fn count<'a>(rows: impl Iterator<Item = (usize, &'a Keys, usize)>) -> Self {
        let (mut evidence, mut signatures) = (Self::default(), HashMap::new());
        for (index, keys, label) in rows {
            evidence.overall[label] += 1;
            signatures.insert(keys.signature, keys.breadth());
            for key in [&keys.organization, &keys.rule, &keys.signature]
                .into_iter()
                .chain(&keys.clues)
                .chain(&keys.words)
            {
                let Tally(counts, latest) = evidence.tallies.entry(*key).or_default();
                counts[label] += 1;
                latest[label] = index as u32;
            }
        }
        for (signature, wider) in signatures {
            let counts = evidence.tally(signature).0;
            let commonest = (0..4)
                .rev()
                .max_by_key(|class| counts[*class])
                .unwrap_or_default();
            wider
                .into_iter()
                .for_each(|key| evidence.tallies.entry(key).or_default().0[commonest] += 1);
        }
        evidence
    }

    pub fn tally(&self, key: u64) -> Tally {
        self.tallies.get(&key).copied().unwrap_or_default()
    }

    pub fn read(&self, keys: &Keys, clues: &Clues) -> Reading {
        let estimate = |key: u64, prior: &Probabilities| {
            let counts = self.tally(key).0;
            (smoothed(&counts, prior, 1.0), f64::from(total(&counts)))
        };
        let overall = smoothed(&self.overall, &[0.25; 4], 1.0);
        let (organization, rule) = (
            estimate(keys.organization, &overall),
            estimate(keys.rule, &overall),
        );
        let signature = estimate(
            keys.signature,
            &normalized(std::array::from_fn(|class| {
                organization.0[class] * rule.0[class] / overall[class]
            })),
        );

        let by_clue = keys
            .clues
            .iter()
            .zip(&clues.0)
            .map(|(key, clue)| match clue.scope {
                Scope::Everywhere => estimate(*key, &overall),
                Scope::Organization => estimate(*key, &organization.0),
                Scope::Signature => estimate(*key, &signature.0),
            });
        let mut estimates: Vec<_> = by_clue.collect();
        let words: Vec<_> = keys
            .words
            .iter()
            .map(|key| estimate(*key, &overall))
            .collect();
        let summaries = [
            summarize(&estimates, &signature.0),
            summarize(&words, &overall),
        ];
        estimates.extend(
            [organization, rule, signature]
                .into_iter()
                .chain(summaries.into_iter().flatten()),
        );
        estimates.extend(keys.breadth().map(|key| estimate(key, &overall)));
        Reading {
            base: signature.0,
            estimates,
        }
    }
}

pub(super) fn normalized(weights: Probabilities) -> Probabilities {
    let sum: f64 = weights.iter().sum();
    weights.map(|weight| weight / sum)
}

/// The mean of the estimates that rest on anything, with rare values counting for more; then their extremes.
fn summarize(
    estimates: &[(Probabilities, f64)],
    otherwise: &Probabilities,
) -> [(Probabilities, f64); 3] {
    let seen = || estimates.iter().filter(|(_, n)| *n > 0.0);
    let Some(rarest) = seen().map(|(_, n)| *n).reduce(f64::min) else {
        return [(*otherwise, 0.0); 3];
    };
    let mean = normalized(std::array::from_fn(|class| {
        seen().map(|(shares, n)| shares[class] / n.sqrt()).sum()
    }));
    let highest =
        std::array::from_fn(|class| seen().map(|(shares, _)| shares[class]).fold(0.0, f64::max));
    let lowest =
        std::array::from_fn(|class| seen().map(|(shares, _)| shares[class]).fold(1.0, f64::min));
    [
        (mean, seen().count() as f64),
        (highest, rarest),
        (lowest, (estimates.len() - seen().count()) as f64),
    ]
}

impl Reading {
    /// The inputs of the trees, for the labels that the history has.
    pub fn features<'a>(&'a self, classes: &'a [usize]) -> impl Iterator<Item = f64> + 'a {
        self.estimates
            .iter()
            .flat_map(move |(shares, n)| classes.iter().map(|class| shares[*class]).chain([*n]))
    }
}
