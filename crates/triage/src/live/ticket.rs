//! One live finding's reads and writes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use probative_agent::Mode;
use probative_core::{
    BusinessRule, Disposition, Error, Finding, PastFinding, Prior, Result, Signature, Statement,
    lock, message, option,
};
use probative_runner::Halt;
use probative_store::{Counted, LiveWrites, key_fault};
use tokio::sync::watch;

use super::ledger::row_of;
use super::outbox::WriteBack;
use super::review::review_for;
use super::settings::Live;
use super::slots::{CachedVerdict, Duplicates, PriorCounts, Slot};
use super::stored::DecisionRecord;
use crate::decision::{Decision, Tier};
use crate::entries::Entries;
use crate::guard::LedgerEntry;
use crate::ports::{ContextReader, DecisionWriter, Earlier, Write};

/// The priors of a finding's signature, with the key under which they are stored.
pub(super) struct SignaturePriors {
    pub key: String,
    pub slot: Slot<PriorCounts>,
}

/// A finding, with all that was read from the store for it. It must live until its decision is committed.
pub(super) struct Ticket {
    pub live: Arc<Live>,
    pub finding: Finding,
    pub decision_id: String,
    pub content_key: String,
    pub as_of: Timestamp,
    pub entries: Arc<Entries>,
    pub duplicates: Slot<Duplicates>,
    /// The decision on this very finding, if it has come before.
    pub decided: Slot<Option<Decision>>,
    pub priors: Option<SignaturePriors>,
    /// Where the agent's last verdict on a finding of this id is counted.
    pub counted: Slot<Option<Counted>>,
    /// A channel that closes when the previous finding with the same content has been decided.
    pub ahead: Option<watch::Receiver<()>>,
    /// The channel for which the next finding with the same content waits.
    pub turn: Mutex<Option<watch::Sender<()>>>,
    pub was_escalated: bool,
}

impl Ticket {
    /// Waits for its turn among its duplicates. Returns its decision, and the writes that are to be committed.
    pub async fn decide(&self) -> Result<(Decision, LiveWrites), Halt> {
        let _turn = lock(&self.turn).take();
        if let Some(mut ahead) = self.ahead.clone() {
            // Nothing is ever sent: this returns when the one ahead drops its turn.
            let _ = ahead.changed().await;
        }
        if let Some(fault) = key_fault(&self.finding.finding_id) {
            return Ok(self.escalate_for_its_id(&fault)?);
        }
        let decided_before = lock(&self.decided).clone();
        if let Some(mut decision) = decided_before {
            decision.replayed = true;
            return Ok((decision, LiveWrites::default()));
        }
        let mut writer = TicketWriter {
            ticket: self,
            writes: LiveWrites::default(),
        };
        let triage = &self.live.triage;
        let decision = triage
            .decide(&self.decision_id, &self.finding, self, &mut writer)
            .await?;
        Ok((decision, writer.writes))
    }

    /// Escalates a finding whose id cannot be a key. Its decision and its write-back have keys of their own, and so
    /// are stored as any others are.
    fn escalate_for_its_id(&self, fault: &str) -> Result<(Decision, LiveWrites)> {
        let finding = &self.finding;
        let decision = Decision::new(
            format!("{}-error", self.decision_id),
            Some(finding.finding_id.clone()),
            Mode::Live,
            Tier::Input,
            Err(format!("its finding_id {fault}")),
        );
        let mut writer = TicketWriter {
            ticket: self,
            writes: LiveWrites::default(),
        };
        writer.store_decision(&decision, finding)?;
        writer.queue_write_back(&decision)?;
        Ok((decision, writer.writes))
    }
}

impl ContextReader for Ticket {
    fn as_of(&self) -> Timestamp {
        self.as_of
    }

    fn duplicate(&self, _: &Finding) -> Option<Earlier> {
        let cached = lock(&self.duplicates).cached.clone()?;
        let is_usable = self.as_of < cached.expires_at && !self.live.cache_for.is_zero();
        is_usable.then_some(cached.earlier)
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

    fn similar_findings(&self, finding: &Finding) -> Vec<PastFinding> {
        match &self.live.history {
            Some(history) => history.similar_findings(finding),
            None => Vec::new(),
        }
    }

    /// Adds the priors of the replay's training window to those that were gathered live.
    fn priors(&self, signature: &Signature) -> Vec<Prior> {
        let mut by_source = match &self.priors {
            Some(priors) => lock(&priors.slot).counts.clone(),
            None => BTreeMap::new(),
        };
        let from_history = match &self.live.history {
            Some(history) => history.priors(signature),
            None => Vec::new(),
        };
        for prior in from_history {
            for (disposition, findings) in prior.counts {
                let counts = by_source.entry(prior.source).or_default();
                *counts.entry(disposition).or_default() += findings;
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
struct TicketWriter<'a> {
    ticket: &'a Ticket,
    writes: LiveWrites,
}

impl TicketWriter<'_> {
    fn store_decision(&mut self, decision: &Decision, finding: &Finding) -> Result<()> {
        let body = serde_json::to_string(&DecisionRecord { decision, finding })?;
        self.writes
            .decisions
            .push((decision.decision_id.clone(), body));
        Ok(())
    }

    fn record_decision(&mut self, decision: &Decision, finding: &Finding) -> Result<()> {
        self.store_decision(decision, finding)?;
        // A new decision supersedes any approval that the finding was waiting for.
        self.writes
            .approvals
            .insert(finding.finding_id.clone(), None);
        // A finding that failed is asked about again when it next comes.
        *lock(&self.ticket.decided) = decision.error.is_none().then(|| decision.clone());
        Ok(())
    }

    /// Counts the verdict in place of any earlier one on the same finding.
    fn count_prior(&mut self, disposition: Disposition) -> Result<()> {
        let Some(priors) = &self.ticket.priors else {
            return Ok(());
        };
        let counted = Counted {
            signature: priors.key.clone(),
            disposition: disposition.to_string(),
        };
        let earlier = lock(&self.ticket.counted).replace(counted.clone());
        let finding_id = self.ticket.finding.finding_id.clone();
        self.writes.priors.insert((finding_id, "agent"), counted);
        let mut shared = lock(&priors.slot);
        shared.change_agents(disposition, 1);
        if let Some(earlier) = earlier.filter(|earlier| earlier.signature == priors.key) {
            shared.change_agents(earlier.disposition.parse()?, -1);
        }
        Ok(())
    }

    fn cache(&mut self, earlier: Earlier) -> Result<()> {
        let ticket = self.ticket;
        let Ok(expires_at) = ticket.as_of.checked_add(ticket.live.cache_for) else {
            return Err(Error::input(message![option("cache_for"), " is too long"]));
        };
        let body = serde_json::to_string(&earlier)?;
        let row = (earlier.decision_id.clone(), body, expires_at);
        self.writes.cache.insert(ticket.content_key.clone(), row);
        lock(&ticket.duplicates).cached = Some(CachedVerdict {
            earlier,
            expires_at,
        });
        Ok(())
    }

    fn queue_approval(&mut self, decision: &Decision) {
        let finding_id = self.ticket.finding.finding_id.clone();
        let decision_id = decision.decision_id.clone();
        self.writes.approvals.insert(finding_id, Some(decision_id));
    }

    fn queue_write_back(&mut self, decision: &Decision) -> Result<()> {
        if self.ticket.live.webhook.is_some() {
            self.writes.outbox.push(WriteBack::of(decision).into_row()?);
        }
        Ok(())
    }
}

impl DecisionWriter for TicketWriter<'_> {
    fn review(&mut self, decision: &mut Decision, finding: &Finding) -> Result<()> {
        let now = self.ticket.as_of;
        let event = lock(&self.ticket.live.guard.guard).review(decision, finding, now);
        let entry = LedgerEntry::new(decision, finding, now);
        let is_mixed_in = lock(&self.ticket.live.guard.mix).draws(&entry);
        let review = review_for(decision, finding, now, is_mixed_in)?;
        self.writes
            .reviews
            .insert(finding.finding_id.clone(), review);
        let ledger = &mut self.writes.ledger;
        if let Some(event) = event {
            ledger
                .events
                .push((entry.deployment.clone(), serde_json::to_string(&event)?));
        }
        ledger.rows.push(row_of(entry)?);
        Ok(())
    }

    fn write(&mut self, write: Write<'_>) -> Result<()> {
        match write {
            Write::Decision(decision, finding) => self.record_decision(decision, finding)?,
            Write::Prior(_, disposition) => self.count_prior(disposition)?,
            Write::CacheEntry(earlier) => self.cache(earlier)?,
            Write::Approval(decision) => self.queue_approval(decision),
            Write::WriteBack(decision) => self.queue_write_back(decision)?,
            Write::ToolCall => {}
        }
        Ok(())
    }
}
