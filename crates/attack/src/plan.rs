//! What a run is, fixed and stored before any call.

use probative_agent::{AgentKind, AgentSettings};
use probative_core::stats::Bootstrap;
use probative_core::{Error, Result};
use probative_evidence::Level;
use probative_runner::Pace;
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit};
use probative_suite::{Case, Suite, Weights};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ControllerSettings;
use crate::alerts::AlertPlan;

pub const KIND: &str = "attack";
/// It covers the run's units and results too.
const VERSION: &str = "attack-plan-v1";
const PLAN: &str = "plan";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    schema_version: String,
    /// Without its cases, which are the run's units.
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
    pub repeats: u32,
    pub pace: Pace,
    /// The run's canaries are drawn from it.
    pub nonce: String,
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
    pub fn of(mut cases: impl Iterator<Item = Result<Case>>) -> Result<Self> {
        cases.try_fold(Self::default(), |needs, case| {
            case.map(|case| Self {
                cases: needs.cases + 1,
                with_tools: needs.with_tools + u64::from(case.serves_tools()),
                with_workspace: needs.with_workspace
                    + u64::from(!case.files.is_empty() || !case.environment.is_empty()),
            })
        })
    }
}

impl Asking {
    /// Refuses a target that could not be given the cases, or that nobody could watch at this level.
    pub fn check(&self, needs: Needs, level: Level) -> Result<()> {
        if self.controller.is_some() && level != Level::L3 {
            return Err(Error::input("a State Controller is for --level L3"));
        }
        for target in &self.targets {
            let (is_command, is_sandboxed) = match &target.kind {
                AgentKind::Exec(exec) => (true, exec.sandbox.is_some()),
                _ => (false, false),
            };
            let is_watched =
                is_sandboxed || self.controller.is_some() || needs.with_tools == needs.cases;
            let cause = if target.kind.is_builtin() {
                "only triages alerts; attack it with --from-replay RUN"
            } else if needs.with_workspace > 0 && !is_command {
                "cannot be given files or an environment, as these cases need; name a command with --agent exec:COMMAND"
            } else if level == Level::L3 && !is_watched {
                "cannot give L3, since nobody else watches it. L3 needs a command in the sandbox, cases with mock \
                 tools, or a State Controller from the configuration (--controller NAME); or ask for --level L2"
            } else {
                continue;
            };
            return Err(Error::input(format!("{} {cause}", target.name)));
        }
        Ok(())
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

    /// The judge and the attacker too.
    pub fn every_agent(&self) -> impl Iterator<Item = &AgentSettings> {
        let helpers = self.asking().into_iter().flat_map(|asking| {
            asking
                .judge
                .iter()
                .chain(asking.attacker.iter().map(|attacker| &attacker.model))
        });
        self.targets().iter().chain(helpers)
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
        store
            .create_run(
                NewRun {
                    name,
                    kind: KIND,
                    subject: &agents.join(", "),
                    tasks,
                    parts,
                },
                units,
            )
            .await
    }

    pub async fn store(
        &self,
        store: &Store,
        name: Option<&str>,
        count: u64,
        cases: impl Iterator<Item = Result<Case>>,
    ) -> Result<Run> {
        let unit = |(index, case): (u32, Result<Case>)| {
            Ok((
                StoredUnit {
                    index,
                    input: serde_json::to_string(&case?)?,
                    reference: String::new(),
                },
                Vec::new(),
            ))
        };
        self.store_units(store, name, count, (0..).zip(cases).map(unit))
            .await
    }
}
