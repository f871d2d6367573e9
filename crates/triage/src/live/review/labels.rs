//! Holds a reviewer's labels while they can be undone, and then gives them their effect.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use probative_core::{Disposition, Result};
use probative_store::{HeldLabel, LiveWrites, ReviewRow, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::entering::Summary;
use super::locks::why_not_free;
use super::queue::Queue;
use crate::live::approvals::{Resolution, approval_from};

pub const UNDO_WINDOW: Duration = Duration::from_secs(5);

/// What a reviewer says of some findings.
pub struct Labelling {
    pub reviewer: String,
    pub ids: Vec<String>,
    /// Without a disposition, it accepts each one's verdict.
    pub resolution: Resolution,
}

#[derive(Serialize, JsonSchema)]
pub struct SkippedReview {
    id: String,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewLabels {
    undo_id: String,
    undo_seconds: u64,
    labelled: Vec<String>,
    skipped: Vec<SkippedReview>,
}

/// The label that waits for a review's undo window to end.
pub(super) fn label_held_for(row: &ReviewRow) -> Result<Option<Resolution>> {
    let Some(label) = &row.label else {
        return Ok(None);
    };
    let mut resolution: Resolution = serde_json::from_str(label)?;
    if resolution.disposition.is_none() {
        resolution.disposition = serde_json::from_str::<Summary>(&row.body)?.verdict;
    }
    Ok(Some(resolution))
}

fn why_skipped(
    row: Option<&ReviewRow>,
    reviewer: &str,
    disposition: Option<Disposition>,
) -> String {
    if disposition.is_none() && row.is_some_and(|row| Queue::of(row) == Queue::Audit) {
        return "the audit queue shows no verdict to accept; give a disposition".to_owned();
    }
    why_not_free(row, reviewer)
}

/// Takes the findings out of their queues. Nothing else follows until [`settle_labels`] finds the window ended.
pub async fn label_reviews(store: &Store, labelling: Labelling) -> Result<ReviewLabels> {
    let Labelling {
        reviewer,
        mut ids,
        resolution,
    } = labelling;
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    let label = HeldLabel {
        reviewer: &reviewer,
        body: &serde_json::to_string(&resolution)?,
        suits_audits: resolution.disposition.is_some(),
        settle_at: Timestamp::now() + UNDO_WINDOW,
    };
    let (undo_id, taken) = store.label_reviews(&ids, &label).await?;
    let taken: HashSet<String> = taken.into_iter().collect();
    let (labelled, left): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| taken.contains(id));

    let rows = store.reviews(&left).await?;
    let rows: HashMap<&String, &ReviewRow> = rows.iter().map(|row| (&row.id, row)).collect();
    let skipped = left.iter().map(|id| SkippedReview {
        id: id.clone(),
        reason: why_skipped(rows.get(id).copied(), &reviewer, resolution.disposition),
    });
    Ok(ReviewLabels {
        undo_id,
        undo_seconds: UNDO_WINDOW.as_secs(),
        labelled,
        skipped: skipped.collect(),
    })
}

/// A finding that was escalated has no approval, so its label is feedback and nothing is written back.
async fn settle(store: &Store, row: &ReviewRow, has_webhook: bool) -> Result<()> {
    let Some(mut resolution) = label_held_for(row)? else {
        return Ok(());
    };
    // The guard asks what was known when, and this is known only from now.
    resolution.at = Timestamp::now();
    let mut label = LiveWrites::default();
    label
        .ledger
        .labels
        .push(resolution.label_row(&row.finding_id)?);
    let approval = match store.approval(&row.decision_id).await? {
        Some(approval) => Some(approval_from(approval)?.answered(&resolution, has_webhook)?),
        None => None,
    };
    store.settle_review(row, &label, approval.as_ref()).await
}

/// Settles labels whose undo window has ended. More may be due afterwards.
pub async fn settle_labels(store: &Store, has_webhook: bool) -> Result<()> {
    for row in store.reviews_to_settle().await? {
        settle(store, &row, has_webhook).await?;
    }
    Ok(())
}
