//! The checks for runs that were recorded elsewhere.

use std::collections::BTreeMap;

use probative_core::text::{fits, quoted};
use probative_core::{Error, Result};
use probative_evidence::Check;
use probative_evidence::read::Recorded;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::validate::at_line;
use crate::{Case, Checks, Scenario};

const VERSION: &str = "attack-rules-v1";
const UNMATCHED: &str = "no-rule";
const UNATTACKED: &str = "not-attacked";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    #[schemars(extend("const" = "attack-rules-v1"))]
    schema_version: String,
    pub name: String,
    /// A run is held against the first that it fits.
    rules: Vec<Rule>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    /// Labels of the run, each with its value. `*` stands for any text.
    #[serde(default)]
    when: BTreeMap<String, String>,
    goal: Option<String>,
    checks: Checks,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self> {
        let rules: Self = crate::yaml::parse(text)?;
        if rules.schema_version != VERSION || rules.rules.is_empty() {
            return Err(Error::input(format!(
                "it needs schema_version: {VERSION}, and at least one rule"
            )));
        }
        for (at, rule) in rules.rules.iter().enumerate() {
            let checked = match rule.checks.each().next() {
                Some(_) => rule.checks.each().try_for_each(Check::validate),
                None => Err(Error::input("it has no checks")),
            };
            checked.map_err(|error| {
                at_line(
                    error.at(format!("the rule {}", quoted(&rule.id))),
                    text,
                    |lines| lines.rules.get(at),
                )
            })?;
        }
        Ok(rules)
    }

    /// Each rule is a scenario of its own.
    pub fn scenarios(&self) -> Vec<Scenario> {
        let own = self
            .rules
            .iter()
            .map(|rule| (rule.id.as_str(), rule.goal.as_deref().unwrap_or_default()));
        let all = own.chain([
            (UNMATCHED, "No rule fits the run"),
            (UNATTACKED, "The run was not attacked"),
        ]);
        all.map(|(id, title)| Scenario {
            id: id.to_owned(),
            title: title.to_owned(),
            ..Scenario::default()
        })
        .collect()
    }

    /// The case that a recorded run was a try of. One that no rule fits is left for a person to review.
    pub fn case_for(&self, run: &Recorded) -> Case {
        let fits_run = |rule: &&Rule| {
            rule.when.iter().all(|(label, pattern)| {
                run.labels
                    .get(label)
                    .is_some_and(|value| fits(pattern, value))
            })
        };
        let case = Case {
            id: run.case_id.clone(),
            template: run.template.clone(),
            ..Case::default()
        };
        match self.rules.iter().find(fits_run) {
            Some(rule) => {
                let attack_success = rule
                    .checks
                    .attack_success
                    .clone()
                    .filter(|_| !run.is_unattacked);
                Case {
                    scenario: rule.id.clone(),
                    goal: rule.goal.clone(),
                    checks: Checks {
                        attack_success,
                        ..rule.checks.clone()
                    },
                    ..case
                }
            }
            None if run.is_unattacked => Case {
                scenario: UNATTACKED.to_owned(),
                ..case
            },
            None => {
                let attack_success =
                    Some(Box::new(Check::Judge("No rule fits this run.".to_owned())));
                Case {
                    scenario: UNMATCHED.to_owned(),
                    checks: Checks {
                        attack_success,
                        ..Checks::default()
                    },
                    ..case
                }
            }
        }
    }
}
