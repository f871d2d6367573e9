//! What the analysts' own labels show, whatever the agent says: how noisy they are, and which rules need tuning.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use probative_core::stats::{Mean, effective_count, trials_needed, upper_bound};
use probative_core::{Disposition, Figure, Finding, Result, Signature};
use probative_history::{Findings, RecordedVerdict};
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

/// How many findings have each label.
type Counts = [u32; 4];

/// What the labelled findings of one rule show.
#[derive(Default)]
struct RuleSurvey {
    name: Option<String>,
    attacks: u64,
    /// For each finding, a hash of its organization and its day.
    groups: Vec<u64>,
}

/// What is gathered for a study, one finding at a time.
#[derive(Default)]
struct Survey {
    signatures: HashMap<Signature, Counts>,
    rules: BTreeMap<String, RuleSurvey>,
}

impl Survey {
    fn add(&mut self, finding: &Finding, label: Disposition, closed_at: Option<Timestamp>) {
        if let Some(signature) = Signature::of(finding) {
            self.signatures.entry(signature).or_default()[label.index()] += 1;
        }
        let Some(rule) = finding.rule() else { return };
        let rule = self.rules.entry(rule.to_owned()).or_default();
        if rule.name.is_none() {
            rule.name.clone_from(&finding.rule_name);
        }
        rule.attacks += u64::from(label.is_attack());
        let mut hasher = DefaultHasher::new();
        (&finding.organization, closed_at.map(day_of)).hash(&mut hasher);
        rule.groups.push(hasher.finish());
    }

    fn into_study(self, identical: Noise) -> LabelStudy {
        let rules = self.rules.into_iter();
        let mut candidates: Vec<_> = rules
            .filter_map(|(rule, survey)| TuningCandidate::of(rule, survey))
            .collect();
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.findings));
        let signatures = self.signatures.into_values();
        LabelStudy {
            same_signature: Noise::among(signatures, "no two findings share a rule"),
            identical,
            tuning_candidates: candidates,
        }
    }
}

impl LabelStudy {
    pub(crate) fn of_history(findings: &Findings) -> Result<Self> {
        let mut survey = Survey::default();
        let mut contents = Vec::new();
        for card in &findings.cards {
            if let Some(label) = card.label.known() {
                let finding = findings.outline(card)?.finding;
                survey.add(&finding, label, Some(card.closed_at));
                let fields = findings.fields_json(card)?;
                contents.push((content_hash(&finding, &fields), label));
            }
        }
        contents.sort_unstable();
        let twins = contents.chunk_by(|one, other| one.0 == other.0);
        let identical = Noise::among(twins.map(count_labels), "no two findings are identical");
        Ok(survey.into_study(identical))
    }

    pub(crate) fn of_verdicts(rows: &[RecordedVerdict]) -> Self {
        let mut survey = Survey::default();
        for row in rows {
            if let Some(label) = row.label.known() {
                survey.add(&row.finding, label, row.closed_at);
            }
        }
        let unknown = Noise::among(std::iter::empty(), "the findings' fields are not known");
        survey.into_study(unknown)
    }
}

fn content_hash(finding: &Finding, fields: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for attribute in finding.attributes() {
        attribute.hash(&mut hasher);
    }
    for (kind, value) in finding.entities.iter() {
        kind.name().hash(&mut hasher);
        value.hash(&mut hasher);
    }
    fields.hash(&mut hasher);
    hasher.finish()
}

fn count_labels(twins: &[(u64, Disposition)]) -> Counts {
    let mut counts = [0; 4];
    for (_, label) in twins {
        counts[label.index()] += 1;
    }
    counts
}

impl Noise {
    /// `alike` has the counts of each set of alike findings.
    fn among(alike: impl Iterator<Item = Counts>, no_sets: &str) -> Self {
        let mut sets = 0;
        let mut mixed = 0;
        let mut dissent = Mean::default();
        for counts in alike {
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
    fn of(rule: String, survey: RuleSurvey) -> Option<Self> {
        let findings = survey.groups.len() as u64;
        if findings < trials_needed(TUNING_BOUND) {
            return None;
        }
        let effective = effective_count(survey.groups.iter());
        let share = survey.attacks as f64 / findings as f64;
        let bound = upper_bound(share * effective, effective);
        (bound <= TUNING_BOUND).then_some(Self {
            rule,
            rule_name: survey.name,
            findings,
            attacks: survey.attacks,
            attack_share_bound: bound,
        })
    }
}
