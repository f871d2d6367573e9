//! The commonest past label for the same organization and rule, else the same rule, else overall.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use probative_core::text::{count, plural};
use probative_core::{Disposition, Finding, Verdict};
use serde::{Deserialize, Serialize};

use super::{Counts, Example, Probabilities, rounded, smoothed, total};
use crate::Answer;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lookup {
    overall: Counts,
    rules: BTreeMap<String, RuleCounts>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct RuleCounts {
    overall: Counts,
    organizations: BTreeMap<String, Counts>,
}

impl Lookup {
    /// A table with no rules, which gives every finding the same answer.
    pub(super) fn overall(examples: &[Example<'_>]) -> Self {
        let mut lookup = Self::default();
        examples
            .iter()
            .for_each(|example| lookup.overall[example.label.index()] += 1);
        lookup
    }

    pub fn fit(examples: &[Example<'_>]) -> Self {
        let mut lookup = Self::overall(examples);
        for Example { finding, label } in examples {
            let Some(rule) = finding.rule() else { continue };
            let rule = lookup.rules.entry(rule.to_owned()).or_default();
            rule.overall[label.index()] += 1;
            if let Some(organization) = &finding.organization {
                rule.organizations.entry(organization.clone()).or_default()[label.index()] += 1;
            }
        }
        lookup
    }

    /// The counts that apply, narrowest first, each with what they are counts of.
    fn levels(&self, finding: &Finding) -> Vec<(&Counts, &'static str)> {
        let rule = finding.rule().and_then(|rule| self.rules.get(rule));
        let organization = rule
            .zip(finding.organization.as_ref())
            .and_then(|(rule, name)| rule.organizations.get(name));
        let narrow = [
            organization.map(|counts| (counts, " of this rule in this organization")),
            rule.map(|rule| (&rule.overall, " of this rule")),
        ];
        narrow
            .into_iter()
            .flatten()
            .chain([(&self.overall, "")])
            .collect()
    }

    /// A tie goes to the next wider level, and last to the more cautious label. `None` when nothing was learned.
    pub fn verdict(&self, finding: &Finding) -> Option<Disposition> {
        let levels = self.levels(finding);
        let rank = |class: &Disposition| {
            (
                levels
                    .iter()
                    .map(|(counts, _)| counts[class.index()])
                    .collect::<Vec<_>>(),
                Reverse(*class),
            )
        };
        Disposition::ALL
            .into_iter()
            .max_by_key(rank)
            .filter(|_| total(&self.overall) > 0)
    }

    pub fn knows_rule(&self, finding: &Finding) -> bool {
        finding
            .rule()
            .is_some_and(|rule| self.rules.contains_key(rule))
    }

    /// Each level is smoothed towards the wider one, so that one past finding does not give certainty.
    pub(super) fn probabilities(&self, finding: &Finding) -> Probabilities {
        self.levels(finding)
            .iter()
            .rev()
            .fold([0.25; 4], |wider, (counts, _)| {
                smoothed(counts, &wider, 1.0)
            })
    }

    pub(super) fn answer(&self, finding: &Finding) -> Answer {
        let Some(label) = self.verdict(finding) else {
            return Answer::new(
                Verdict::NeedsReview,
                None,
                "There is no labelled history.".into(),
            );
        };
        let (counts, scope) = self.levels(finding)[0];
        let reasoning = format!(
            "Analysts closed {} of {}{scope} as {label}.",
            count(counts[label.index()].into()),
            plural(total(counts).into(), "past finding")
        );
        Answer::new(
            Verdict::Known(label),
            Some(rounded(self.probabilities(finding)[label.index()])),
            reasoning,
        )
    }
}
