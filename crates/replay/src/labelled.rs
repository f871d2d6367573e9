//! A finding with a person's label, as it is learned from after its replay.

use jiff::Timestamp;
use probative_agent::Example;
use probative_core::limits::MIB;
use probative_core::{Disposition, Error, Finding, Label, PastFinding, Result};
use probative_history::{Card, History};
use probative_store::{Store, StoredResult, StoredUnit, named_pages};
use probative_triage::guard::{Record, Route};
use serde::{Deserialize, Serialize};

use crate::draft::Pages;
use crate::plan::Plan;
use crate::unit::Reference;

const PART: &str = "examples-v1";
/// A run keeps only the latest of its training window, which bounds the stored size.
const EXAMPLES_KEPT: usize = 30_000;
/// A run that cannot be refitted keeps fewer, under another name, for `attack` to copy values from.
const BRIEF_PART: &str = "latest-examples-v1";
const BRIEF_EXAMPLES_KEPT: usize = 3_000;
const BYTES_A_PAGE: usize = 2 * MIB;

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
    /// A history's finding, if it has a label.
    fn of(history: &History, card: &Card) -> Result<Option<Self>> {
        let Some(label) = card.label.known() else {
            return Ok(None);
        };
        Ok(Some(Self {
            label,
            finding: history.agents_view(card)?,
            at: card.closed_at,
            weight: 1.0,
            group: history.groups.get(&*card.finding_id).cloned(),
        }))
    }

    /// Those of a history's findings that have a label.
    pub(crate) fn all_of(history: &History, cards: &[Card]) -> Result<Vec<Self>> {
        let of = |card| Self::of(history, card).transpose();
        cards.iter().filter_map(of).collect()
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

    /// The part in which a run keeps its training window.
    pub(crate) fn pages<'a>(history: &'a History, training: &'a [Card]) -> Pages<'a> {
        Self::pages_of_latest(PART, EXAMPLES_KEPT, history, training)
    }

    /// The part in which a run keeps only the end of its training window.
    pub(crate) fn brief_pages<'a>(history: &'a History, training: &'a [Card]) -> Pages<'a> {
        Self::pages_of_latest(BRIEF_PART, BRIEF_EXAMPLES_KEPT, history, training)
    }

    fn pages_of_latest<'a>(
        part: &'static str,
        count: usize,
        history: &'a History,
        training: &'a [Card],
    ) -> Pages<'a> {
        let mut cards = training[training.len().saturating_sub(count)..].iter();
        let pages = std::iter::from_fn(move || {
            let has_more = cards.len() > 0;
            has_more.then(|| Self::next_page(history, &mut cards))
        });
        Box::new(named_pages(part, pages))
    }

    fn next_page(history: &History, cards: &mut std::slice::Iter<'_, Card>) -> Result<String> {
        let mut page = Vec::new();
        let mut bytes = 0;
        while bytes < BYTES_A_PAGE
            && let Some(card) = cards.next()
        {
            if let Some(labelled) = Self::of(history, card)? {
                let json = serde_json::value::to_raw_value(&labelled)?;
                bytes += json.get().len();
                page.push(json);
            }
        }
        Ok(serde_json::to_string(&page)?)
    }

    /// All pages of a part. It is `None` if the run has no such part.
    async fn load(store: &Store, run_id: &str, part: &str) -> Result<Option<Vec<Self>>> {
        let mut all = Vec::new();
        let mut pages = 0;
        while let Some(page) = store.page_of_part(run_id, part, pages).await? {
            all.extend(serde_json::from_str::<Vec<Self>>(&page)?);
            pages += 1;
        }
        Ok((pages > 0).then_some(all))
    }

    /// What a stored replay kept of its training window. An older run may have kept none.
    pub async fn training_of(store: &Store, run_id: &str) -> Result<Option<Vec<PastFinding>>> {
        for part in [PART, BRIEF_PART] {
            if let Some(training) = Self::load(store, run_id, part).await? {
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
        let Some(mut all) = Self::load(store, run_id, PART).await? else {
            return Err(Error::input(format!(
                "the run {run_id} did not keep its training window; replay the history again, and deploy that run"
            )));
        };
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
