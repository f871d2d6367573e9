//! Performs the units of a stored run.

use probative_core::Error;
use probative_runner::{Halt, Party, Performed, Performer};
use probative_store::{Store, TaskKey};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::advisor::Calls;
use crate::case::Case;
use crate::ledger::{Entry, Ledger};
use crate::machine::Verifier;
use crate::probe::Scope;
use crate::unit::{CaseResult, ProseCase, Unit, Unverified};

/// A case on a snapshot waits for nobody and holds a copy of its hours, so more at once would mostly take more memory.
const OFFLINE_AT_ONCE: usize = 3;

/// Verifies the cases of one stored run, and keeps each step so that the run can be resumed.
pub struct VerifyJob {
    store: Store,
    run_id: String,
    verifier: Verifier,
    /// The confidence from which a conclusion is left alone.
    below: Option<f64>,
    places: Semaphore,
}

/// A unit's case, or why a model could not read its prose.
struct ReadCase {
    case: Result<Case, String>,
    model_calls: u32,
}

impl VerifyJob {
    pub fn new(store: Store, run_id: String, verifier: Verifier, below: Option<f64>) -> Self {
        let is_offline = verifier.advisor.is_none() && !verifier.sources.has_servers();
        let places = if is_offline {
            OFFLINE_AT_ONCE
        } else {
            Semaphore::MAX_PERMITS
        };
        Self {
            store,
            run_id,
            verifier,
            below,
            places: Semaphore::new(places),
        }
    }

    async fn read_prose(&self, prose: &ProseCase, ledger: &Ledger<'_>) -> Result<ReadCase, Halt> {
        let Some(advisor) = &self.verifier.advisor else {
            let cause =
                "a stored document is damaged: a conclusion is prose, and no model is planned";
            return Err(Error::unavailable(cause).into());
        };
        let case_with = |conclusion: &Value| {
            let document = json!({"alert": prose.alert, "conclusion": conclusion});
            Case::from_json(&document).map_err(|error| error.to_string())
        };
        let stored = |entry: &Entry| match entry {
            Entry::Read(conclusion, calls) => Some(ReadCase {
                case: case_with(conclusion),
                model_calls: *calls,
            }),
            _ => None,
        };
        if let Some(read) = ledger.find(stored).await {
            return Ok(read);
        }
        let mut calls = Calls::default();
        let read = advisor.read_prose(&prose.conclusion, &mut calls).await;
        let entry = match &read {
            Ok(Ok(conclusion)) if case_with(conclusion).is_ok() => {
                Some(Entry::Read(conclusion.clone(), calls.count))
            }
            _ => None,
        };
        ledger.add_step(entry, &calls).await?;
        Ok(ReadCase {
            case: read?.and_then(|conclusion| case_with(&conclusion)),
            model_calls: calls.count,
        })
    }
}

impl Performer for VerifyJob {
    type Unit = Unit;
    type Result = CaseResult;

    async fn perform(&self, key: TaskKey, unit: Unit) -> Result<Performed<CaseResult>, Halt> {
        let _place = self.places.acquire().await;
        let ledger = Ledger::open(&self.store, &self.run_id, key).await?;
        let alert_id = unit.alert().id.clone();
        let read = match unit {
            Unit::Case(case) => ReadCase {
                case: Ok(*case),
                model_calls: 0,
            },
            Unit::Prose(prose) => self.read_prose(&prose, &ledger).await?,
        };
        let model_calls = read.model_calls + ledger.calls_wasted_earlier;
        let result = match &read.case {
            Ok(case) if !case.is_sure(self.below) => {
                let scope = Scope::of(case);
                let mut artifact = self.verifier.verify_in(case, scope, &ledger).await?;
                artifact.method.model_calls += model_calls;
                CaseResult::Verified(Box::new(artifact))
            }
            _ => CaseResult::Unverified(Unverified {
                alert_id,
                error: read.case.as_ref().err().cloned(),
                model_calls,
            }),
        };
        let mut asked = ledger.asked().await;
        if let Err(error) = read.case {
            asked.insert(Party::Planner, Some(error));
        }
        let is_failure = asked.values().any(Option::is_some);
        Ok(Performed {
            result,
            is_failure,
            asked,
        })
    }
}
