//! Chooses the values of a finding by which past findings are counted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counts::{Counts, Probabilities, smoothed, total};
use super::features::{Description, hash};

const COLUMNS_USED: usize = 20;

/// A described finding with the index of its label.
pub(super) struct Sample {
    pub description: Description,
    pub label: usize,
}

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

/// A finding as the keys under which it is counted.
pub(super) struct Keys {
    pub organization: u64,
    pub rule: u64,
    pub signature: u64,
    pub clues: Vec<u64>,
    pub words: Vec<u64>,
}

impl Keys {
    /// The keys under which each signature of the organization, and of the rule, counts once, so
    /// that a noisy one does not speak for the others.
    pub fn breadth(&self) -> [u64; 2] {
        [self.organization, self.rule].map(|key| hash(key, "signatures"))
    }
}

/// How much better than `prior` these counts predict each of their findings when it is left out.
fn gain(counts: &Counts, prior: &Probabilities) -> f64 {
    let left_out = |class: usize| {
        (f64::from(counts[class] - 1) + 4.0 * prior[class]) / f64::from(total(counts) + 3)
    };
    (0..4)
        .filter(|class| counts[*class] > 0)
        .map(|class| f64::from(counts[class]) * (left_out(class) / prior[class]).ln())
        .sum()
}

/// The columns that tell anything about the label, the most telling first.
fn ranked_columns(samples: &[Sample]) -> Vec<&str> {
    let mut by_column: BTreeMap<&str, BTreeMap<&str, Counts>> = BTreeMap::new();
    let mut overall = [0; 4];
    for Sample { description, label } in samples {
        overall[*label] += 1;
        for (column, value) in &description.values {
            let by_value = by_column.entry(column).or_default();
            by_value.entry(value).or_default()[*label] += 1;
        }
    }
    let prior = smoothed(&overall, &[0.25; 4], 1.0);
    let mut ranked: Vec<(f64, &str)> = Vec::new();
    for (column, by_value) in by_column {
        let is_counted_anyway = matches!(column, "rule_id" | "organization");
        let repeats = by_value.values().any(|counts| total(counts) > 1);
        let varies = by_value.values().all(|counts| *counts != overall);
        if !is_counted_anyway && repeats && varies {
            let gains = by_value.values().map(|counts| gain(counts, &prior));
            ranked.push((gains.sum(), column));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, column)| column).collect()
}

impl Clues {
    /// Picks the columns that best predict the label of a finding that is left out of its own count.
    pub fn choose(samples: &[Sample]) -> Self {
        let has_several_organizations = samples
            .windows(2)
            .any(|pair| pair[0].description.organization != pair[1].description.organization);
        let scopes: &[Scope] = if has_several_organizations {
            &[Scope::Everywhere, Scope::Organization, Scope::Signature]
        } else {
            &[Scope::Everywhere, Scope::Signature]
        };
        let mut clues = Vec::new();
        for column in ranked_columns(samples).into_iter().take(COLUMNS_USED) {
            for scope in scopes {
                clues.push(Clue {
                    column: column.to_owned(),
                    scope: *scope,
                });
            }
        }
        Self(clues)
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
            let value = description
                .values
                .get(&clue.column)
                .map_or("", String::as_str);
            hash(hash(within, &clue.column), value)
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
