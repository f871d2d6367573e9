//! The commonest past label for the same organization and rule, else the same rule, else overall.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use probative_core::text::{count, plural};
use probative_core::{Disposition, Finding, Result, Verdict};
use serde::{Deserialize, Serialize};

use super::counts::{Counts, Probabilities, rounded, smoothed, total};
use super::examples::{Example, Examples};
use crate::protocol::Answer;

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
    pub fn fit(examples: &impl Examples) -> Result<Self> {
        let mut lookup = Self::default();
        examples.for_each_outline(|example| lookup.learn(example))?;
        Ok(lookup)
    }

    fn learn(&mut self, Example { finding, label }: Example<'_>) {
        self.overall[label.index()] += 1;
        let Some(rule) = finding.rule() else { return };
        let rule = self.rules.entry(rule.to_owned()).or_default();
        rule.overall[label.index()] += 1;
        if let Some(organization) = &finding.organization {
            rule.organizations.entry(organization.clone()).or_default()[label.index()] += 1;
        }
    }

    /// A table that gives every finding the same answer.
    pub(super) fn without_rules(self) -> Self {
        Self {
            overall: self.overall,
            rules: BTreeMap::new(),
        }
    }

    /// The counts that apply, narrowest first, each with what they are counts of.
    fn levels(&self, finding: &Finding) -> Vec<(&Counts, &'static str)> {
        let rule = finding.rule().and_then(|rule| self.rules.get(rule));
        let organization = rule
            .zip(finding.organization.as_ref())
            .and_then(|(rule, name)| rule.organizations.get(name));
        let mut levels = Vec::new();
        if let Some(counts) = organization {
            levels.push((counts, " of this rule in this organization"));
        }
        if let Some(rule) = rule {
            levels.push((&rule.overall, " of this rule"));
        }
        levels.push((&self.overall, ""));
        levels
    }

    /// The commonest label, or `None` when nothing was learned. A tie goes to the next wider level,
    /// and last to the more cautious label.
    pub fn verdict(&self, finding: &Finding) -> Option<Disposition> {
        if total(&self.overall) == 0 {
            return None;
        }
        let levels = self.levels(finding);
        let rank = |class: &Disposition| {
            let by_level: Vec<u32> = levels
                .iter()
                .map(|(counts, _)| counts[class.index()])
                .collect();
            (by_level, Reverse(*class))
        };
        Disposition::ALL.into_iter().max_by_key(rank)
    }

    pub fn knows_rule(&self, finding: &Finding) -> bool {
        finding
            .rule()
            .is_some_and(|rule| self.rules.contains_key(rule))
    }

    /// Each level is smoothed towards the wider one, so that one past finding does not give certainty.
    pub(super) fn probabilities(&self, finding: &Finding) -> Probabilities {
        let mut probabilities = [0.25; 4];
        for (counts, _) in self.levels(finding).into_iter().rev() {
            probabilities = smoothed(counts, &probabilities, 1.0);
        }
        probabilities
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
