//! A stored run of cases.

use std::collections::BTreeMap;

use probative_agent::AgentSettings;
use probative_core::{Error, Result};
use probative_runner::{Halt, Job, Pace};
use probative_store::{NewRun, Run, Store, StoredUnit, TaskKey};
use probative_telemetry::SourceSettings;
use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::{Case, Verifier};

pub const KIND: &str = "verify";
/// It covers the run's units and its ledger too.
const VERSION: &str = "verify-plan-v1";
const PLAN: &str = "plan";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    schema_version: String,
    pub sources: BTreeMap<String, SourceSettings>,
    /// Without one, `builtin`.
    pub planner: Option<AgentSettings>,
    /// The replay whose frozen history is asked.
    pub history: Option<String>,
    pub pace: Pace,
    /// `None` for a single case, whose report is its artifact. Else the number of cases that were sure enough to skip.
    pub skipped: Option<u64>,
}

impl Plan {
    pub fn new(
        sources: BTreeMap<String, SourceSettings>,
        planner: Option<AgentSettings>,
        history: Option<String>,
        pace: Pace,
    ) -> Self {
        Self { schema_version: VERSION.to_owned(), sources, planner, history, pace, skipped: None }
    }

    pub async fn load(store: &Store, run_id: &str) -> Result<Self> {
        store.versioned_part(run_id, PLAN, VERSION).await
    }

    pub async fn store(&self, store: &Store, name: Option<&str>, cases: &[Case]) -> Result<Run> {
        let subject = self.planner.as_ref().map_or("builtin", |planner| &planner.name);
        let new = NewRun {
            name,
            kind: KIND,
            subject,
            tasks: cases.len() as u64,
            parts: vec![(PLAN.to_owned(), serde_json::to_string(self)?)],
        };
        let unit = |(index, case)| {
            Ok((
                StoredUnit { index, input: serde_json::to_string::<Case>(case)?, reference: String::new() },
                Vec::new(),
            ))
        };
        store.create_run(new, (0..).zip(cases).map(unit)).await
    }
}

pub struct VerifyJob {
    pub store: Store,
    pub run_id: String,
    pub verifier: Verifier,
}

impl Job for VerifyJob {
    async fn perform(&self, key: TaskKey, input: &str) -> Result<(String, Option<String>), Halt> {
        let case: Case = serde_json::from_str(input).map_err(Error::from)?;
        let ledger = Ledger::open(&self.store, &self.run_id, key).await?;
        let artifact =
            self.verifier.verify_in(&case, case.conclusion.category.disposition().is_some(), &ledger).await?;
        Ok((serde_json::to_string(&artifact).map_err(Error::from)?, None))
    }
}
