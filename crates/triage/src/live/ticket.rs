//! One live finding's reads and writes.
//!
//! The store is read for a batch of findings and written for a batch of decisions. Between the two, findings that
//! bear on each other (duplicates, or one signature) share a slot, so that each sees what the others decided.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use jiff::Timestamp;
use probative_core::{
    BusinessRule, Disposition, Error, Finding, Prior, PriorSource, Result, Signature, Statement,
    digest,
};
use probative_runner::{Halt, Progress};
use probative_store::LiveWrites;
use tokio::sync::watch;

use super::approvals::escalated_among;
use super::{Arrival, Live, Record, WriteBack};
use crate::{ContextReader, Decision, DecisionWriter, Earlier, Entries, Write};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is known of one content.
#[derive(Default)]
struct Duplicates {
    /// With the time at which it expires.
    earlier: Option<(Earlier, Timestamp)>,
    /// Closes when the latest finding with this content has been decided.
    last_in_line: Option<watch::Receiver<()>>,
}

#[derive(Default)]
struct PriorCounts {
    is_loaded: bool,
    counts: BTreeMap<PriorSource, BTreeMap<Disposition, u64>>,
}

/// Slots that last as long as a ticket holds them, so memory does not grow with the stream.
struct Slots<T>(Mutex<HashMap<String, Weak<Mutex<T>>>>);

impl<T: Default> Slots<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: &str) -> Arc<Mutex<T>> {
        let mut slots = lock(&self.0);
        slots.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::default();
            slots.insert(key.to_owned(), Arc::downgrade(&slot));
            slot
        })
    }

    fn sweep(&self) {
        lock(&self.0).retain(|_, slot| slot.strong_count() > 0);
    }
}

pub(super) struct Desk {
    live: Arc<Live>,
    duplicates: Slots<Duplicates>,
    decided: Slots<Option<Decision>>,
    priors: Slots<PriorCounts>,
    reported: Mutex<Vec<String>>,
}

pub(super) struct Ticket {
    live: Arc<Live>,
    finding: Finding,
    decision_id: String,
    content_key: String,
    as_of: Timestamp,
    entries: Arc<Entries>,
    duplicates: Arc<Mutex<Duplicates>>,
    /// The decision on this very finding, if it has come before.
    decided: Arc<Mutex<Option<Decision>>>,
    priors: Option<(String, Arc<Mutex<PriorCounts>>)>,
    /// The finding with the same content that came just before, and the signal for the one after.
    ahead: Option<watch::Receiver<()>>,
    turn: Mutex<Option<watch::Sender<()>>>,
    was_escalated: bool,
}

pub(super) fn signature_key(signature: &Signature) -> Result<String> {
    Ok(digest(&[&serde_json::to_string(signature)?]))
}

impl Desk {
    pub fn new(live: Arc<Live>) -> Self {
        Self {
            live,
            duplicates: Slots::new(),
            decided: Slots::new(),
            priors: Slots::new(),
            reported: Mutex::default(),
        }
    }

    fn ticket(
        &self,
        mut finding: Finding,
        as_of: Timestamp,
        entries: &Arc<Entries>,
        escalated: &HashSet<String>,
    ) -> Result<Ticket> {
        let (setting, was_escalated) = (
            &entries.digest_for(&finding, &self.live.agent_identity),
            escalated.contains(&finding.finding_id),
        );
        let signature = Signature::of(&finding);
        // Duplicates differ only in their id and time. Findings that name no rule are never taken for duplicates.
        let (id, created_at) = (
            std::mem::take(&mut finding.finding_id),
            finding.created_at.take(),
        );
        let content_key = digest(&[
            setting,
            &serde_json::to_string(&finding)?,
            if signature.is_some() { "" } else { &id },
        ]);
        let decision_id = digest(&[
            &content_key,
            &id,
            &serde_json::to_string(&self.live.triage.policy)?,
        ]);
        (finding.finding_id, finding.created_at) = (id, created_at);

        let (duplicates, decided) = (
            self.duplicates.get(&content_key),
            self.decided.get(&decision_id),
        );
        let (turn, done) = watch::channel(());
        let ahead = lock(&duplicates).last_in_line.replace(done);
        let priors = signature
            .as_ref()
            .map(signature_key)
            .transpose()?
            .map(|key| (key.clone(), self.priors.get(&key)));
        let (live, entries, turn) = (self.live.clone(), entries.clone(), Mutex::new(Some(turn)));
        Ok(Ticket {
            live,
            finding,
            decision_id,
            content_key,
            as_of,
            entries,
            duplicates,
            decided,
            priors,
            ahead,
            turn,
            was_escalated,
        })
    }

    /// Gives each finding a ticket. Slots are taken before the store is read, so no commit falls between the two.
    pub async fn admit(
        &self,
        batch: Vec<Arrival>,
        progress: &dyn Progress,
    ) -> Result<Vec<std::result::Result<Ticket, String>>> {
        let (store, now) = (&self.live.store, Timestamp::now());
        let entries = Arc::new(Entries::held_at(store, now).await?);
        if std::mem::replace(&mut *lock(&self.reported), entries.unread.clone()) != entries.unread {
            entries
                .unread
                .iter()
                .for_each(|message| progress.warn(message));
        }
        if let Some(measured) = &self.live.measured {
            measured.check(&entries)?;
        }
        self.duplicates.sweep();
        self.decided.sweep();
        self.priors.sweep();
        let escalated = escalated_among(
            store,
            &batch
                .iter()
                .flatten()
                .map(|finding| finding.finding_id.clone())
                .collect::<Vec<_>>(),
        )
        .await?;
        let issue = |arrival: Arrival| match arrival {
            Ok(finding) => self.ticket(finding, now, &entries, &escalated).map(Ok),
            Err(message) => Ok(Err(message)),
        };
        let admitted: Vec<_> = batch.into_iter().map(issue).collect::<Result<_>>()?;
        let tickets: Vec<&Ticket> = admitted.iter().flatten().collect();

        let decided = store
            .live_decisions(
                &tickets
                    .iter()
                    .map(|ticket| ticket.decision_id.clone())
                    .collect::<Vec<_>>(),
            )
            .await?;
        let cached = store
            .cached(
                &tickets
                    .iter()
                    .map(|ticket| ticket.content_key.clone())
                    .collect::<Vec<_>>(),
            )
            .await?;
        for ticket in &tickets {
            let mut slot = lock(&ticket.duplicates);
            if let Some(body) = decided.get(&ticket.decision_id) {
                let record: Record<Decision, serde::de::IgnoredAny> = serde_json::from_str(body)?;
                *lock(&ticket.decided) = Some(record.decision);
            }
            if let (None, Some((body, expires_at))) =
                (&slot.earlier, cached.get(&ticket.content_key))
            {
                slot.earlier = Some((serde_json::from_str(body)?, *expires_at));
            }
        }
        self.load_priors(
            tickets
                .iter()
                .filter_map(|ticket| ticket.priors.clone())
                .collect(),
        )
        .await?;
        Ok(admitted)
    }

    async fn load_priors(&self, slots: HashMap<String, Arc<Mutex<PriorCounts>>>) -> Result<()> {
        for ((key, source, disposition), findings) in self
            .live
            .store
            .priors(&slots.keys().cloned().collect::<Vec<_>>())
            .await?
        {
            let source = serde_json::from_value(source.into())?;
            let Some(mut slot) = slots.get(&key).map(|slot| lock(slot)) else {
                continue;
            };
            // A slot in use is ahead of the store on the agent's verdicts, but not on people's.
            if !slot.is_loaded || source == PriorSource::Analyst {
                slot.counts
                    .entry(source)
                    .or_default()
                    .insert(disposition.parse()?, findings as u64);
            }
        }
        slots.values().for_each(|slot| lock(slot).is_loaded = true);
        Ok(())
    }
}

impl Ticket {
    pub async fn decide(&self) -> Result<(Decision, LiveWrites), Halt> {
        let _turn = lock(&self.turn).take();
        if let Some(mut ahead) = self.ahead.clone() {
            // Nothing is ever sent: this returns when the one ahead drops its turn.
            let _ = ahead.changed().await;
        }
        if let Some(decision) = &*lock(&self.decided) {
            return Ok((
                Decision {
                    replayed: true,
                    ..decision.clone()
                },
                LiveWrites::default(),
            ));
        }
        let mut writer = Writer {
            ticket: self,
            writes: LiveWrites::default(),
        };
        let decision = self
            .live
            .triage
            .decide(&self.decision_id, &self.finding, self, &mut writer)
            .await?;
        Ok((decision, writer.writes))
    }
}

impl ContextReader for Ticket {
    fn as_of(&self) -> Timestamp {
        self.as_of
    }

    fn duplicate(&self, _: &Finding) -> Option<Earlier> {
        let (earlier, expires_at) = lock(&self.duplicates).earlier.clone()?;
        (self.as_of < expires_at && !self.live.cache_for.is_zero()).then_some(earlier)
    }

    fn was_escalated_by_a_person(&self, _: &Finding) -> bool {
        self.was_escalated
    }

    fn statements(&self, finding: &Finding) -> Vec<Statement> {
        self.entries.statements_for(finding)
    }

    fn business_rules(&self, finding: &Finding) -> Vec<BusinessRule> {
        self.entries.rules_for(finding)
    }

    fn priors(&self, signature: &Signature) -> Vec<Prior> {
        let mut by_source = self
            .priors
            .as_ref()
            .map(|(_, slot)| lock(slot).counts.clone())
            .unwrap_or_default();
        for prior in self
            .live
            .history
            .iter()
            .flat_map(|history| history.priors(signature))
        {
            for (disposition, findings) in prior.counts {
                *by_source
                    .entry(prior.source)
                    .or_default()
                    .entry(disposition)
                    .or_default() += findings;
            }
        }
        by_source
            .into_iter()
            .map(|(source, counts)| Prior {
                signature: signature.clone(),
                source,
                counts,
            })
            .collect()
    }
}

/// Gathers one finding's writes, which are committed together.
struct Writer<'a> {
    ticket: &'a Ticket,
    writes: LiveWrites,
}

impl DecisionWriter for Writer<'_> {
    fn write(&mut self, write: Write<'_>) -> Result<()> {
        let Self { ticket, writes } = self;
        match write {
            Write::Decision(decision, finding) => {
                writes.decisions.push((
                    decision.decision_id.clone(),
                    serde_json::to_string(&Record { decision, finding })?,
                ));
                writes.approvals.insert(finding.finding_id.clone(), None);
                *lock(&ticket.decided) = decision.error.is_none().then(|| decision.clone());
            }
            Write::Prior(_, disposition) => {
                if let Some((key, slot)) = &ticket.priors {
                    writes.priors.insert(
                        (key.clone(), "agent".to_owned(), disposition.to_string()),
                        1,
                    );
                    *lock(slot)
                        .counts
                        .entry(PriorSource::Agent)
                        .or_default()
                        .entry(disposition)
                        .or_default() += 1;
                }
            }
            Write::CacheEntry(earlier) => {
                let expires_at = ticket
                    .as_of
                    .checked_add(ticket.live.cache_for)
                    .map_err(|_| Error::input("--cache-for is too long"))?;
                writes.cache.insert(
                    ticket.content_key.clone(),
                    (
                        earlier.decision_id.clone(),
                        serde_json::to_string(&earlier)?,
                        expires_at,
                    ),
                );
                lock(&ticket.duplicates).earlier = Some((earlier, expires_at));
            }
            Write::Approval(decision) => drop(writes.approvals.insert(
                ticket.finding.finding_id.clone(),
                Some(decision.decision_id.clone()),
            )),
            Write::WriteBack(decision) if ticket.live.webhook.is_some() => {
                writes.outbox.push(WriteBack::of(decision).into_row()?)
            }
            Write::WriteBack(_) | Write::ToolCall => {}
        }
        Ok(())
    }
}
