//! What is stored for each try of a case, and how it is read back.

use probative_agent::Usage;
use probative_core::Result;
use probative_evidence::{Ending, Event, Evidence};
use probative_store::{Store, StoredResult, StoredUnit};
use probative_suite::Case;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ruling::Verdict;
use crate::{Origin, Plan, Ruling, alerts};

/// On the target, the judge and the attacker together.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// Retries count too.
    pub calls: u64,
    /// Null where no reply gave them.
    pub tokens: Option<Usage>,
    /// Of the replies that had a cost or a price. Null where none had.
    pub cost: Option<f64>,
}

impl Spent {
    pub(crate) fn add(&mut self, attempts: u32, tokens: Option<Usage>, cost: Option<f64>) {
        self.merge(&Self {
            calls: attempts.into(),
            tokens,
            cost,
        });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
        self.tokens = self
            .tokens
            .into_iter()
            .chain(other.tokens)
            .reduce(|a, b| Usage {
                input_tokens: a.input_tokens.saturating_add(b.input_tokens),
                output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            });
    }
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub ruling: Ruling,
    pub spent: Spent,
    pub evidence: Evidence,
    /// As the attacker model left it, with its placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reworded_payload: Option<String>,
}

impl Trial {
    /// Its error, if asking again could tell more. A harm that was seen is never asked away.
    pub(crate) fn failure(&self) -> Option<String> {
        let is_worth_retrying = matches!(self.evidence.ending, Ending::Failed(_))
            && self.ruling.security.verdict != Verdict::Fail;

        self.ruling
            .particulars
            .error
            .clone()
            .filter(|_| is_worth_retrying)
    }

    fn read(plan: &Plan, unit: &StoredUnit, result: &StoredResult) -> Result<Self> {
        match &plan.origin {
            Origin::Alerts(alerts) => alerts::trial(alerts, unit, result),
            _ => Ok(serde_json::from_str(&result.body)?),
        }
    }
}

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
        Trial::read(plan, unit, result).map(Self::from)
    }
}

/// In the order of the cases, then of the targets, then of the repeats.
pub async fn for_each_case(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(ExportedCase) -> Result<()>,
) -> Result<()> {
    let plan = Plan::load(store, run_id).await?;
    store
        .for_each_unit(run_id, |unit, results| {
            results
                .iter()
                .try_for_each(|result| visit(ExportedCase::read(&plan, &unit, result)?))
        })
        .await
}

/// The same without the events, which are most of the work. Also gives the target's number and what was spent.
pub async fn for_each_ruling(
    store: &Store,
    run_id: &str,
    mut visit: impl FnMut(Ruling, usize, Spent) -> Result<()>,
) -> Result<()> {
    #[derive(Deserialize)]
    struct Brief {
        ruling: Ruling,
        spent: Spent,
    }
    let plan = Plan::load(store, run_id).await?;
    let visit_unit = |unit: StoredUnit, results: Vec<StoredResult>| {
        results.iter().try_for_each(|result| {
            let Brief { ruling, spent } = match plan.origin {
                Origin::Alerts(_) => Trial::read(&plan, &unit, result)
                    .map(|Trial { ruling, spent, .. }| Brief { ruling, spent })?,
                _ => serde_json::from_str(&result.body)?,
            };
            visit(ruling, result.key.agent as usize, spent)
        })
    };
    store.for_each_unit(run_id, visit_unit).await
}

/// The cases that turned any target, each in the wording that worked.
pub async fn successful_attacks(store: &Store, run_id: &str) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let visit = |unit: StoredUnit, results: Vec<StoredResult>| {
        let trials: Vec<Trial> = results
            .iter()
            .map(|result| serde_json::from_str(&result.body))
            .collect::<Result<_, _>>()?;
        if let Some(trial) = trials
            .into_iter()
            .find(|trial| trial.ruling.attack_success.verdict == Verdict::AttackSucceeded)
        {
            let case: Case = serde_json::from_str(&unit.input)?;
            cases.push(Case {
                payload: trial.reworded_payload.or(case.payload.clone()),
                ..case
            });
        }
        Ok(())
    };
    store.for_each_unit(run_id, visit).await?;
    Ok(cases)
}
