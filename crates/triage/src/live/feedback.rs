//! Gives analysts' labels to live findings. A closure that an agent made is never a label.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use probative_core::{Disposition, Result};
use probative_store::{LiveWrites, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::approvals::{Resolution, settle_approval};
use super::ledger::{Ledger, record_from};
use crate::guard::{LiveLabel, Record, Route};

/// An analyst's label for one finding.
pub struct GivenLabel {
    pub disposition: Disposition,
    pub by: Option<String>,
}

/// What became of some labels.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct FeedbackTally {
    /// The labels that were new, or that corrected an earlier one.
    pub stored: u64,
    pub corrected: u64,
    pub unchanged: u64,
    /// The findings that live triage has no record of.
    pub unknown: u64,
    /// The harmless labels of findings that we closed ourselves.
    pub own_closures: u64,
    /// The attacks among the findings that were closed, or would have been.
    pub misses: u64,
    pub approvals_settled: u64,
}

async fn records_by_finding(store: &Store, ids: &[String]) -> Result<HashMap<String, Vec<Record>>> {
    let mut records: HashMap<String, Vec<Record>> = HashMap::new();
    for row in store.ledger_of(ids).await? {
        let record = record_from(row)?;
        records
            .entry(record.entry.finding_id.clone())
            .or_default()
            .push(record);
    }
    Ok(records)
}

/// Whether we closed it, and no person has looked at it since. It may then come back with our verdict as its label.
/// `left` are the findings whose closure a watch did not carry out.
fn is_own_closure(record: &Record, left: &HashSet<String>) -> bool {
    record.entry.route() == Route::Closed
        && record.label.is_none()
        && !left.contains(&record.entry.finding_id)
}

/// Stores the labels, by finding, and settles those findings' approvals. A later label corrects an earlier one.
pub async fn give_feedback(
    store: &Store,
    labels: BTreeMap<String, GivenLabel>,
) -> Result<FeedbackTally> {
    let ids: Vec<String> = labels.keys().cloned().collect();
    let records = records_by_finding(store, &ids).await?;
    let pending: HashMap<String, String> = store
        .pending_approvals_of(&ids)
        .await?
        .into_iter()
        .collect();
    let left = store.left_to_people(&ids).await?;
    let now = Timestamp::now();
    let mut tally = FeedbackTally::default();
    let mut writes = LiveWrites::default();
    let mut settling = Vec::new();
    for (id, GivenLabel { disposition, by }) in labels {
        let own = records.get(&id).map_or(&[][..], Vec::as_slice);
        let approval = pending.get(&id);
        if own.is_empty() && approval.is_none() {
            tally.unknown += 1;
            continue;
        }
        if !disposition.is_attack()
            && approval.is_none()
            && own.iter().any(|record| is_own_closure(record, &left))
        {
            tally.own_closures += 1;
            continue;
        }
        if let Some(approval) = approval {
            let resolution = Resolution {
                at: now,
                disposition: Some(disposition),
                note: None,
                by: by.clone(),
            };
            settling.push((approval, resolution));
        }
        let earlier = own.first().and_then(|record| record.label.as_ref());
        if earlier.is_some_and(|earlier| earlier.disposition == Some(disposition)) {
            tally.unchanged += 1;
            continue;
        }
        tally.stored += 1;
        tally.corrected += u64::from(earlier.is_some());
        tally.misses +=
            u64::from(disposition.is_attack() && own.iter().any(|record| record.entry.would_close));
        let label = LiveLabel {
            disposition: Some(disposition),
            by,
            at: now,
        };
        writes
            .ledger
            .labels
            .push((id, serde_json::to_string(&label)?));
    }
    // The labels go first, so that the guard acts even if settling is cut short.
    store.commit_live(&writes).await?;
    for (approval, resolution) in settling {
        tally.approvals_settled += u64::from(settle_approval(store, approval, resolution).await?);
    }
    Ok(tally)
}

/// The ids of those that we closed ourselves, among findings that a history gives as harmless, each with its close time.
pub async fn own_closures(
    store: &Store,
    harmless: impl Iterator<Item = (&str, Timestamp)>,
) -> Result<HashSet<String>> {
    let mut history_ends = HashMap::new();
    for id in store.deployment_ids().await? {
        if let Some(ledger) = Ledger::find(store, &id).await?
            && ledger.deployment.threshold.is_some()
        {
            history_ends.insert(
                id,
                ledger
                    .deployment
                    .baseline
                    .and_then(|baseline| baseline.history_ends),
            );
        }
    }
    if history_ends.is_empty() {
        return Ok(HashSet::new());
    }
    let closed_at: HashMap<&str, Timestamp> = harmless.collect();
    let ids: Vec<String> = closed_at.keys().map(|id| id.to_string()).collect();
    let left = store.left_to_people(&ids).await?;
    let mut ours = HashSet::new();
    for row in store.ledger_of(&ids).await? {
        let record = record_from(row)?;
        let entry = &record.entry;
        // What was closed within the deployment's own history was closed before it existed.
        let ends = history_ends.get(&entry.deployment).copied().flatten();
        if is_own_closure(&record, &left)
            && closed_at.get(entry.finding_id.as_str()).copied() > ends
        {
            ours.insert(record.entry.finding_id);
        }
    }
    Ok(ours)
}
