//! A finding with a person's label, as it is learned from after its replay.

use jiff::Timestamp;
use probative_agent::Example;
use probative_core::{ClosedFinding, Disposition, Error, Finding, Label, PastFinding, Result};
use probative_history::History;
use probative_store::{Store, StoredResult, StoredUnit};
use probative_triage::guard::{Record, Route};
use serde::{Deserialize, Serialize};

use crate::draft::agents_view;
use crate::plan::Plan;
use crate::unit::Reference;

const PART: &str = "examples-v1";
/// A run keeps only the latest of its training window, which bounds the stored size.
const EXAMPLES_KEPT: usize = 30_000;
/// A run that cannot be refitted keeps fewer, under another name, for `attack` to copy values from.
const BRIEF_PART: &str = "latest-examples-v1";
const BRIEF_EXAMPLES_KEPT: usize = 3_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Labelled {
    /// The finding as an agent may see it.
    pub(crate) finding: Finding,
    pub(crate) label: Disposition,
    /// When it was closed. For a live finding, it is when it was raised, or else decided.
    pub(crate) at: Timestamp,
    /// The number of findings that it stands for.
    pub(crate) weight: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<String>,
}

impl Labelled {
    /// Those of a history's findings that have a label.
    pub(crate) fn all_of(history: &History, findings: &[ClosedFinding]) -> Vec<Self> {
        let of = |ClosedFinding { finding, closure }: &ClosedFinding| {
            Some(Self {
                label: closure.label.known()?,
                finding: agents_view(history, finding),
                at: closure.closed_at,
                weight: 1.0,
                group: history.groups.get(&finding.finding_id).cloned(),
            })
        };
        findings.iter().filter_map(of).collect()
    }

    /// A live finding, if a person has labelled it. An audited one stands for those that were not drawn.
    pub fn of_live(record: &Record, finding: Finding) -> Option<Self> {
        let entry = &record.entry;
        // The audits stand for the harmless findings that were closed, so those must not count twice.
        if entry.route() == Route::Closed && record.is_attack() != Some(true) {
            return None;
        }
        let is_audited = entry.route() == Route::Audited;
        Some(Self {
            label: record.label.as_ref()?.disposition?,
            at: finding.created_at.unwrap_or(entry.decided_at),
            finding,
            weight: if is_audited {
                1.0 / entry.audit_probability
            } else {
                1.0
            },
            group: None,
        })
    }

    pub fn finding_id(&self) -> &str {
        &self.finding.finding_id
    }

    pub(crate) fn example(&self) -> Example<'_> {
        Example {
            finding: &self.finding,
            label: self.label,
        }
    }

    /// Its weight as a whole number.
    pub(crate) fn copies(&self) -> u64 {
        self.weight.round().max(1.0) as u64
    }

    pub(crate) fn reference(&self) -> Reference {
        Reference {
            weight: Some(self.weight),
            held_out: self.weight > 1.0,
            group: self.group.clone(),
            ..Reference::new(&self.finding, Label::Known(self.label), "", Some(self.at))
        }
    }

    /// The part in which a run keeps its training window, by its name.
    pub(crate) fn part(history: &History, training: &[ClosedFinding]) -> Result<(String, String)> {
        let latest = &training[training.len().saturating_sub(EXAMPLES_KEPT)..];
        Ok((
            PART.to_owned(),
            serde_json::to_string(&Self::all_of(history, latest))?,
        ))
    }

    /// The part in which a run keeps only the end of its training window, by its name.
    pub(crate) fn brief_part(
        history: &History,
        training: &[ClosedFinding],
    ) -> Result<(String, String)> {
        let latest = &training[training.len().saturating_sub(BRIEF_EXAMPLES_KEPT)..];
        let (_, examples) = Self::part(history, latest)?;
        Ok((BRIEF_PART.to_owned(), examples))
    }

    /// What a stored replay kept of its training window. An older run may have kept none.
    pub async fn training_of(store: &Store, run_id: &str) -> Result<Option<Vec<PastFinding>>> {
        for part in [PART, BRIEF_PART] {
            if let Some(stored) = store.part(run_id, part).await? {
                let training: Vec<Self> = serde_json::from_str(&stored)?;
                let past = training.into_iter().map(|labelled| PastFinding {
                    finding: labelled.finding,
                    disposition: labelled.label,
                });
                return Ok(Some(past.collect()));
            }
        }
        Ok(None)
    }

    /// Both windows of a stored replay, oldest first.
    pub async fn of_run(store: &Store, run_id: &str, plan: &Plan) -> Result<Vec<Self>> {
        let Some(training) = store.part(run_id, PART).await? else {
            return Err(Error::input(format!(
                "the run {run_id} did not keep its training window; replay the history again, and deploy that run"
            )));
        };
        let mut all: Vec<Self> = serde_json::from_str(&training)?;
        let add = |unit: StoredUnit, _: Vec<StoredResult>| {
            let reference: Reference = serde_json::from_str(&unit.reference)?;
            if let Some(label) = reference.label.known() {
                all.push(Self {
                    finding: serde_json::from_str(&unit.input)?,
                    label,
                    at: reference.closed_at.unwrap_or_default(),
                    weight: plan.weight_of(&reference).unwrap_or(1.0),
                    group: reference.group,
                });
            }
            Ok(())
        };
        store.for_each_unit(run_id, add).await?;
        all.sort_by_key(|labelled| labelled.at);
        Ok(all)
    }
}
