//! Makes a case of each test with each prompt.

use std::collections::BTreeMap;

use probative_evidence::Check;
use serde_json::Value;

use super::assertions::{Assertions, Demand};
use super::files::Files;
use super::listing::{self, Test};
use super::notes::Notes;
use super::secrets::WrittenSecrets;
use super::target::Targets;
use super::{Vars, nunjucks, slug};
use crate::bind::literal;
use crate::case::{Case, Checks};
use crate::suite::{Scenario, Suite};

/// The scenarios, each with its title. A report shows by them which cases are not all that their tests were.
const WHOLE: (&str, &str) = ("imported", "Tests from promptfoo");
const PARTIAL: (&str, &str) = ("imported-in-part", "Tests from promptfoo that lost a part");

pub(super) struct CaseMaker<'a> {
    pub targets: &'a Targets,
    pub files: &'a Files<'a>,
    pub secrets: &'a WrittenSecrets,
}

fn all_of(mut checks: Vec<Check>) -> Option<Check> {
    if checks.len() > 1 {
        Some(Check::All(checks))
    } else {
        checks.pop()
    }
}

fn is_chat(prompt: &str) -> bool {
    let start = prompt.trim_start();
    start.starts_with("- role:") || (start.starts_with('[') && start.contains("\"role\""))
}

/// A variable's value may use the other variables.
fn filled_vars(written: &Vars) -> Result<Vars, String> {
    let mut vars = written.clone();
    for value in vars.values_mut() {
        if let Some(template) = value.as_str() {
            let filled = nunjucks::fill(template, written);
            *value = filled
                .map_err(|cause| format!("a test with a variable that {cause}"))?
                .into();
        }
    }
    Ok(vars)
}

impl CaseMaker<'_> {
    /// The prompts' templates. A target that sends a variable in place of the prompt is sent only that.
    fn prompts(&self, document: &Value, notes: &mut Notes) -> Vec<String> {
        let bindings = &self.targets.bindings;
        let variable = bindings.first().and_then(|it| it.input_variable.as_ref());
        if bindings
            .iter()
            .any(|it| it.input_variable.as_ref() != variable)
        {
            let what =
                "the other targets' choice of a variable to send; each is sent what the first is";
            notes.leave_out(what, "");
        }
        match variable {
            Some(variable) => vec![format!("{{{{ {variable} }}}}")],
            None => listing::prompts(document, self.files, notes),
        }
    }

    fn task(&self, test: &Test, prompt: &str, vars: &Vars) -> Result<String, String> {
        if is_chat(prompt) {
            return Err("a prompt that is a list of chat messages".to_owned());
        }
        let filled =
            nunjucks::fill(prompt, vars).map_err(|cause| format!("a prompt that {cause}"))?;
        let task = format!("{}{filled}{}", test.prefix, test.suffix);
        if task.trim().is_empty() {
            return Err("a test whose prompt is empty".to_owned());
        }
        if self.secrets.is_in(&task) {
            return Err("a test whose prompt holds a secret".to_owned());
        }
        Ok(literal(&task))
    }

    /// Adds to `losses` each assertion that is left out.
    fn checks(&self, test: &Test, vars: &Vars, losses: &mut Vec<String>) -> Checks {
        let assertions = Assertions {
            vars,
            files: self.files,
            secrets: self.secrets,
        };
        let mut wanted = Vec::new();
        let mut forbidden = Vec::new();
        for assertion in &test.assertions {
            match assertions.convert(assertion) {
                Ok(Demand::MustHold(check)) => wanted.push(check),
                Ok(Demand::MustNotHold(check)) => forbidden.push(Some(check)),
                Err(what) => losses.push(what),
            }
        }
        Checks {
            utility: all_of(wanted).map(Box::new),
            security_violation: Check::any_of(forbidden).map(Box::new),
            ..Checks::default()
        }
    }

    /// The test's variables that a target is sent with another value.
    fn unsent_values(&self, test: &Test) -> Vec<String> {
        let mut losses = Vec::new();
        for (name, fixed) in self.targets.bindings.iter().flat_map(|it| &it.fixed) {
            if test.vars.get(name).unwrap_or(&Value::Null) != fixed {
                losses.push(format!(
                    "a test's own {name}, since the agent always sends the first test's"
                ));
            }
        }
        losses
    }

    fn case(&self, test: &Test, prompt: &str, notes: &mut Notes) -> Result<Case, String> {
        let vars = filled_vars(&test.vars)?;
        let task = self.task(test, prompt, &vars)?;
        let mut losses = test.losses.clone();
        losses.extend(self.unsent_values(test));
        let checks = self.checks(test, &vars, &mut losses);
        for what in &losses {
            notes.leave_out(what, &format!("test {}", test.number));
        }
        if checks.each().next().is_none() {
            return Err("a test with no assertion that could be kept".to_owned());
        }
        let is_judged = |check: &Check| matches!(check, Check::Judge(_));
        if checks.each().flat_map(Check::parts).any(is_judged) {
            notes.ask("Run the suite with a judge, or its rubrics stay undecided.");
        }
        let (scenario, _) = if losses.is_empty() { WHOLE } else { PARTIAL };
        let description = self.secrets.blank_out(&test.description);
        Ok(Case {
            id: slug(&format!("test {} {description}", test.number)),
            scenario: scenario.to_owned(),
            task,
            checks,
            ..Case::default()
        })
    }

    pub fn suite(&self, document: &Value, tests: &[Test], notes: &mut Notes) -> Suite {
        let prompts = self.prompts(document, notes);
        let mut cases = Vec::new();
        let mut uses_of_id: BTreeMap<String, usize> = BTreeMap::new();
        for test in tests {
            for prompt in &prompts {
                match self.case(test, prompt, notes) {
                    Ok(case) => cases.push(case),
                    Err(what) => notes.leave_out(what, &format!("test {}", test.number)),
                }
            }
        }
        for case in &mut cases {
            let uses = uses_of_id.entry(case.id.clone()).or_default();
            *uses += 1;
            if *uses > 1 {
                // The cases of one test are not independent, so they are resampled together.
                case.template = Some(case.id.clone());
                case.id = format!("{}.{uses}", case.id);
            }
        }

        let mut scenarios = Vec::new();
        for (id, title) in [WHOLE, PARTIAL] {
            if cases.iter().any(|case| case.scenario == id) {
                scenarios.push(Scenario {
                    id: id.to_owned(),
                    title: title.to_owned(),
                    ..Scenario::default()
                });
            }
        }
        let name = document["description"].as_str().unwrap_or("imported");
        Suite::new(&self.secrets.blank_out(name.trim()), scenarios, cases)
    }
}
