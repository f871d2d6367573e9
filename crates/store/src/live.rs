//! What live triage reads and writes: decisions, the duplicate cache, approvals and the outbox.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use probative_core::Result;
use sqlx::Executor;

use crate::Store;
use crate::ledger::LedgerWrites;
use crate::priors::PriorWrites;
use crate::reviews::ReviewWrites;
use crate::sql::{Insert, Tx, failed, parse_time, time_text};
use crate::texts::without_nul;

/// Writes that are made together or not at all. Pairs are `(id, body)`.
#[derive(Debug, Default)]
pub struct LiveWrites {
    pub decisions: Vec<(String, String)>,
    pub priors: PriorWrites,
    /// By content: the decision that an entry is from, its body, and when it expires.
    pub cache: BTreeMap<String, (String, String, Timestamp)>,
    /// A decision whose cache entry is dropped.
    pub uncached: Option<String>,
    /// By finding: its latest decision, if that waits for approval. Any approval that was pending is superseded.
    pub approvals: BTreeMap<String, Option<String>>,
    pub outbox: Vec<(String, String)>,
    pub ledger: LedgerWrites,
    pub reviews: ReviewWrites,
}

impl LiveWrites {
    pub fn absorb(&mut self, other: Self) {
        self.decisions.extend(other.decisions);
        self.priors.extend(other.priors);
        self.cache.extend(other.cache);
        self.approvals.extend(other.approvals);
        self.outbox.extend(other.outbox);
        self.ledger.rows.extend(other.ledger.rows);
        self.ledger.events.extend(other.ledger.events);
        self.reviews.extend(other.reviews);
    }
}

#[derive(Debug, Clone)]
pub struct ApprovalRow {
    pub status: String,
    pub resolution: Option<String>,
    pub decision: String,
}

/// The resolution of an approval, with the writes that go with it.
pub struct ApprovalWrites {
    pub status: &'static str,
    pub resolution: String,
    pub writes: LiveWrites,
}

/// A run of which a webhook has yet to be told.
pub struct OwedEvent {
    /// The id under which it is acknowledged.
    pub id: String,
    pub run_id: String,
    /// What stands for the webhook. It holds no colon.
    pub webhook: String,
}

/// A commit of so many decisions comes back to the same pages of the indexes many times.
const MANY_DECISIONS: usize = 256;
/// With its usual 2 MiB, SQLite would write such a page out and read it again each time. This is 32 MiB.
const LARGER_CACHE: &str = "PRAGMA cache_size = -32768";

const ONCE: &str = "ON CONFLICT DO NOTHING";
const DECISIONS: Insert = Insert {
    table: "live_decisions",
    columns: &["id", "body", "created_at"],
    on_conflict: ONCE,
};
const APPROVALS: Insert = Insert {
    table: "approvals",
    columns: &["id", "finding_id", "status", "created_at"],
    on_conflict: ONCE,
};
const OUTBOX: Insert = Insert {
    table: "outbox",
    columns: &["id", "body", "created_at"],
    on_conflict: ONCE,
};
const CACHE: Insert = Insert {
    table: "duplicate_cache",
    columns: &["id", "decision_id", "body", "expires_at"],
    on_conflict: "ON CONFLICT (tenant, id) DO UPDATE SET decision_id = excluded.decision_id, \
                  body = excluded.body, expires_at = excluded.expires_at",
};
pub(crate) const AUDITED_WITH_STATUS: &str = "a.status = $2 AND EXISTS (SELECT 1 FROM ledger l WHERE \
    l.tenant = a.tenant AND l.finding_id = a.finding_id AND l.route = 'audited')";
const SELECT_APPROVALS: &str = "SELECT a.status, a.resolution, d.body FROM approvals a JOIN \
                                live_decisions d ON d.tenant = a.tenant AND d.id = a.id WHERE \
                                a.tenant = $1";

impl Store {
    pub(crate) async fn write_live(&self, tx: &mut Tx, writes: &LiveWrites) -> Result<()> {
        // Every transaction changes a finding's review first, so that those on one finding wait in one order.
        self.write_reviews(tx, &writes.reviews).await?;
        let labels = writes.ledger.labels.iter();
        let labelled: Vec<&String> = labels.map(|(finding, _)| finding).collect();
        self.end_reviews(tx, &labelled).await?;
        let now = time_text(Timestamp::now());
        self.insert(tx, &DECISIONS, &writes.decisions, |row, (id, body)| {
            row.bind(id).bind(body).bind(&now)
        })
        .await?;
        self.write_ledger(tx, &writes.ledger).await?;
        self.write_priors(tx, &writes.priors).await?;
        self.write_cache(tx, writes).await?;
        self.write_approvals(tx, writes, &now).await?;
        self.insert(tx, &OUTBOX, &writes.outbox, |row, (id, body)| {
            row.bind(id).bind(body).bind(&now)
        })
        .await
    }

    async fn write_cache(&self, tx: &mut Tx, writes: &LiveWrites) -> Result<()> {
        let entries: Vec<_> = writes.cache.iter().collect();
        self.insert(tx, &CACHE, &entries, |row, (id, entry)| {
            let (decision, body, expires_at) = entry;
            row.bind(*id)
                .bind(decision)
                .bind(body)
                .bind(time_text(*expires_at))
        })
        .await?;
        if let Some(decision) = &writes.uncached {
            let sql = "DELETE FROM duplicate_cache WHERE tenant = $1 AND decision_id = $2";
            let delete = self.scoped(sql).bind(decision);
            delete.execute(&mut **tx).await.map_err(failed)?;
        }
        Ok(())
    }

    async fn write_approvals(&self, tx: &mut Tx, writes: &LiveWrites, now: &str) -> Result<()> {
        let supersede = "UPDATE approvals SET status = 'superseded' WHERE tenant = $1 AND \
                         status = 'pending' AND finding_id IN";
        let findings: Vec<_> = writes.approvals.keys().collect();
        self.execute_for_keys(tx, supersede, &findings).await?;
        let approvals: Vec<_> = writes
            .approvals
            .iter()
            .filter_map(|(finding, id)| Some((id.as_ref()?, finding)))
            .collect();
        self.insert(tx, &APPROVALS, &approvals, |row, (id, finding)| {
            row.bind(*id).bind(*finding).bind("pending").bind(now)
        })
        .await
    }

    pub async fn commit_live(&self, writes: &LiveWrites) -> Result<()> {
        let mut tx = self.begin().await?;
        if self.is_sqlite && writes.decisions.len() >= MANY_DECISIONS {
            tx.execute(LARGER_CACHE).await.map_err(failed)?;
        }
        self.write_live(&mut tx, writes).await?;
        tx.commit().await.map_err(failed)
    }

    /// The bodies of those of the decisions that exist, by id.
    pub async fn live_decisions(&self, ids: &[String]) -> Result<HashMap<String, String>> {
        let sql = "SELECT id, body FROM live_decisions WHERE tenant = $1 AND id IN";
        let rows: Vec<(String, String)> = self.for_keys(sql, ids).await?;
        Ok(rows.into_iter().collect())
    }

    /// The entries that exist, by id, each with the time at which it expires.
    pub async fn cached(&self, ids: &[String]) -> Result<HashMap<String, (String, Timestamp)>> {
        let rows: Vec<(String, String, String)> = self
            .for_keys(
                "SELECT id, body, expires_at FROM duplicate_cache WHERE tenant = $1 AND id IN",
                ids,
            )
            .await?;
        rows.into_iter()
            .map(|(id, body, expires_at)| Ok((id, (body, parse_time(&expires_at)?))))
            .collect()
    }

    pub async fn drop_expired_cache(&self, now: Timestamp) -> Result<()> {
        let sql = "DELETE FROM duplicate_cache WHERE tenant = $1 AND expires_at <= $2";
        self.write(self.scoped(sql).bind(time_text(now))).await?;
        Ok(())
    }

    async fn select_approvals(
        &self,
        condition: &'static str,
        value: &str,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ApprovalRow>> {
        let sql = format!(
            "{SELECT_APPROVALS} AND {condition} ORDER BY a.created_at, a.id LIMIT $3 OFFSET $4"
        );
        let query = sqlx::query_as(sqlx::AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(without_nul(value))
            .bind(i64::from(limit))
            .bind(i64::from(offset));
        let rows = query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(rows
            .into_iter()
            .map(|(status, resolution, decision)| ApprovalRow {
                status,
                resolution,
                decision,
            })
            .collect())
    }

    /// The approvals that have a status, oldest first.
    pub async fn approvals(
        &self,
        status: &str,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ApprovalRow>> {
        self.select_approvals("a.status = $2", status, offset, limit)
            .await
    }

    /// The same, of the findings that were drawn for an audit.
    pub async fn audit_approvals(
        &self,
        status: &str,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ApprovalRow>> {
        self.select_approvals(AUDITED_WITH_STATUS, status, offset, limit)
            .await
    }

    /// The `(finding, resolution)` of each rejection of one of these findings.
    pub async fn rejections(&self, finding_ids: &[String]) -> Result<Vec<(String, String)>> {
        let sql = "SELECT finding_id, resolution FROM approvals WHERE tenant = $1 AND status = \
                   'rejected' AND finding_id IN";
        self.for_keys(sql, finding_ids).await
    }

    pub async fn approval(&self, id: &str) -> Result<Option<ApprovalRow>> {
        Ok(self.select_approvals("a.id = $2", id, 0, 1).await?.pop())
    }

    /// Returns false, writing nothing, if the approval is not pending.
    pub(crate) async fn write_resolution(
        &self,
        tx: &mut Tx,
        id: &str,
        approval: &ApprovalWrites,
    ) -> Result<bool> {
        let update = self.scoped(
            "UPDATE approvals SET status = $3, resolution = $4 WHERE tenant = $1 AND id = $2 \
             AND status = 'pending'",
        );
        let update = update
            .bind(id)
            .bind(approval.status)
            .bind(&approval.resolution);
        let updated = update.execute(&mut **tx).await.map_err(failed)?;
        if updated.rows_affected() == 0 {
            return Ok(false);
        }
        self.write_live(tx, &approval.writes).await?;
        Ok(true)
    }

    /// Resolves a finding's pending approval and makes its writes. Returns false, writing nothing, if it was not pending.
    pub async fn resolve_approval(
        &self,
        id: &str,
        finding_id: &str,
        approval: &ApprovalWrites,
    ) -> Result<bool> {
        let mut tx = self.begin().await?;
        self.end_reviews(&mut tx, &[&finding_id.to_owned()]).await?;
        if !self.write_resolution(&mut tx, id, approval).await? {
            return Ok(false);
        }
        tx.commit().await.map_err(failed)?;
        Ok(true)
    }

    /// The next waiting write-backs as `(created_at, id, body)`, after a `(created_at, id)` that this gave before.
    pub async fn outbox(&self, after: &(String, String)) -> Result<Vec<(String, String, String)>> {
        let query = sqlx::query_as(
            "SELECT created_at, id, body FROM outbox WHERE tenant = $1 AND id NOT LIKE 'event:%' \
             AND (created_at, id) > ($2, $3) ORDER BY created_at, id LIMIT 64",
        );
        query
            .bind(&self.tenant)
            .bind(&after.0)
            .bind(&after.1)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    pub async fn outbox_size(&self) -> Result<u64> {
        let query = sqlx::query_scalar(
            "SELECT COUNT(*) FROM outbox WHERE tenant = $1 AND id NOT LIKE 'event:%'",
        )
        .bind(&self.tenant);
        query
            .fetch_one(&mut *self.reader().await?)
            .await
            .map(|count: i64| count as u64)
            .map_err(failed)
    }

    /// Notes that a webhook is to be told of a run when it completes. Such rows share the outbox with the write-backs.
    pub async fn owe_event(&self, run_id: &str, webhook: &str) -> Result<()> {
        let writes = LiveWrites {
            outbox: vec![(format!("event:{run_id}:{webhook}"), String::new())],
            ..LiveWrites::default()
        };
        self.commit_live(&writes).await
    }

    /// The events that no webhook has acknowledged, oldest first.
    pub async fn owed_events(&self) -> Result<Vec<OwedEvent>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM outbox WHERE tenant = $1 AND id LIKE 'event:%' ORDER BY created_at, id",
        );
        let query = query.bind(&self.tenant);
        let ids: Vec<String> = query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        let event = |id: String| {
            let (run_id, webhook) = id.strip_prefix("event:")?.rsplit_once(':')?;
            Some(OwedEvent {
                run_id: run_id.to_owned(),
                webhook: webhook.to_owned(),
                id,
            })
        };
        Ok(ids.into_iter().filter_map(event).collect())
    }

    pub async fn acknowledge(&self, ids: &[String]) -> Result<()> {
        self.for_keys::<()>("DELETE FROM outbox WHERE tenant = $1 AND id IN", ids)
            .await
            .map(drop)
    }
}
