//! Reads and writes a deployment's record.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Finding, Result, lock};
use probative_store::{LabelledRow, LedgerRow, LiveWrites, Store};
use serde::de::IgnoredAny;

use super::review::Mix;
use super::stored::DecisionRecord;
use crate::entries::Entries;
use crate::guard::{
    Deployment, Event, Guard, LedgerEntry, Recent, Record, Route, Standing, StopKind, Totals,
};

const MILLION: f64 = 1e6;

pub(super) fn record_from((entry, label): LabelledRow) -> Result<Record> {
    let label = label.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Record::new(serde_json::from_str(&entry)?, label))
}

pub(super) fn row_of(entry: LedgerEntry) -> Result<LedgerRow> {
    let stopped_by = serde_json::to_value(entry.stopped_by)?;
    Ok(LedgerRow {
        stopped_by: stopped_by.as_str().unwrap_or_default().to_owned(),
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
            .for_each_in_ledger(&self.deployment.id, visit_row)
            .await
    }

    /// The records of the findings that were audited or have a label, oldest first.
    pub async fn checked(&self) -> Result<Vec<Record>> {
        let rows = self.store.checked_in_ledger(&self.deployment.id).await?;
        let mut records: Vec<Record> = rows.into_iter().map(record_from).collect::<Result<_>>()?;
        records.sort_by_cached_key(|Record { entry, .. }| {
            (entry.decided_at.as_microsecond(), entry.finding_id.clone())
        });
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

    /// Adds the findings that were decided after `after`, up to and at `until`.
    pub async fn add_totals(
        &self,
        totals: &mut Totals,
        after: Timestamp,
        until: Timestamp,
    ) -> Result<()> {
        let id = &self.deployment.id;
        for (name, findings, chance) in self.store.ledger_totals(id, after, until).await? {
            let route = [Route::Closed, Route::Audited]
                .into_iter()
                .find(|route| route.name() == name);
            totals.add(
                route.unwrap_or(Route::Seen),
                findings as u64,
                chance as f64 / MILLION,
            );
        }
        Ok(())
    }

    /// The number of findings that the guard kept from being closed, by its reason.
    pub async fn stopped(&self) -> Result<BTreeMap<StopKind, u64>> {
        let mut stopped = BTreeMap::new();
        for (kind, findings) in self.store.ledger_stops(&self.deployment.id).await? {
            stopped.insert(serde_json::from_value(kind.into())?, findings as u64);
        }
        for body in self.store.ledger_before_stops(&self.deployment.id).await? {
            if let Some(kind) = serde_json::from_str::<LedgerEntry>(&body)?.stopped_by {
                *stopped.entry(kind).or_default() += 1;
            }
        }
        Ok(stopped)
    }

    pub async fn standing(&self) -> Result<Standing> {
        self.standing_of(&self.checked().await?).await
    }

    async fn standing_of(&self, checked: &[Record]) -> Result<Standing> {
        let mut totals = Totals::default();
        self.add_totals(&mut totals, Timestamp::UNIX_EPOCH, Timestamp::MAX)
            .await?;
        let events = self.events().await?;
        Ok(Standing::of(&self.deployment, totals, checked, &events))
    }

    /// The latest entries, oldest first.
    async fn newest(&self) -> Result<Vec<LedgerEntry>> {
        let bodies = self
            .store
            .newest_in_ledger(&self.deployment.id, Recent::FINDINGS)
            .await?;
        let oldest_first = bodies.iter().rev();
        oldest_first
            .map(|body| Ok(serde_json::from_str(body)?))
            .collect()
    }

    /// The guard as it stands now. `seed` is that of its draw for audits.
    pub async fn guard(&self, seed: u64) -> Result<Guard> {
        self.guard_of(&self.checked().await?, seed).await
    }

    /// The same, for a caller that has read [`Self::checked`] already.
    pub async fn guard_of(&self, checked: &[Record], seed: u64) -> Result<Guard> {
        let mut recent = Recent::default();
        for entry in self.newest().await? {
            recent.add(entry.signature(), entry.would_close);
        }
        let mut guard = Guard {
            deployment: self.deployment.clone(),
            standing: self.standing_of(checked).await?,
            recent,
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
    pub(super) mix: Mutex<Mix>,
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
        let mut mix = Mix::default();
        for entry in ledger.newest().await? {
            mix.add(&entry);
        }
        Ok(Self {
            ledger,
            mix: Mutex::new(mix),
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
