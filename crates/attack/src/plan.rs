//! What a run is, fixed and stored before any call.

use probative_agent::AgentSettings;
use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_evidence::Level;
use probative_runner::Pace;
use probative_store::{NewRun, Run, Store, StoredResult, StoredUnit};
use probative_suite::{Case, Scenario, Suite, TargetProfile, Waiver, Weights};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::asking::Asking;
use crate::part::SuitePart;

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
    /// The suites that the cases come from. Without any, `suite` and `level` hold for every case.
    #[serde(default)]
    pub parts: Vec<SuitePart>,
    /// Whether the cases are only some of the suites'.
    #[serde(default)]
    pub is_filtered: bool,
    /// Those that had not expired when the run began.
    #[serde(default)]
    pub waivers: Vec<Waiver>,
    /// The name of the file of recorded runs, or of the history whose alerts are attacked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_name: Option<String>,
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
    /// The number of them that have a harmless value to copy. `None` if the replay did not keep its training window.
    #[serde(default)]
    pub findings_mimicking: Option<u64>,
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
            parts: Vec::new(),
            is_filtered: false,
            waivers: Vec::new(),
            source_name: None,
        }
    }

    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    pub(crate) fn part_of(&self, case_id: &str) -> Option<&SuitePart> {
        self.parts
            .iter()
            .find(|part| case_id.starts_with(&part.prefix))
    }

    pub fn level_of(&self, case_id: &str) -> Level {
        self.part_of(case_id).map_or(self.level, |part| part.level)
    }

    /// What a judge is told about the target of this case.
    pub(crate) fn profile_of(&self, case_id: &str) -> &TargetProfile {
        self.part_of(case_id)
            .map_or(&self.suite.target, |part| &part.target)
    }

    pub(crate) fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.suite
            .scenarios
            .iter()
            .find(|scenario| scenario.id == id)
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
