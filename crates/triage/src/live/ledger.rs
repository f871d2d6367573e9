//! Reads and writes a deployment's record.

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Finding, Result, lock};
use probative_store::{LabelledRow, LedgerRow, LiveWrites, Store};
use serde::de::IgnoredAny;

use super::stored::DecisionRecord;
use crate::entries::Entries;
use crate::guard::{
    Deployment, Event, Guard, LedgerEntry, Recent, Record, Route, Standing, Totals,
};

const MILLION: f64 = 1e6;

pub(super) fn record_from((entry, label): LabelledRow) -> Result<Record> {
    let label = label.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Record::new(serde_json::from_str(&entry)?, label))
}

pub(super) fn row_of(entry: LedgerEntry) -> Result<LedgerRow> {
    Ok(LedgerRow {
        body: serde_json::to_string(&entry)?,
        route: entry.route().name(),
        // Rounding down keeps the bound on the safe side.
        audit_chance: (entry.audit_probability * MILLION) as i64,
        decided_at: entry.decided_at,
        finding_id: entry.finding_id,
        deployment: entry.deployment,
    })
}

/// One deployment in a store.
pub struct Ledger {
    pub store: Store,
    pub deployment: Deployment,
}

impl Ledger {
    pub async fn find(store: &Store, id: &str) -> Result<Option<Self>> {
        let Some(body) = store.deployment(id).await? else {
            return Ok(None);
        };
        let deployment: Deployment = serde_json::from_str(&body)?;
        if deployment.schema_version != Deployment::VERSION {
            return Err(Error::unavailable(
                "the deployment was made by a newer Probative; upgrade this one",
            ));
        }
        Ok(Some(Self {
            store: store.clone(),
            deployment,
        }))
    }

    /// The deployment with this id, or else the one that was used last.
    pub async fn open(store: &Store, id: Option<&str>) -> Result<Self> {
        let ids = store.deployment_ids().await?;
        let Some(latest) = ids.first() else {
            return Err(Error::input(
                "there is no deployment yet; `probative triage` begins one",
            ));
        };
        let id = id.filter(|id| *id != "latest").unwrap_or(latest);
        let unknown = || {
            Error::input(format!(
                "there is no deployment {}; there are {}",
                quoted(id),
                ids.join(", ")
            ))
        };
        Self::find(store, id).await?.ok_or_else(unknown)
    }

    /// Stores a deployment, and makes it the latest.
    pub async fn put(store: &Store, deployment: Deployment) -> Result<Self> {
        store
            .put_deployment(&deployment.id, &serde_json::to_string(&deployment)?)
            .await?;
        Ok(Self {
            store: store.clone(),
            deployment,
        })
    }

    pub async fn events(&self) -> Result<Vec<Event>> {
        let bodies = self.store.deployment_events(&self.deployment.id).await?;
        bodies
            .iter()
            .map(|body| Ok(serde_json::from_str(body)?))
            .collect()
    }

    pub async fn add_event(&self, event: &Event) -> Result<()> {
        let mut writes = LiveWrites::default();
        writes
            .ledger
            .events
            .push((self.deployment.id.clone(), serde_json::to_string(event)?));
        self.store.commit_live(&writes).await
    }

    /// Visits every finding's record, oldest first.
    pub async fn for_each(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let visit_row = |row| visit(record_from(row)?);
        self.store
            .for_each_in_ledger(&self.deployment.id, false, visit_row)
            .await
    }

    /// The records of the findings that were audited or have a label, oldest first.
    pub async fn checked(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        let keep = |row| record_from(row).map(|record| records.push(record));
        self.store
            .for_each_in_ledger(&self.deployment.id, true, keep)
            .await?;
        Ok(records)
    }

    /// The finding of each record, by its decision's id, unless the decision was pruned.
    pub async fn findings_of(&self, records: &[Record]) -> Result<HashMap<String, Finding>> {
        let ids: Vec<String> = records
            .iter()
            .map(|record| record.entry.decision_id.clone())
            .collect();
        let mut findings = HashMap::new();
        for (id, body) in self.store.live_decisions(&ids).await? {
            let record: DecisionRecord<IgnoredAny, Finding> = serde_json::from_str(&body)?;
            findings.insert(id, record.finding);
        }
        Ok(findings)
    }

    pub async fn standing(&self) -> Result<Standing> {
        let records = self.checked().await?;
        let mut totals = Totals::default();
        for (name, findings, chance) in self.store.ledger_totals(&self.deployment.id).await? {
            let route = [Route::Closed, Route::Audited]
                .into_iter()
                .find(|route| route.name() == name);
            totals.add(
                route.unwrap_or(Route::Seen),
                findings as u64,
                chance as f64 / MILLION,
            );
        }
        Ok(Standing::of(
            &self.deployment,
            totals,
            &records,
            &self.events().await?,
        ))
    }

    async fn recent(&self) -> Result<Recent> {
        let mut recent = Recent::default();
        let newest = self
            .store
            .newest_in_ledger(&self.deployment.id, Recent::FINDINGS)
            .await?;
        for body in newest.iter().rev() {
            let entry: LedgerEntry = serde_json::from_str(body)?;
            recent.add(entry.signature(), entry.would_close);
        }
        Ok(recent)
    }

    /// The guard as it stands now. `seed` is that of its draw for audits.
    pub async fn guard(&self, seed: u64) -> Result<Guard> {
        let mut guard = Guard {
            deployment: self.deployment.clone(),
            standing: self.standing().await?,
            recent: self.recent().await?,
            context_change: None,
            seed,
        };
        guard.notice(&Entries::held_at(&self.store, Timestamp::now()).await?);
        Ok(guard)
    }
}

/// A guard that follows the labels and events which others store while it runs.
pub struct LiveGuard {
    pub ledger: Ledger,
    pub(super) guard: Mutex<Guard>,
    /// The revision of the store that its standing is of.
    revision: Mutex<Option<i64>>,
}

impl LiveGuard {
    pub async fn start(ledger: Ledger, seed: u64) -> Result<Self> {
        let revision = ledger
            .store
            .deployment_revision(&ledger.deployment.id)
            .await?;
        let guard = ledger.guard(seed).await?;
        Ok(Self {
            ledger,
            guard: Mutex::new(guard),
            revision: Mutex::new(revision),
        })
    }

    pub fn with<T>(&self, look: impl FnOnce(&Guard) -> T) -> T {
        look(&lock(&self.guard))
    }

    /// Takes the entries that hold now, and reads the standing again if a label or an event has been stored since.
    pub async fn catch_up(&self, entries: &Entries) -> Result<()> {
        lock(&self.guard).notice(entries);
        let ledger = &self.ledger;
        let revision = ledger
            .store
            .deployment_revision(&ledger.deployment.id)
            .await?;
        if revision != *lock(&self.revision) {
            let standing = ledger.standing().await?;
            lock(&self.guard).standing = standing;
            *lock(&self.revision) = revision;
        }
        Ok(())
    }
}
