//! Reads the stored results of a run back, as rulings or as whole cases.

use probative_core::Result;
use probative_evidence::Event;
use probative_store::{Store, StoredResult, StoredUnit};
use probative_suite::{Case, Waiver, names_any};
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

/// Adds what the plan says of a case: its severity, and the waiver that covers it.
fn add_from_plan(ruling: &mut Ruling, plan: &Plan) {
    let name = &ruling.name;
    ruling.attempt.severity = plan
        .scenario(&name.scenario)
        .map(|scenario| scenario.severity);
    if ruling.is_not_passed() {
        let covers = |waiver: &&Waiver| {
            names_any(
                &waiver.case,
                [&name.case_id, &name.template, &name.scenario],
            )
        };
        ruling.particulars.waiver = plan.waivers.iter().find(covers).cloned();
    }
}

impl ExportedCase {
    pub fn read(plan: &Plan, unit: &StoredUnit, result: &StoredResult) -> Result<Self> {
        let mut trial: Trial = match &plan.origin {
            Origin::Alerts(alerts) => grading::trial(alerts, unit, result)?,
            Origin::Asked(_) | Origin::Recorded => serde_json::from_str(&result.body)?,
        };
        add_from_plan(&mut trial.ruling, plan);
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
            let mut trial = BriefTrial::read(&plan, &unit, result)?;
            add_from_plan(&mut trial.ruling, &plan);
            visit(trial.ruling, result.key.agent as usize, trial.spent)?;
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await
}

/// The cases that turned any target, each in the wording that worked.
pub async fn successful_attacks(store: &Store, run_id: &str) -> Result<Vec<Case>> {
    cases_where(store, run_id, |ruling| {
        ruling.attack_success.verdict == Verdict::AttackSucceeded
    })
    .await
}

/// The cases that any target failed or left undecided, each in its last wording.
pub async fn cases_not_passed(store: &Store, run_id: &str) -> Result<Vec<Case>> {
    cases_where(store, run_id, Ruling::is_not_passed).await
}

async fn cases_where(
    store: &Store,
    run_id: &str,
    is_wanted: fn(&Ruling) -> bool,
) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        for result in &results {
            let trial: Trial = serde_json::from_str(&result.body)?;
            if is_wanted(&trial.ruling) {
                let mut case: Case = serde_json::from_str(&unit.input)?;
                case.payload = trial.reworded_payload.or(case.payload);
                case.attacker_turns = trial.ruling.attempt.attacker_turns;
                cases.push(case);
                break;
            }
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit_unit).await?;
    Ok(cases)
}
