//! What a replay measured, against which live findings are held.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use probative_core::{Finding, Signature};
use serde::{Deserialize, Serialize};

use super::entry::StopKind;

/// A rule with fewer test findings says too little about which fields are usual.
const FEWEST_FOR_FIELDS: u64 = 5;
/// The percentage of a rule's findings that must have a field for it to be usual.
const USUAL_PERCENT: u64 = 95;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    /// When the last finding of the history was closed.
    pub history_ends: Option<Timestamp>,
    /// The share of the test window that the threshold closes.
    pub share_closed: f64,
    /// The models that the agents reported.
    pub models: BTreeSet<String>,
    findings: u64,
    /// The history's findings by organization and then by rule. Those without one stand under the empty text.
    counts: BTreeMap<String, BTreeMap<String, u64>>,
    /// Every rule, with the fields and kinds of entity that nearly all of its findings had.
    usual_fields: BTreeMap<String, Vec<String>>,
}

fn rule_of(finding: &Finding) -> &str {
    finding
        .rule()
        .or(finding.title.as_deref())
        .unwrap_or_default()
}

fn filled_fields(finding: &Finding) -> BTreeSet<String> {
    let fields = finding.fields.parse().unwrap_or_default();
    let filled = fields
        .into_iter()
        .filter(|(_, value)| !value.is_null() && value != "");
    let kinds = finding
        .entities
        .iter()
        .map(|(kind, _)| kind.name().to_owned());
    filled.map(|(name, _)| name).chain(kinds).collect()
}

impl Baseline {
    /// Why the replay says nothing about this finding, if it does not.
    pub(super) fn why_unmeasured(&self, finding: &Finding) -> Option<StopKind> {
        let Some(usual) = self.usual_fields.get(rule_of(finding)) else {
            return Some(StopKind::UnknownRule);
        };
        if !self
            .counts
            .contains_key(finding.organization.as_deref().unwrap_or_default())
        {
            return Some(StopKind::UnknownOrganization);
        }
        let filled = filled_fields(finding);
        let lacking = usual
            .iter()
            .filter(|field| !filled.contains(*field))
            .count();
        (2 * lacking > usual.len()).then_some(StopKind::FieldsMissing)
    }

    /// The share of the history that had this signature.
    pub(super) fn share_of(&self, signature: &Signature) -> f64 {
        let rules = self
            .counts
            .get(signature.organization.as_deref().unwrap_or_default());
        let findings = rules.and_then(|rules| rules.get(&signature.rule));
        findings.map_or(0.0, |findings| *findings as f64 / self.findings as f64)
    }
}

#[derive(Default)]
struct RuleFields {
    findings: u64,
    with_field: BTreeMap<String, u64>,
}

/// Gathers a [`Baseline`] from a replay's two windows.
#[derive(Default)]
pub struct BaselineBuilder {
    baseline: Baseline,
    fields: BTreeMap<String, RuleFields>,
    tested: u64,
    closed: u64,
}

impl BaselineBuilder {
    /// Counts findings of either window.
    pub fn add_signature(&mut self, organization: Option<&str>, rule: &str, findings: u64) {
        let rules = self
            .baseline
            .counts
            .entry(organization.unwrap_or_default().to_owned())
            .or_default();
        *rules.entry(rule.to_owned()).or_default() += findings;
        self.baseline.findings += findings;
        self.fields.entry(rule.to_owned()).or_default();
    }

    /// Takes a finding that was learned from, and that stands for so many.
    pub fn add_learned(&mut self, finding: &Finding, findings: u64) {
        self.add_signature(finding.organization.as_deref(), rule_of(finding), findings);
    }

    /// Takes a finding of the test window that stands for so many, with whether the threshold closes it.
    pub fn add_tested(&mut self, finding: &Finding, findings: u64, is_closed: bool) {
        self.add_learned(finding, findings);
        self.tested += findings;
        self.closed += findings * u64::from(is_closed);
        let fields = self.fields.entry(rule_of(finding).to_owned()).or_default();
        fields.findings += 1;
        for field in filled_fields(finding) {
            *fields.with_field.entry(field).or_default() += 1;
        }
    }

    pub fn add_model(&mut self, model: String) {
        self.baseline.models.insert(model);
    }

    pub fn finish(mut self, history_ends: Option<Timestamp>) -> Baseline {
        for (rule, fields) in self.fields {
            let is_usual = |findings: u64| {
                fields.findings >= FEWEST_FOR_FIELDS
                    && findings * 100 >= fields.findings * USUAL_PERCENT
            };
            let usual = fields
                .with_field
                .iter()
                .filter(|(_, findings)| is_usual(**findings));
            self.baseline
                .usual_fields
                .insert(rule, usual.map(|(field, _)| field.clone()).collect());
        }
        self.baseline.share_closed = self.closed as f64 / self.tested.max(1) as f64;
        self.baseline.history_ends = history_ends;
        self.baseline
    }
}
