//! A stored run of cases.

use std::collections::BTreeMap;

use probative_agent::AgentSettings;
use probative_core::{Error, Result, limits};
use probative_runner::{Halt, Pace, Party, Performed, Performer};
use probative_store::{NewRun, Run, Store, StoredUnit, TaskKey};
use probative_telemetry::SourceSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::advisor::Calls;
use crate::ledger::{Entry, Ledger};
use crate::{Case, Verifier, is_doubtful};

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
    /// `--below`, for the conclusions in prose, whose confidence is known only once a model has read them.
    #[serde(default)]
    pub below: Option<f64>,
}

/// The result of a case in prose that has no artifact.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unverified {
    pub alert_id: String,
    /// Why it could not be read. Without an error, it was sure enough to be left alone.
    pub error: Option<String>,
    pub model_calls: u32,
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
        if self.planner.is_some() && document["conclusion"].is_string() {
            limits::check_value(&document)?;
            let prose = std::mem::replace(&mut document["conclusion"], json!({}));
            let alert = Case::from_json(&document)?.alert;
            return Ok(Some(
                json!({"alert": alert, "conclusion": prose}).to_string(),
            ));
        }
        let case = Case::from_json(&document)?;
        if is_sure(&case, self.below) {
            Ok(None)
        } else {
            Ok(Some(serde_json::to_string(&case)?))
        }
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
            Ok((
                StoredUnit {
                    index,
                    input,
                    reference: String::new(),
                },
                Vec::new(),
            ))
        };
        store.create_run(new, (0..).zip(inputs).map(unit)).await
    }
}

fn is_sure(case: &Case, below: Option<f64>) -> bool {
    below.is_some_and(|below| !is_doubtful(case.conclusion.confidence, below))
}

pub struct VerifyJob {
    pub store: Store,
    pub run_id: String,
    pub verifier: Verifier,
    pub below: Option<f64>,
}

impl VerifyJob {
    /// Has a model read the conclusion if it is prose. Also gives the calls that this took.
    async fn read(
        &self,
        document: &Value,
        ledger: &Ledger<'_>,
    ) -> Result<(Result<Case, String>, u32), Halt> {
        let Some((advisor, prose)) = self
            .verifier
            .advisor
            .as_ref()
            .zip(document["conclusion"].as_str())
        else {
            return Ok((Ok(Case::deserialize(document).map_err(Error::from)?), 0));
        };
        let case_with = |conclusion: &Value| {
            Case::from_json(&json!({"alert": document["alert"], "conclusion": conclusion}))
                .map_err(|error| error.to_string())
        };
        let stored = |entry: &Entry| match entry {
            Entry::Read(conclusion, calls) => Some((case_with(conclusion), *calls)),
            _ => None,
        };
        if let Some(read) = ledger.find(stored).await {
            return Ok(read);
        }
        let mut calls = Calls::default();
        let read = advisor.read_prose(prose, &mut calls).await;
        let entry = match &read {
            Ok(Ok(conclusion)) if case_with(conclusion).is_ok() => {
                Some(Entry::Read(conclusion.clone(), calls.count))
            }
            _ => None,
        };
        ledger.add_step(entry, &calls).await?;
        Ok((
            read?.and_then(|conclusion| case_with(&conclusion)),
            calls.count,
        ))
    }
}

impl Performer for VerifyJob {
    type Unit = Value;
    type Result = Value;

    async fn perform(&self, key: TaskKey, document: Value) -> Result<Performed<Value>, Halt> {
        let ledger = Ledger::open(&self.store, &self.run_id, key).await?;
        let (case, reading_calls) = self.read(&document, &ledger).await?;
        let model_calls = reading_calls + ledger.calls_wasted_earlier;
        let body = match &case {
            Ok(case) if !is_sure(case, self.below) => {
                let is_finding = case.conclusion.category.disposition().is_some();
                let mut artifact = self.verifier.verify_in(case, is_finding, &ledger).await?;
                artifact.method.model_calls += model_calls;
                serde_json::to_value(&artifact)
            }
            _ => {
                let alert_id = document["alert"]["id"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                serde_json::to_value(&Unverified {
                    alert_id,
                    error: case.as_ref().err().cloned(),
                    model_calls,
                })
            }
        };
        let mut asked = ledger.asked().await;
        if let Err(error) = case {
            asked.insert(Party::Planner, Some(error));
        }
        let is_failure = asked.values().any(Option::is_some);
        Ok(Performed {
            result: body.map_err(Error::from)?,
            is_failure,
            asked,
        })
    }
}
