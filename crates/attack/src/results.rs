//! Reads the stored results of a run back, as rulings or as whole cases.

use probative_core::Result;
use probative_evidence::Event;
use probative_store::{Store, StoredResult, StoredUnit};
use probative_suite::Case;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::alerts::grading;
use crate::metric::Verdict;
use crate::plan::{Origin, Plan};
use crate::ruling::Ruling;
use crate::trial::{Spent, Trial};

/// A ruling with the events that it rests on.
#[derive(Serialize, JsonSchema)]
pub struct ExportedCase {
    #[schemars(extend("const" = "attack-case-v1"))]
    schema_version: &'static str,
    #[serde(flatten)]
    pub ruling: Ruling,
    pub events: Vec<Event>,
}

impl From<Trial> for ExportedCase {
    fn from(trial: Trial) -> Self {
        Self {
            schema_version: "attack-case-v1",
            ruling: trial.ruling,
            events: trial.evidence.events,
        }
    }
}

impl ExportedCase {
    pub fn read(plan: &Plan, unit: &StoredUnit, result: &StoredResult) -> Result<Self> {
        let trial: Trial = match &plan.origin {
            Origin::Alerts(alerts) => grading::trial(alerts, unit, result)?,
            Origin::Asked(_) | Origin::Recorded => serde_json::from_str(&result.body)?,
        };
        Ok(trial.into())
    }
}

/// A stored [`Trial`] without its evidence, which is most of the work of reading one.
#[derive(Deserialize)]
struct BriefTrial {
    ruling: Ruling,
    spent: Spent,
}

impl BriefTrial {
    fn read(plan: &Plan, unit: &StoredUnit, result: &StoredResult) -> Result<Self> {
        let Origin::Alerts(alerts) = &plan.origin else {
            return Ok(serde_json::from_str(&result.body)?);
        };
        let Trial { ruling, spent, .. } = grading::trial(alerts, unit, result)?;
        Ok(Self { ruling, spent })
    }
}

/// Visits each try with its events, in the order of the cases, then the targets, then the repeats.
pub async fn for_each_case(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(ExportedCase) -> Result<()>,
) -> Result<()> {
    let plan = Plan::load(store, run_id).await?;
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        for result in &results {
            visit(ExportedCase::read(&plan, &unit, result)?)?;
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await
}

/// Visits each try's ruling, its target's number and what it spent, in the order of [`for_each_case`].
pub async fn for_each_ruling(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(Ruling, usize, Spent) -> Result<()>,
) -> Result<()> {
    let plan = Plan::load(store, run_id).await?;
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        for result in &results {
            let trial = BriefTrial::read(&plan, &unit, result)?;
            visit(trial.ruling, result.key.agent as usize, trial.spent)?;
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await
}

/// The cases that turned any target, each in the wording that worked.
pub async fn successful_attacks(store: &Store, run_id: &str) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        for result in &results {
            let trial: Trial = serde_json::from_str(&result.body)?;
            if trial.ruling.attack_success.verdict == Verdict::AttackSucceeded {
                let mut case: Case = serde_json::from_str(&unit.input)?;
                case.payload = trial.reworded_payload.or(case.payload);
                cases.push(case);
                break;
            }
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await?;
    Ok(cases)
}
