//! Fills the queues of a store that had pending approvals before it had queues.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use probative_core::{Finding, Result};
use probative_store::{LiveWrites, Store};

use super::entering::review_for;
use super::mix::is_drawn;
use crate::decision::Decision;
use crate::guard::Record;
use crate::live::ledger::Ledger;
use crate::live::stored::DecisionRecord;

const READ_AT_ONCE: usize = 1000;

/// A decision that is to enter a queue.
struct Entrant {
    decision_id: String,
    decided_at: Timestamp,
    is_blind: bool,
}

/// By finding.
type Entrants = BTreeMap<String, Entrant>;

/// Marks a deployment's audits among the entrants, and draws about as many other findings of the same time.
async fn mix_in(ledger: &Ledger, entrants: &mut Entrants) -> Result<()> {
    let mut audit_times = Vec::new();
    let mut others = Vec::new();
    let sort = |Record { entry, label, .. }| {
        if entry.held_out
            && let Some(audit) = entrants.get_mut(&entry.finding_id)
        {
            audit.is_blind = true;
            audit_times.push(entry.decided_at);
        } else if !entry.would_close && label.is_none() {
            others.push((entry.finding_id, entry.decision_id, entry.decided_at));
        }
        Ok(())
    };
    ledger.for_each(sort).await?;
    let (Some(first), Some(last)) = (audit_times.first(), audit_times.last()) else {
        return Ok(());
    };
    others.retain(|(_, _, decided_at)| (first..=last).contains(&decided_at));
    let share = audit_times.len() as f64 / others.len() as f64;
    others.retain(|(finding_id, _, _)| is_drawn(finding_id, share));

    let finding_ids: Vec<String> = others.iter().map(|(id, _, _)| id.clone()).collect();
    let pending = ledger.store.pending_approvals_of(&finding_ids).await?;
    let mut pending: HashMap<String, String> = pending.into_iter().collect();
    for (finding_id, decision_id, decided_at) in others {
        let entrant = Entrant {
            decision_id: pending.remove(&finding_id).unwrap_or(decision_id),
            decided_at,
            is_blind: true,
        };
        entrants.insert(finding_id, entrant);
    }
    Ok(())
}

/// Puts each pending approval that is in no queue into its own.
pub async fn queue_older_approvals(store: &Store) -> Result<()> {
    let mut entrants = Entrants::new();
    for (finding_id, decision_id, decided_at) in store.approvals_without_review().await? {
        let entrant = Entrant {
            decision_id,
            decided_at,
            is_blind: false,
        };
        entrants.insert(finding_id, entrant);
    }
    if entrants.is_empty() {
        return Ok(());
    }
    for id in store.deployment_ids().await? {
        mix_in(&Ledger::open(store, Some(&id)).await?, &mut entrants).await?;
    }
    let mut writes = LiveWrites::default();
    for chunk in Vec::from_iter(entrants.values()).chunks(READ_AT_ONCE) {
        let ids: Vec<String> = chunk.iter().map(|one| one.decision_id.clone()).collect();
        let bodies = store.live_decisions(&ids).await?;
        for entrant in chunk {
            let Some(body) = bodies.get(&entrant.decision_id) else {
                continue;
            };
            let DecisionRecord::<Decision, Finding> { decision, finding } =
                serde_json::from_str(body)?;
            let review = review_for(&decision, &finding, entrant.decided_at, entrant.is_blind)?;
            writes.reviews.insert(finding.finding_id, review);
        }
    }
    store.commit_live(&writes).await
}
