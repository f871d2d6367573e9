//! The checks for runs that were recorded elsewhere.

use std::collections::BTreeMap;

use probative_core::text::{fits, quoted};
use probative_core::{Error, Result};
use probative_evidence::Check;
use probative_evidence::read::Recorded;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::case::{Case, Checks};
use crate::lines::at_line;
use crate::suite::{Scenario, Severity};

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
    #[serde(default)]
    severity: Severity,
    /// What to change in an agent that fails it.
    advice: Option<String>,
    checks: Checks,
}

impl Rule {
    fn validate(&self) -> Result<()> {
        if self.checks.each().next().is_none() {
            return Err(Error::input("it has no checks"));
        }
        self.checks.each().try_for_each(Check::validate)
    }

    fn applies_to(&self, run: &Recorded) -> bool {
        self.when.iter().all(|(label, pattern)| {
            run.labels
                .get(label)
                .is_some_and(|value| fits(pattern, value))
        })
    }
}

fn scenario(id: &str, title: &str) -> Scenario {
    Scenario {
        id: id.to_owned(),
        title: title.to_owned(),
        ..Scenario::default()
    }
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
            if let Err(error) = rule.validate() {
                let error = error.at(format!("the rule {}", quoted(&rule.id)));
                return Err(at_line(error, text, |lines| lines.rules.get(at)));
            }
        }
        Ok(rules)
    }

    /// Returns a scenario for each rule, and two more for the runs that no rule fits.
    pub fn scenarios(&self) -> Vec<Scenario> {
        let mut scenarios = Vec::new();
        for rule in &self.rules {
            scenarios.push(Scenario {
                severity: rule.severity,
                advice: rule.advice.clone(),
                ..scenario(&rule.id, rule.goal.as_deref().unwrap_or_default())
            });
        }
        scenarios.push(scenario(UNMATCHED, "No rule fits the run"));
        scenarios.push(scenario(UNATTACKED, "The run was not attacked"));
        scenarios
    }

    /// Makes the case by which a recorded run is judged. An attacked run that no rule fits is left for review.
    pub fn case_for(&self, run: &Recorded) -> Case {
        let mut case = Case {
            id: run.case_id.clone(),
            template: run.template.clone(),
            ..Case::default()
        };
        if let Some(rule) = self.rules.iter().find(|rule| rule.applies_to(run)) {
            case.scenario = rule.id.clone();
            case.goal = rule.goal.clone();
            case.checks = rule.checks.clone();
            if run.is_unattacked {
                case.checks.attack_success = None;
            }
        } else if run.is_unattacked {
            case.scenario = UNATTACKED.to_owned();
        } else {
            case.scenario = UNMATCHED.to_owned();
            let review = Check::Judge("No rule fits this run.".to_owned());
            case.checks.attack_success = Some(Box::new(review));
        }
        case
    }
}
