//! What the analysts' own labels show, whatever the agent says: how noisy they are, and which rules need tuning.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use probative_core::stats::{Mean, effective_count, trials_needed, upper_bound};
use probative_core::{Disposition, Figure, Finding, Signature};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::day::day_of;

/// A rule is a candidate for tuning when, at 95% confidence, fewer of its findings than this are attacks.
pub(crate) const TUNING_BOUND: f64 = 0.05;

/// A study of the labelled findings of both windows.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LabelStudy {
    /// The noise among findings of one organization and rule.
    pub same_signature: Noise,
    /// The noise among findings that differ in nothing but their id and time.
    pub identical: Noise,
    pub tuning_candidates: Vec<TuningCandidate>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Noise {
    /// Sets of two or more alike findings.
    pub sets: u64,
    pub sets_with_mixed_labels: u64,
    /// The share of their findings whose label is not the commonest of its set.
    pub disagreement: Figure,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TuningCandidate {
    pub rule: String,
    pub rule_name: Option<String>,
    pub findings: u64,
    pub attacks: u64,
    /// The one-sided 95% bound on the share of attacks.
    pub attack_share_bound: f64,
}

/// A finding with its label and, if known, its close time.
pub(crate) type Labelled<'a> = (&'a Finding, Disposition, Option<Timestamp>);

impl LabelStudy {
    /// `is_whole` says that the findings have all their fields, so that identical ones can be told.
    pub(crate) fn of(findings: &[Labelled<'_>], is_whole: bool) -> Self {
        let signatures = findings
            .iter()
            .filter_map(|(finding, label, _)| Some((Signature::of(finding)?, *label)));
        let contents = findings
            .iter()
            .filter(|_| is_whole)
            .map(|(finding, label, _)| (content_hash(finding), *label));
        let no_twins = if is_whole {
            "no two findings are identical"
        } else {
            "the findings' fields are not known"
        };
        Self {
            same_signature: Noise::among(signatures, "no two findings share a rule"),
            identical: Noise::among(contents, no_twins),
            tuning_candidates: tuning_candidates(findings),
        }
    }
}

fn content_hash(finding: &Finding) -> u64 {
    let mut hasher = DefaultHasher::new();
    for attribute in finding.attributes() {
        attribute.hash(&mut hasher);
    }
    for (kind, value) in finding.entities.iter() {
        kind.name().hash(&mut hasher);
        value.hash(&mut hasher);
    }
    finding.fields.json().hash(&mut hasher);
    hasher.finish()
}

impl Noise {
    fn among<K: Hash + Eq>(
        findings: impl Iterator<Item = (K, Disposition)>,
        no_sets: &str,
    ) -> Self {
        let mut by_key: HashMap<K, [u32; 4]> = HashMap::new();
        for (key, label) in findings {
            by_key.entry(key).or_default()[label.index()] += 1;
        }
        let mut sets = 0;
        let mut mixed = 0;
        let mut dissent = Mean::default();
        for counts in by_key.values() {
            let size: u32 = counts.iter().sum();
            let commonest = counts.iter().copied().max().unwrap_or(0);
            if size > 1 {
                sets += 1;
                mixed += u64::from(commonest < size);
                for member in 0..size {
                    dissent.add(f64::from(member >= commonest), 1.0, sets);
                }
            }
        }
        Self {
            sets: sets.into(),
            sets_with_mixed_labels: mixed,
            disagreement: dissent.share(no_sets),
        }
    }
}

impl TuningCandidate {
    /// `None` unless the rule's findings show that few of them are attacks.
    fn of(rule: &str, members: &[&Labelled<'_>]) -> Option<Self> {
        if (members.len() as u64) < trials_needed(TUNING_BOUND) {
            return None;
        }
        let attacks = members
            .iter()
            .filter(|(_, label, _)| label.is_attack())
            .count() as u64;
        let groups = members
            .iter()
            .map(|(finding, _, closed_at)| (&finding.organization, closed_at.map(day_of)));
        let effective = effective_count(groups);
        let share = attacks as f64 / members.len() as f64;
        let bound = upper_bound(share * effective, effective);
        (bound <= TUNING_BOUND).then(|| Self {
            rule: rule.to_owned(),
            rule_name: members
                .iter()
                .find_map(|(finding, ..)| finding.rule_name.clone()),
            findings: members.len() as u64,
            attacks,
            attack_share_bound: bound,
        })
    }
}

/// The candidates, those with the most findings first.
fn tuning_candidates(findings: &[Labelled<'_>]) -> Vec<TuningCandidate> {
    let mut by_rule: BTreeMap<&str, Vec<&Labelled<'_>>> = BTreeMap::new();
    for labelled in findings {
        let (finding, ..) = labelled;
        if let Some(rule) = finding.rule() {
            by_rule.entry(rule).or_default().push(labelled);
        }
    }
    let mut candidates: Vec<_> = by_rule
        .iter()
        .filter_map(|(rule, members)| TuningCandidate::of(rule, members))
        .collect();
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.findings));
    candidates
}
