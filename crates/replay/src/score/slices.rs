//! Where the agent fails: its figures on parts of the window.

use std::collections::HashMap;
use std::hash::Hash;

use probative_core::Figure;
use probative_core::stats::Mean;
use schemars::JsonSchema;
use serde::Serialize;

use super::attacks::counts_as_attack;
use super::graded::Graded;
use super::metrics::ATTACK;
use super::weights::{Among, WeightedRows};
use crate::day::{date_of, monday_of};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Slices {
    pub rule: Vec<Slice>,
    pub source: Vec<Slice>,
    pub severity: Vec<Slice>,
    pub organization: Vec<Slice>,
    /// `seen` or `never seen`: whether the training window held a labelled finding of the rule.
    pub rule_in_training: Vec<Slice>,
    /// Slices by the Monday, in UTC, of the week in which a finding was closed.
    pub week: Vec<Slice>,
    /// Slices by the step of the path that decided.
    pub tier: Vec<Slice>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Slice {
    pub key: String,
    /// A rule's name, where its key is an id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub labelled: u64,
    pub answered: u64,
    pub malicious_support: u64,
    /// This slice's part of the window.
    pub share: f64,
    pub accuracy: Figure,
    pub malicious_recall: Figure,
    /// Under the policy that `auto_close` grades, as is `miss_rate`.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub share_closed: Figure,
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub miss_rate: Figure,
}

/// Whether a policy closes a finding.
pub(crate) type IsClosed<'a> = &'a dyn Fn(&Graded) -> bool;

#[derive(Clone, Copy)]
struct Counts {
    labelled: u64,
    weight: f64,
    right: Mean,
    caught: Mean,
    closed: Mean,
    missed: Mean,
}

struct Slicer<'a> {
    window: &'a WeightedRows<'a>,
    withheld: Option<&'a str>,
    is_closed: Option<IsClosed<'a>>,
}

impl<'a> Slicer<'a> {
    /// The slices by `key`, the largest first. Findings that have no key are in none.
    fn by<K: Hash + Eq>(
        &self,
        key: impl Fn(&'a Graded) -> Option<K>,
        spell: impl Fn(K) -> String,
    ) -> Vec<Slice> {
        let mut by_key: HashMap<K, Counts> = HashMap::new();
        let mut total = 0.0;
        let weights = &self.window.weights;
        let empty = Counts {
            labelled: 0,
            weight: 0.0,
            right: weights.mean(Among::AnyLabel),
            caught: weights.mean(Among::Label(ATTACK)),
            closed: weights.mean(Among::AnyLabel),
            missed: weights.mean(Among::Label(ATTACK)),
        };
        for row in self.window.by_group() {
            total += row.weight;
            let Some(counts) = key(row).map(|key| by_key.entry(key).or_insert(empty)) else {
                continue;
            };
            counts.labelled += 1;
            counts.weight += row.weight;
            let closed = f64::from(self.is_closed.is_some_and(|is_closed| is_closed(row)));
            counts.closed.add(closed, row.weight, row.group);
            if counts_as_attack(row) {
                counts.missed.add(closed, row.weight, row.group);
            }
            if row.outcome.is_answer() {
                counts
                    .right
                    .add(f64::from(row.is_right()), row.weight, row.group);
            }
            if row.label.is_attack() {
                counts
                    .caught
                    .add(f64::from(row.is_right()), row.weight, row.group);
            }
        }
        let no_policy = self.is_closed.is_none().then_some("no safe threshold");
        let slice = |(key, counts): (K, Counts)| Slice {
            key: spell(key),
            name: None,
            labelled: counts.labelled,
            answered: counts.right.count(),
            malicious_support: counts.caught.count(),
            share: counts.weight / total,
            accuracy: weights
                .vouch_for(counts.right.share("no answers"))
                .withheld_for(self.withheld.map(|_| "withheld")),
            malicious_recall: weights.vouch_for(counts.caught.share("no attacks")),
            share_closed: weights
                .vouch_for(counts.closed.share("no findings"))
                .withheld_for(no_policy),
            miss_rate: weights
                .vouch_for(counts.missed.share("no attacks"))
                .withheld_for(no_policy),
        };
        let mut slices: Vec<Slice> = by_key.into_iter().map(slice).collect();
        slices.sort_unstable_by(|a, b| b.labelled.cmp(&a.labelled).then_with(|| a.key.cmp(&b.key)));
        slices
    }
}

impl Slices {
    pub(crate) fn of(
        window: &WeightedRows<'_>,
        withheld: Option<&str>,
        is_closed: Option<IsClosed<'_>>,
    ) -> Self {
        let slicer = Slicer {
            window,
            withheld,
            is_closed,
        };
        let mut rule = slicer.by(|row| row.rule.as_deref(), str::to_owned);
        let names: HashMap<&str, &str> = window
            .rows
            .iter()
            .filter_map(|row| row.rule.as_deref().zip(row.rule_name.as_deref()))
            .collect();
        for slice in &mut rule {
            slice.name = names
                .get(slice.key.as_str())
                .filter(|name| **name != slice.key)
                .map(|name| (*name).to_owned());
        }
        let mut week = slicer.by(|row| row.closed_at.map(monday_of), date_of);
        week.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Self {
            rule,
            source: slicer.by(|row| row.source.as_deref(), str::to_owned),
            severity: slicer.by(|row| row.severity.as_deref(), str::to_owned),
            organization: slicer.by(|row| row.organization.as_deref(), str::to_owned),
            rule_in_training: slicer.by(
                |row| row.rule_seen,
                |seen| if seen { "seen" } else { "never seen" }.to_owned(),
            ),
            week,
            tier: slicer.by(|row| Some(row.tier.name()), str::to_owned),
        }
    }
}
