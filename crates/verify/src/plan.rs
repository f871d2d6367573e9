//! The settings of a run, and how the run is stored.

use std::collections::BTreeMap;

use probative_agent::AgentSettings;
use probative_core::{Result, limits};
use probative_runner::Pace;
use probative_store::{NewRun, Run, Store, StoredUnit};
use probative_telemetry::SourceSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::case::Case;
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
        }
    }

    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    /// Checks a case as the user gave it, and makes the input of its unit. A case that is sure enough has none.
    pub fn unit_of(&self, mut document: Value) -> Result<Option<String>> {
        let unit = match document["conclusion"].as_str() {
            Some(prose) if self.planner.is_some() => {
                limits::check_value(&document)?;
                let conclusion = prose.to_owned();
                // An empty conclusion stands in for the prose, so that the alert is checked like any other.
                document["conclusion"] = json!({});
                let alert = Case::from_json(&document)?.alert;
                Unit::Prose(Box::new(ProseCase { alert, conclusion }))
            }
            _ => {
                let case = Case::from_json(&document)?;
                if case.is_sure(self.below) {
                    return Ok(None);
                }
                Unit::Case(Box::new(case))
            }
        };
        Ok(Some(serde_json::to_string(&unit)?))
    }

    pub async fn store(
        &self,
        store: &Store,
        name: Option<&str>,
        inputs: Vec<String>,
    ) -> Result<Run> {
        let subject = self
            .planner
            .as_ref()
            .map_or("builtin", |planner| &planner.name);
        let new = NewRun {
            name,
            kind: KIND,
            subject,
            tasks: inputs.len() as u64,
            parts: vec![(PLAN.to_owned(), serde_json::to_string(self)?)],
        };
        let unit = |(index, input)| {
            let unit = StoredUnit {
                index,
                input,
                reference: String::new(),
            };
            Ok((unit, Vec::new()))
        };
        store.create_run(new, (0..).zip(inputs).map(unit)).await
    }
}
