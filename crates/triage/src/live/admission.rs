//! Gives each arriving finding a ticket, and reads from the store what its decision will need.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use probative_core::{Finding, PriorSource, Result, Signature, digest, lock};
use probative_runner::Progress;
use probative_store::Counted;
use serde::de::IgnoredAny;
use tokio::sync::watch;

use super::approvals::escalated_among;
use super::settings::Live;
use super::slots::{CachedVerdict, Duplicates, PriorCounts, Slots};
use super::stored::{DecisionRecord, signature_key};
use super::ticket::{SignaturePriors, Ticket};
use crate::decision::Decision;
use crate::entries::Entries;

/// A finding, or the message for a line that could not be read.
pub type Arrival = Result<Finding, String>;

/// A finding's ticket, or the message for a line that could not be read.
pub(super) type Admitted = Result<Ticket, String>;

pub(super) struct Admission {
    live: Arc<Live>,
    duplicates: Slots<Duplicates>,
    decided: Slots<Option<Decision>>,
    priors: Slots<PriorCounts>,
    counted: Slots<Option<Counted>>,
    /// The messages about unreadable entries that the user was last given.
    reported: Mutex<Vec<String>>,
}

/// A key that duplicates share, since they differ only in their id and time. `setting` is a digest of the agent and
/// the context. The finding is as it was afterwards.
fn content_key(finding: &mut Finding, setting: &str) -> Result<String> {
    let has_signature = Signature::of(finding).is_some();
    let id = std::mem::take(&mut finding.finding_id);
    let created_at = finding.created_at.take();
    let content = serde_json::to_string(finding);
    finding.finding_id = id;
    finding.created_at = created_at;
    // Findings that name no rule are never taken for duplicates.
    let own_part = if has_signature {
        ""
    } else {
        &finding.finding_id
    };
    Ok(digest(&[setting, &content?, own_part]))
}

impl Admission {
    pub fn new(live: Arc<Live>) -> Self {
        Self {
            live,
            duplicates: Slots::default(),
            decided: Slots::default(),
            priors: Slots::default(),
            counted: Slots::default(),
            reported: Mutex::default(),
        }
    }

    /// Gives each finding a ticket. Slots are taken before the store is read, so no commit falls between the two.
    pub async fn admit(
        &self,
        batch: Vec<Arrival>,
        progress: &dyn Progress,
    ) -> Result<Vec<Admitted>> {
        let now = Timestamp::now();
        let entries = Arc::new(Entries::held_at(&self.live.store, now).await?);
        self.warn_of_unread(&entries, progress);
        self.live.guard.catch_up(&entries).await?;
        self.duplicates.forget_unused();
        self.decided.forget_unused();
        self.priors.forget_unused();
        self.counted.forget_unused();

        let finding_ids: Vec<String> = batch
            .iter()
            .flatten()
            .map(|finding| finding.finding_id.clone())
            .collect();
        let escalated = escalated_among(&self.live.store, &finding_ids).await?;
        let mut admitted = Vec::with_capacity(batch.len());
        for arrival in batch {
            match arrival {
                Ok(finding) => {
                    let was_escalated = escalated.contains(&finding.finding_id);
                    admitted.push(Ok(self.ticket(finding, now, &entries, was_escalated)?));
                }
                Err(message) => admitted.push(Err(message)),
            }
        }
        let tickets: Vec<&Ticket> = admitted.iter().flatten().collect();
        self.load_decisions(&tickets).await?;
        self.load_cached_verdicts(&tickets).await?;
        self.load_priors(&tickets).await?;
        self.load_counted(&tickets, &finding_ids).await?;
        Ok(admitted)
    }

    /// Warns of entries that cannot be read, unless the last batch met the same ones.
    fn warn_of_unread(&self, entries: &Entries, progress: &dyn Progress) {
        let mut reported = lock(&self.reported);
        if *reported == entries.unread {
            return;
        }
        reported.clone_from(&entries.unread);
        for message in &entries.unread {
            progress.warn(message);
        }
    }

    fn ticket(
        &self,
        mut finding: Finding,
        as_of: Timestamp,
        entries: &Arc<Entries>,
        was_escalated: bool,
    ) -> Result<Ticket> {
        let setting = entries.digest_for(&finding, &self.live.agent_identity);
        let content_key = content_key(&mut finding, &setting)?;
        let policy = serde_json::to_string(&self.live.triage.policy)?;
        let decision_id = digest(&[&content_key, &finding.finding_id, &policy]);

        let duplicates = self.duplicates.get(&content_key);
        let decided = self.decided.get(&decision_id);
        let (turn, end_of_turn) = watch::channel(());
        let ahead = lock(&duplicates).last_in_line.replace(end_of_turn);
        let priors = match Signature::of(&finding) {
            Some(signature) => {
                let key = signature_key(&signature)?;
                let slot = self.priors.get(&key);
                Some(SignaturePriors { key, slot })
            }
            None => None,
        };
        Ok(Ticket {
            live: self.live.clone(),
            counted: self.counted.get(&finding.finding_id),
            finding,
            decision_id,
            content_key,
            as_of,
            entries: entries.clone(),
            duplicates,
            decided,
            priors,
            ahead,
            turn: Mutex::new(Some(turn)),
            was_escalated,
        })
    }

    async fn load_decisions(&self, tickets: &[&Ticket]) -> Result<()> {
        let ids: Vec<String> = tickets
            .iter()
            .map(|ticket| ticket.decision_id.clone())
            .collect();
        let stored = self.live.store.live_decisions(&ids).await?;
        for ticket in tickets {
            if let Some(body) = stored.get(&ticket.decision_id) {
                let record: DecisionRecord<Decision, IgnoredAny> = serde_json::from_str(body)?;
                *lock(&ticket.decided) = Some(record.decision);
            }
        }
        Ok(())
    }

    async fn load_cached_verdicts(&self, tickets: &[&Ticket]) -> Result<()> {
        let keys: Vec<String> = tickets
            .iter()
            .map(|ticket| ticket.content_key.clone())
            .collect();
        let stored = self.live.store.cached(&keys).await?;
        for ticket in tickets {
            let mut duplicates = lock(&ticket.duplicates);
            if duplicates.cached.is_none()
                && let Some((body, expires_at)) = stored.get(&ticket.content_key)
            {
                duplicates.cached = Some(CachedVerdict {
                    earlier: serde_json::from_str(body)?,
                    expires_at: *expires_at,
                });
            }
        }
        Ok(())
    }

    async fn load_counted(&self, tickets: &[&Ticket], finding_ids: &[String]) -> Result<()> {
        let mut stored = self.live.store.counted_verdicts(finding_ids).await?;
        for ticket in tickets {
            if let Some(counted) = stored.remove(&ticket.finding.finding_id) {
                // A slot that is filled is ahead of the store.
                lock(&ticket.counted).get_or_insert(counted);
            }
        }
        Ok(())
    }

    async fn load_priors(&self, tickets: &[&Ticket]) -> Result<()> {
        let slots: HashMap<&str, &Mutex<PriorCounts>> = tickets
            .iter()
            .filter_map(|ticket| ticket.priors.as_ref())
            .map(|priors| (priors.key.as_str(), &*priors.slot))
            .collect();
        let keys: Vec<String> = slots.keys().map(|key| (*key).to_owned()).collect();
        let stored = self.live.store.priors(&keys).await?;
        for ((key, source, disposition), findings) in stored {
            let source = serde_json::from_value(source.into())?;
            let Some(slot) = slots.get(key.as_str()) else {
                continue;
            };
            let mut priors = lock(slot);
            // A slot in use is ahead of the store on the agent's verdicts, but not on people's.
            if !priors.is_loaded || source == PriorSource::Analyst {
                priors.set(source, disposition.parse()?, findings as u64);
            }
        }
        for slot in slots.values() {
            lock(slot).is_loaded = true;
        }
        Ok(())
    }
}
