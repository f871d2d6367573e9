//! Chooses the values of a finding by which past findings are counted.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use probative_core::{Finding, Result};
use serde::{Deserialize, Serialize};

use super::counts::{Counts, Probabilities, smoothed, total};
use super::features::{Description, for_each_value, hash, organization_of};

const COLUMNS_USED: usize = 20;

#[derive(Default)]
struct Column {
    /// For each example that has it, the hash of its first value and the index of its label.
    cells: Vec<(u64, usize)>,
    /// The number of the last such example, counted from 1.
    last_example: u32,
}

/// What the examples show about each of their columns.
#[derive(Default)]
pub(super) struct Survey {
    overall: Counts,
    columns: HashMap<String, Column>,
    last_organization: Option<u64>,
    has_several_organizations: bool,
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

/// The counts of the labels under each of a column's values.
fn counts_by_value(mut cells: Vec<(u64, usize)>) -> Vec<Counts> {
    cells.sort_unstable();
    let mut by_value = Vec::new();
    for same_value in cells.chunk_by(|one, other| one.0 == other.0) {
        let mut counts = [0; 4];
        for (_, label) in same_value {
            counts[*label] += 1;
        }
        by_value.push(counts);
    }
    // A sum over them then does not depend on the hashes, down to its last bit.
    by_value.sort_unstable();
    by_value
}

impl Survey {
    pub fn add(&mut self, finding: &Finding, label: usize) -> Result<()> {
        self.overall[label] += 1;
        let example = total(&self.overall);
        let organization = organization_of(finding);
        let last = self.last_organization.replace(organization);
        self.has_several_organizations |= last.is_some_and(|last| last != organization);
        for_each_value(finding, |name, value| {
            let column = self.columns.entry(name.to_owned()).or_default();
            if column.last_example != example {
                column.last_example = example;
                let value = BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
                column.cells.push((value, label));
            }
        })
    }

    /// The columns that tell anything about the label, the most telling first.
    fn ranked_columns(self) -> Vec<String> {
        let prior = smoothed(&self.overall, &[0.25; 4], 1.0);
        let mut ranked: Vec<(f64, String)> = Vec::new();
        for (column, Column { cells, .. }) in self.columns {
            let by_value = counts_by_value(cells);
            let is_counted_anyway = matches!(column.as_str(), "rule_id" | "organization");
            let repeats = by_value.iter().any(|counts| total(counts) > 1);
            let varies = by_value.iter().all(|counts| *counts != self.overall);
            if !is_counted_anyway && repeats && varies {
                let gains = by_value.iter().map(|counts| gain(counts, &prior));
                ranked.push((gains.sum(), column));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        ranked.into_iter().map(|(_, column)| column).collect()
    }
}

impl Clues {
    /// Picks the columns that best predict the label of a finding that is left out of its own count.
    pub fn choose(survey: Survey) -> Self {
        let scopes: &[Scope] = if survey.has_several_organizations {
            &[Scope::Everywhere, Scope::Organization, Scope::Signature]
        } else {
            &[Scope::Everywhere, Scope::Signature]
        };
        let mut clues = Vec::new();
        for column in survey.ranked_columns().into_iter().take(COLUMNS_USED) {
            for scope in scopes {
                clues.push(Clue {
                    column: column.clone(),
                    scope: *scope,
                });
            }
        }
        Self(clues)
    }

    pub fn describe(&self, finding: &Finding) -> Result<Description> {
        let mut columns: Vec<&str> = self.0.iter().map(|clue| clue.column.as_str()).collect();
        columns.dedup();
        Description::of(finding, &columns)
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
