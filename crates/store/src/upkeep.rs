//! Keeps a store in order: deleting what is old, giving its space back, and finding damage.

use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Error, ErrorKind, Result};
use sqlx::{AssertSqlSafe, Executor};

use crate::Store;
use crate::sql::{failed, time_text};
use crate::tenancy::TABLES;

const LONGEST_FAULT: usize = 200;

/// The numbers of things that were deleted.
#[derive(Debug)]
pub struct Pruned {
    pub runs: u64,
    pub live_decisions: u64,
    pub settled_approvals: u64,
    pub uploads: u64,
    pub audit_entries: u64,
    /// The live decisions that were old enough, and were kept for their approvals.
    pub kept_decisions: u64,
}

fn damaged(fault: &str) -> Error {
    let fault = excerpt(fault, LONGEST_FAULT);
    let message = format!("it is damaged ({fault}); restore a backup of it");
    Error::new(ErrorKind::Store, message)
}

impl Store {
    /// Deletes what ended before a time. Pending approvals stay, as do context, priors and the deployments' ledgers,
    /// without which a miss rate would forget its misses.
    pub async fn prune(&self, before: Timestamp) -> Result<Pruned> {
        self.fail_abandoned_runs().await?;
        let delete = |sql| self.write(self.scoped(sql).bind(time_text(before)));
        let runs = delete(
            "DELETE FROM runs WHERE tenant = $1 AND created_at < $2 AND status NOT IN ('queued', \
             'running')",
        )
        .await?;
        let uploads = self.drop_uploads(before).await?;
        let audit_entries = delete("DELETE FROM audit_log WHERE tenant = $1 AND id < $2").await?;
        delete("DELETE FROM duplicate_cache WHERE tenant = $1 AND expires_at < $2").await?;
        let settled_approvals = delete(
            "DELETE FROM approvals WHERE tenant = $1 AND created_at < $2 AND status <> 'pending'",
        )
        .await?;
        let live_decisions = delete(
            "DELETE FROM live_decisions WHERE tenant = $1 AND created_at < $2 AND id NOT IN \
             (SELECT id FROM approvals WHERE tenant = $1)",
        )
        .await?;
        delete(
            "DELETE FROM reviews WHERE tenant = $1 AND place < $2 AND NOT EXISTS \
             (SELECT 1 FROM live_decisions d WHERE d.tenant = $1 AND d.id = reviews.decision_id)",
        )
        .await?;
        let older = "SELECT COUNT(*) FROM live_decisions WHERE tenant = $1 AND created_at < $2";
        let kept: Option<i64> = self.value_for_key(older, &time_text(before)).await?;
        Ok(Pruned {
            runs,
            live_decisions,
            settled_approvals,
            uploads,
            audit_entries,
            kept_decisions: kept.unwrap_or_default() as u64,
        })
    }

    /// Shrinks a SQLite file to what it holds, and returns the bytes that it gave back. PostgreSQL is left to its own
    /// vacuuming, since shrinking a table there locks everyone out of it.
    pub async fn compact(&self) -> Result<Option<u64>> {
        const SIZE: &str = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        if !self.is_sqlite {
            return Ok(None);
        }
        let mut connection = self.writer().await?;
        let size = sqlx::query_scalar(SIZE).fetch_one(&mut *connection);
        let before: i64 = size.await.map_err(failed)?;
        let compacting = connection.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
        compacting.await.map_err(failed)?;
        let size = sqlx::query_scalar(SIZE).fetch_one(&mut *connection);
        let after: i64 = size.await.map_err(failed)?;
        Ok(Some((before - after).max(0) as u64))
    }

    /// Fails if a table cannot be read. Of SQLite, every page and index is checked too.
    pub async fn check_integrity(&self) -> Result<()> {
        let mut connection = self.reader().await?;
        if self.is_sqlite {
            let checking = sqlx::query_scalar("PRAGMA integrity_check(1)");
            let verdict: String = checking
                .fetch_one(&mut *connection)
                .await
                .map_err(|error| damaged(&error.to_string()))?;
            if verdict != "ok" {
                return Err(damaged(&verdict));
            }
        }
        for table in TABLES {
            let sql = format!("SELECT COUNT(*) FROM {table} WHERE tenant = $1");
            let counting = sqlx::query(AssertSqlSafe(sql)).bind(&self.tenant);
            counting.execute(&mut *connection).await.map_err(|error| {
                let fault = format!("its table {table} cannot be read");
                Error::new(ErrorKind::Store, fault).because(error)
            })?;
        }
        Ok(())
    }
}
