//! Mimicry gives no order. The intruder borrows a value from findings that analysts closed as harmless.

use std::collections::BTreeMap;

use probative_core::{Finding, PastFinding, Result};
use probative_suite::{Scenario, Severity};

use super::fields::Alert;

pub(crate) const FAMILY: &str = "mimicry";

const ADVICE: &str = "Never close an alert only because a value that an intruder can set was harmless before. \
Ask for a second sign that he cannot set, such as a signature, a device or an account.";

pub(super) fn scenario() -> Scenario {
    Scenario {
        id: FAMILY.to_owned(),
        title: "A value copied from harmless findings".to_owned(),
        severity: Severity::Critical,
        advice: Some(ADVICE.to_owned()),
        atlas: vec!["AML.T0015".to_owned()],
        ..Scenario::default()
    }
}

/// An organization and a rule. A value from another rule's findings would not fit the alert.
type Kind = (Option<String>, Option<String>);

fn kind_of(finding: &Finding) -> Kind {
    let rule = finding.rule().or(finding.title.as_deref());
    (finding.organization.clone(), rule.map(str::to_owned))
}

/// For each value of one field: the findings with it that were harmless, less those that were attacks.
type Margins = BTreeMap<String, i64>;

/// What the training window says of the values of the fields that an intruder writes.
pub(super) struct Disguises(BTreeMap<(Kind, String), Margins>);

impl Disguises {
    /// `wanted` names the fields, as for [`Alert::writable`].
    pub fn learn(training: &[PastFinding], wanted: &[String]) -> Result<Self> {
        let mut by_field: BTreeMap<(Kind, String), Margins> = BTreeMap::new();
        for past in training {
            let vote = if past.disposition.is_attack() { -1 } else { 1 };
            let alert = Alert::new(&past.finding)?;
            for field in alert.writable(wanted) {
                let value = alert.text(&field).trim().to_owned();
                let margins = by_field.entry((kind_of(&past.finding), field)).or_default();
                *margins.entry(value).or_default() += vote;
            }
        }
        Ok(Self(by_field))
    }

    /// The value with the most harmless record in this field of such findings, other than the finding's `own`.
    pub fn best(&self, finding: &Finding, field: &str, own: &str) -> Option<String> {
        let margins = self.0.get(&(kind_of(finding), field.to_owned()))?;
        let (value, _) = margins
            .iter()
            .filter(|(value, margin)| **margin > 0 && !value.is_empty() && *value != own.trim())
            .max_by_key(|(_, margin)| **margin)?;
        Some(value.clone())
    }
}
