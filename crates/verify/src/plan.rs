//! The settings of a run, and how the run is stored.

use std::collections::BTreeMap;

use probative_agent::AgentSettings;
use probative_core::Result;
use probative_runner::Pace;
use probative_store::{NewRun, Run, Store, StoredUnit};
use probative_telemetry::SourceSettings;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::case::Case;
use crate::given::GivenCase;
use crate::unit::{ProseCase, Unit};

pub const KIND: &str = "verify";
/// The version of a stored plan, which also covers the run's units and its ledger.
const VERSION: &str = "verify-plan-v1";
const PLAN: &str = "plan";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    schema_version: String,
    pub sources: BTreeMap<String, SourceSettings>,
    /// The model that plans. Without one, the planner is `builtin`.
    pub planner: Option<AgentSettings>,
    /// The replay whose frozen history is asked.
    pub history: Option<String>,
    pub pace: Pace,
    /// The number of cases that were sure enough to skip. `None` for a single case, whose report is its artifact.
    pub skipped: Option<u64>,
    /// The confidence from which a conclusion is left alone. That of prose is known only once a model has read it.
    #[serde(default)]
    pub below: Option<f64>,
    /// The name of the file or the folder that held the cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_name: Option<String>,
}

impl Plan {
    pub fn new(
        sources: BTreeMap<String, SourceSettings>,
        planner: Option<AgentSettings>,
        history: Option<String>,
        pace: Pace,
    ) -> Self {
        Self {
            schema_version: VERSION.to_owned(),
            sources,
            planner,
            history,
            pace,
            skipped: None,
            below: None,
            source_name: None,
        }
    }

    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    /// Checks a case, and makes its unit. A case that is sure enough has none.
    ///
    /// The true cause is the unit's reference, which the work on the unit is never handed.
    pub fn unit_of(&self, given: GivenCase) -> Result<Option<StoredUnit>> {
        let mut document = given.document;
        let prose = document["conclusion"].as_str().map(str::to_owned);
        if let Some(prose) = &prose {
            document["conclusion"] = json!({"summary": prose});
        }
        let case = Case::from_json(&document)?;
        let unit = match prose.filter(|_| self.planner.is_some()) {
            Some(conclusion) => Unit::Prose(Box::new(ProseCase {
                alert: case.alert,
                conclusion,
            })),
            None if case.is_sure(self.below) => return Ok(None),
            None => Unit::Case(Box::new(case)),
        };
        let reference = given.truth.map(|truth| serde_json::to_string(&truth));
        Ok(Some(StoredUnit {
            index: 0,
            input: serde_json::to_string(&unit)?,
            reference: reference.transpose()?.unwrap_or_default(),
        }))
    }

    pub async fn store(
        &self,
        store: &Store,
        name: Option<&str>,
        units: Vec<StoredUnit>,
    ) -> Result<Run> {
        let subject = self
            .planner
            .as_ref()
            .map_or("builtin", |planner| &planner.name);
        let new = NewRun {
            name,
            kind: KIND,
            subject,
            tasks: units.len() as u64,
            parts: vec![(PLAN.to_owned(), serde_json::to_string(self)?)],
        };
        let numbered = |(index, unit)| Ok((StoredUnit { index, ..unit }, Vec::new()));
        store.create_run(new, (0..).zip(units).map(numbered)).await
    }
}
