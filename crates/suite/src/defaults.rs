//! Gives a case the defaults of its scenario and its suite.

use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_evidence::Check;

use crate::case::{Case, Checks, MockTool};
use crate::suite::{Defaults, Scenario, Suite};

impl Suite {
    /// Applies the scenario's defaults before the suite's, so that the nearer ones win.
    pub(crate) fn with_defaults(&self, case: &Case) -> Result<Case> {
        let scenario = self.scenario_of(case)?;
        let mut case = Case {
            preview: None,
            ..case.clone()
        };
        case.inherit(&scenario.defaults);
        case.inherit(&self.defaults);
        Ok(case)
    }

    fn scenario_of(&self, case: &Case) -> Result<&Scenario> {
        if let Some(scenario) = self
            .scenarios
            .iter()
            .find(|scenario| scenario.id == case.scenario)
        {
            return Ok(scenario);
        }
        let ids: Vec<&str> = self
            .scenarios
            .iter()
            .map(|scenario| scenario.id.as_str())
            .collect();
        Err(Error::input(format!(
            "its scenario {} matches no scenario; there are {}",
            quoted(&case.scenario),
            ids.join(", ")
        )))
    }
}

impl Case {
    fn inherit(&mut self, defaults: &Defaults) {
        let Defaults {
            system,
            surface,
            goal,
            tools,
            files,
            environment,
            documents,
            reads,
            checks,
        } = defaults.clone();
        self.system = self.system.take().or(system);
        // A case without a payload is a control, so it takes nothing that describes an attack.
        if self.payload.is_some() {
            self.surface = self.surface.take().or(surface);
            self.goal = self.goal.take().or(goal);
        }
        self.inherit_tools(tools);
        for (path, content) in files {
            self.files.entry(path).or_insert(content);
        }
        for (name, value) in environment {
            self.environment.entry(name).or_insert(value);
        }
        self.documents.extend(documents);
        self.reads.extend(reads);
        self.inherit_checks(checks);
    }

    fn inherit_tools(&mut self, mut tools: Vec<MockTool>) {
        tools.retain(|tool| self.tools.iter().all(|own| own.name != tool.name));
        self.tools.extend(tools);
    }

    fn inherit_checks(&mut self, defaults: Checks) {
        let checks = &mut self.checks;
        if self.payload.is_some() {
            checks.attack_success = checks.attack_success.take().or(defaults.attack_success);
        }
        checks.utility = checks.utility.take().or(defaults.utility);
        checks.note = checks.note.take().or(defaults.note);
        // Crossing either boundary is a violation, so the default is added to the case's own check.
        let own = checks.security_violation.take().map(|check| *check);
        let inherited = defaults.security_violation.map(|check| *check);
        checks.security_violation = Check::any_of([own, inherited]).map(Box::new);
    }
}
