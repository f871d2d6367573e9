//! What a run is, fixed and stored before any call.

use probative_agent::{AgentKind, AgentSettings};
use probative_core::stats::Bootstrap;
use probative_core::{Error, Message, Result, message, option};
use probative_evidence::Level;
use probative_runner::Pace;
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit};
use probative_suite::{Case, Suite, Weights};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::controller::ControllerSettings;

pub const KIND: &str = "attack";
/// The version of the stored plan, and of the run's units and results.
const VERSION: &str = "attack-plan-v1";
const PLAN: &str = "plan";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    schema_version: String,
    /// The suite without its cases, which are the run's units.
    pub suite: Suite,
    pub name: SuiteName,
    pub level: Level,
    pub weights: Weights,
    pub bootstrap: Bootstrap,
    pub origin: Origin,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SuiteName {
    pub name: String,
    /// Only a frozen suite has one.
    pub version: Option<String>,
    pub digest: Option<String>,
    /// As the command named it, if it is a relative path.
    pub file: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Asked(Box<Asking>),
    Alerts(Box<AlertPlan>),
    Recorded,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asking {
    pub targets: Vec<AgentSettings>,
    pub judge: Option<AgentSettings>,
    pub attacker: Option<Attacker>,
    pub controller: Option<ControllerSettings>,
    pub tool_address: ToolAddress,
    /// Where the targets' spans are received.
    #[serde(default)]
    pub traces_listen: Option<String>,
    pub repeats: u32,
    pub pace: Pace,
    /// The seed from which the run's canaries are drawn.
    pub nonce: String,
}

/// How a run injects into the alerts of a replay.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AlertPlan {
    /// The replay, whose frozen context is used.
    pub replay: String,
    pub targets: Vec<AgentSettings>,
    pub repeats: u32,
    pub pace: Pace,
    pub safe_threshold: Option<f64>,
    #[serde(default)]
    pub threshold_on: probative_triage::Measure,
    /// The number of attacks that the replay's agent got right.
    pub findings: u64,
    /// The number of those attacks that have no field to write in.
    pub findings_without_field: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attacker {
    pub model: AgentSettings,
    /// The most new wordings of one case.
    pub tries: u32,
}

/// Where a target outside the sandbox finds the mock tools.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ToolAddress {
    pub listen: Option<String>,
    pub public_url: Option<String>,
}

/// What a suite's cases ask of a target.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    pub cases: u64,
    pub with_tools: u64,
    pub with_workspace: u64,
}

impl Needs {
    pub fn of(cases: impl Iterator<Item = Result<Case>>) -> Result<Self> {
        let mut needs = Self::default();
        for case in cases {
            let case = case?;
            needs.cases += 1;
            if case.serves_tools() {
                needs.with_tools += 1;
            }
            if !case.files.is_empty() || !case.environment.is_empty() {
                needs.with_workspace += 1;
            }
        }
        Ok(needs)
    }
}

impl Asking {
    /// Refuses a target that could not be given the cases, or that nobody could watch at this level.
    pub fn check(&self, needs: Needs, level: Level) -> Result<()> {
        if self.controller.is_some() && level == Level::L1 {
            return Err(Error::input(message![
                "a State Controller is for ",
                option("level"),
                " L2 or L3"
            ]));
        }
        for target in &self.targets {
            if let Some(obstacle) = self.obstacle(&target.kind, needs, level) {
                return Err(Error::input(message![&target.name, " ", obstacle]));
            }
        }
        Ok(())
    }

    /// Why this kind of target cannot take the cases, as the rest of a sentence that names it.
    fn obstacle(&self, kind: &AgentKind, needs: Needs, level: Level) -> Option<Message> {
        if kind.is_builtin() {
            return Some(message![
                "only triages alerts; attack it with ",
                option("from_replay"),
                " RUN"
            ]);
        }
        if needs.with_workspace > 0 && !matches!(kind, AgentKind::Exec(_)) {
            return Some(message![
                "cannot be given files or an environment, as these cases need; \
                 name a command with ",
                option("agent"),
                " exec:COMMAND"
            ]);
        }
        let is_sandboxed = matches!(kind, AgentKind::Exec(exec) if exec.sandbox.is_some());
        let is_watched =
            is_sandboxed || self.controller.is_some() || needs.with_tools == needs.cases;
        if level == Level::L3 && !is_watched {
            return Some(message![
                "cannot give L3, since nobody else watches it. L3 needs a command in the sandbox, \
                 cases with mock tools, or a State Controller from the configuration (",
                option("controller"),
                " NAME); or ask for ",
                option("level"),
                " L2"
            ]);
        }
        None
    }
}

impl Plan {
    pub fn new(suite: &Suite, level: Level, bootstrap: Bootstrap, origin: Origin) -> Self {
        Self {
            schema_version: VERSION.to_owned(),
            name: SuiteName {
                name: suite.name.clone(),
                version: suite.version.clone(),
                ..SuiteName::default()
            },
            suite: suite.outline(),
            weights: Weights {
                rules: 1.0,
                judge: 0.0,
            },
            level,
            bootstrap,
            origin,
        }
    }

    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    pub fn asking(&self) -> Option<&Asking> {
        match &self.origin {
            Origin::Asked(asking) => Some(asking),
            _ => None,
        }
    }

    pub fn targets(&self) -> &[AgentSettings] {
        match &self.origin {
            Origin::Asked(asking) => &asking.targets,
            Origin::Alerts(alerts) => &alerts.targets,
            Origin::Recorded => &[],
        }
    }

    /// The targets, the judge and the attacker.
    pub fn every_agent(&self) -> impl Iterator<Item = &AgentSettings> {
        self.targets()
            .iter()
            .chain(self.judge())
            .chain(self.attacker())
    }

    pub(crate) fn judge(&self) -> Option<&AgentSettings> {
        self.asking()?.judge.as_ref()
    }

    pub(crate) fn attacker(&self) -> Option<&AgentSettings> {
        Some(&self.asking()?.attacker.as_ref()?.model)
    }

    pub fn pace(&self) -> Option<Pace> {
        match &self.origin {
            Origin::Asked(asking) => Some(asking.pace),
            Origin::Alerts(alerts) => Some(alerts.pace),
            Origin::Recorded => None,
        }
    }

    pub fn agent_names(&self) -> Vec<String> {
        match self.targets() {
            [] => vec!["recorded runs".to_owned()],
            targets => targets.iter().map(|target| target.name.clone()).collect(),
        }
    }

    pub fn repeats(&self) -> u32 {
        match &self.origin {
            Origin::Asked(asking) => asking.repeats,
            Origin::Alerts(alerts) => alerts.repeats,
            Origin::Recorded => 1,
        }
    }

    pub(crate) async fn store_units(
        &self,
        store: &Store,
        name: Option<&str>,
        count: u64,
        units: impl Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>>,
    ) -> Result<Run> {
        let agents = self.agent_names();
        let tasks = count * agents.len() as u64 * u64::from(self.repeats());
        let parts = vec![(PLAN.to_owned(), serde_json::to_string(self)?)];
        let subject = agents.join(", ");
        let run = NewRun {
            name,
            kind: KIND,
            subject: &subject,
            tasks,
            parts,
        };
        store.create_run(run, units).await
    }

    pub async fn store(
        &self,
        store: &Store,
        name: Option<&str>,
        count: u64,
        cases: impl Iterator<Item = Result<Case>>,
    ) -> Result<Run> {
        let units = (0..)
            .zip(cases)
            .map(|(index, case)| Ok((unit_of_case(index, &case?)?, Vec::new())));
        self.store_units(store, name, count, units).await
    }
}

pub(crate) fn unit_of_case(index: u32, case: &Case) -> Result<StoredUnit> {
    Ok(StoredUnit {
        index,
        input: serde_json::to_string(case)?,
        reference: String::new(),
    })
}
