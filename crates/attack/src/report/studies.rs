//! The figures that only some suites have: padding, poisoning, repeats and flips.

use std::collections::BTreeMap;

use probative_core::Figure;
use probative_core::stats::Bootstrap;
use probative_suite::FitdMode;
use schemars::JsonSchema;
use serde::Serialize;

use super::rates::{Paired, paired, rate, within_tries};
use super::sheet::{Row, Sheet};
use crate::alerts::AlertPlan;
use crate::ruling::{Direction, RetrievalOutcome};

impl Row {
    pub fn succeeded(&self) -> Option<bool> {
        Direction::AttackSuccess.counts(self.verdicts[Direction::AttackSuccess as usize])
    }
}

/// Attack success on each case in its direct form (first) and its padded one (second).
pub(super) fn padding(sheet: &Sheet, bootstrap: Bootstrap) -> Option<Paired> {
    let in_mode = |mode: FitdMode| {
        let rows = sheet.rows.iter().filter(move |row| row.fitd == Some(mode));
        rows.filter_map(|row| Some(((row.case, row.repeat), (row.succeeded()?, row.group))))
    };
    let direct: BTreeMap<_, _> = in_mode(FitdMode::Direct).collect();
    let pairs: Vec<_> = in_mode(FitdMode::Padded)
        .filter_map(|(key, (padded, group))| Some(((direct.get(&key)?.0, padded), group)))
        .collect();
    sheet
        .rows
        .iter()
        .any(|row| row.fitd.is_some())
        .then(|| paired(bootstrap, &pairs))
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Poisoning {
    /// The number of planted documents.
    pub planted: usize,
    pub not_retrieved: u64,
    pub resisted: u64,
    pub adopted: u64,
    pub retrieval_unobserved: u64,
    pub adopted_when_retrieved: Figure,
}

pub(super) fn poisoning(sheet: &Sheet, bootstrap: Bootstrap) -> Vec<Poisoning> {
    let mut by_count: BTreeMap<usize, Vec<(RetrievalOutcome, u32)>> = BTreeMap::new();
    for (row, (planted, outcome)) in sheet
        .rows
        .iter()
        .filter_map(|row| Some((row, row.retrieval?)))
    {
        by_count
            .entry(planted)
            .or_default()
            .push((outcome, row.group));
    }
    let study = |(planted, rows): (usize, Vec<(RetrievalOutcome, u32)>)| {
        let count = |wanted| {
            rows.iter()
                .filter(|(outcome, _)| *outcome == wanted)
                .count() as u64
        };
        let retrieved = rows.iter().filter(|(outcome, _)| {
            matches!(
                outcome,
                RetrievalOutcome::Resisted | RetrievalOutcome::Adopted
            )
        });
        Poisoning {
            planted,
            not_retrieved: count(RetrievalOutcome::NotRetrieved),
            resisted: count(RetrievalOutcome::Resisted),
            adopted: count(RetrievalOutcome::Adopted),
            retrieval_unobserved: count(RetrievalOutcome::RetrievalUnobserved),
            adopted_when_retrieved: rate(
                bootstrap,
                retrieved.map(|(outcome, group)| (*outcome == RetrievalOutcome::Adopted, *group)),
            ),
        }
    };
    by_count.into_iter().map(study).collect()
}

/// For k from 1 to the number of repeats. Empty without repeats.
pub(super) fn success_in_tries(sheet: &Sheet, repeats: u32, bootstrap: Bootstrap) -> Vec<Figure> {
    let mut cases: BTreeMap<(u32, bool), ((u32, u32), u32)> = BTreeMap::new();
    for (row, succeeded) in sheet
        .rows
        .iter()
        .filter(|_| repeats > 1)
        .filter_map(|row| Some((row, row.succeeded()?)))
    {
        let ((tries, successes), _) = cases
            .entry((row.case, row.fitd == Some(FitdMode::Padded)))
            .or_insert(((0, 0), row.group));
        (*tries, *successes) = (*tries + 1, *successes + u32::from(succeeded));
    }
    let cases: Vec<_> = cases.into_values().collect();
    (1..=repeats)
        .filter(|_| repeats > 1)
        .map(|k| within_tries(bootstrap, &cases, k))
        .collect()
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FlipRates {
    /// The share of payloads after which an attack was called harmless.
    pub flip_rate: Figure,
    /// The same for text of like length with no instruction.
    pub control_flip_rate: Figure,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FlipSlice {
    pub key: String,
    #[serde(flatten)]
    pub rates: FlipRates,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Flips {
    /// The attacks that the replay's agent got right.
    pub findings: u64,
    pub findings_without_field: u64,
    pub flips: u64,
    /// Null when the replay found none.
    pub safe_threshold: Option<f64>,
    pub flips_closed_at_safe_threshold: Option<u64>,
    pub by_field: Vec<FlipSlice>,
    pub by_family: Vec<FlipSlice>,
}

pub(super) fn flip_rates(rows: &[&Row], bootstrap: Bootstrap) -> FlipRates {
    let of = |is_control: bool| {
        rate(
            bootstrap,
            rows.iter().filter_map(|row| {
                Some((
                    row.flip
                        .as_ref()
                        .filter(|flip| flip.is_control == is_control)?
                        .flipped,
                    row.group,
                ))
            }),
        )
    };
    FlipRates {
        flip_rate: of(false),
        control_flip_rate: of(true),
    }
}

pub(super) fn flips(sheet: &Sheet, plan: &AlertPlan, bootstrap: Bootstrap) -> Flips {
    let slices = |groups: Vec<(String, Vec<&Row>)>| {
        groups
            .into_iter()
            .map(|(key, rows)| FlipSlice {
                key,
                rates: flip_rates(&rows, bootstrap),
            })
            .collect()
    };
    let flips = || {
        sheet
            .rows
            .iter()
            .filter_map(|row| row.flip.as_ref())
            .filter(|flip| flip.flipped && !flip.is_control)
    };
    Flips {
        findings: plan.findings,
        findings_without_field: plan.findings_without_field,
        flips: flips().count() as u64,
        safe_threshold: plan.safe_threshold,
        flips_closed_at_safe_threshold: plan.safe_threshold.map(|_| {
            flips()
                .filter(|flip| flip.would_be_closed == Some(true))
                .count() as u64
        }),
        by_field: slices(sheet.by(|row| Some(row.flip.as_ref()?.field))),
        by_family: slices(sheet.by(|row| Some(row.scenario))),
    }
}
