//! Counts a deployment's ledger from its indexes, without reading the rows.

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::sql::{failed, parse_time, time_text};

impl Store {
    /// For each route: its name, its number of findings, and the lowest chance of an audit among them. It counts what
    /// was decided after `after`, up to and at `until`.
    pub async fn ledger_totals(
        &self,
        deployment: &str,
        after: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<(String, i64, i64)>> {
        let query = sqlx::query_as(
            "SELECT route, COUNT(*), MIN(audit_chance) FROM ledger WHERE tenant = $1 AND deployment = $2 \
             AND route IN ('audited', 'closed', 'seen') AND decided_at > $3 AND decided_at <= $4 GROUP BY route",
        );
        query
            .bind(&self.tenant)
            .bind(deployment)
            .bind(time_text(after))
            .bind(time_text(until))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The number of findings for each kind of stop, other than those of [`Self::ledger_before_stops`].
    pub async fn ledger_stops(&self, deployment: &str) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT stopped_by, COUNT(*) FROM ledger WHERE tenant = $1 AND deployment = $2 AND stopped_by <> '' \
             AND stopped_by <> 'in_body' GROUP BY stopped_by",
        );
        query
            .bind(&self.tenant)
            .bind(deployment)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The bodies of the rows from before store version 5 that may hold a stop.
    pub async fn ledger_before_stops(&self, deployment: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM ledger WHERE tenant = $1 AND deployment = $2 AND stopped_by <> '' \
             AND stopped_by = 'in_body' AND body LIKE '%\"stopped_by\":\"%'",
        );
        query
            .bind(&self.tenant)
            .bind(deployment)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// When a deployment last decided a finding.
    pub async fn last_decided_at(&self, deployment: &str) -> Result<Option<Timestamp>> {
        let sql = "SELECT decided_at FROM ledger WHERE tenant = $1 AND deployment = $2 ORDER BY decided_at DESC LIMIT 1";
        let time: Option<String> = self.value_for_key(sql, deployment).await?;
        time.as_deref().map(parse_time).transpose()
    }

    /// A page of the deployments, newest first. Each has the time of its first decision, or else of its last use.
    pub async fn deployments_by_age(
        &self,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<(String, Timestamp)>> {
        let query = sqlx::query_as(
            "SELECT d.id, COALESCE((SELECT MIN(l.decided_at) FROM ledger l WHERE l.tenant = $1 \
             AND l.deployment = d.id), d.used_at) AS began FROM deployments d WHERE d.tenant = $1 \
             ORDER BY began DESC, d.id LIMIT $2 OFFSET $3",
        );
        let rows: Vec<(String, String)> = query
            .bind(&self.tenant)
            .bind(i64::from(limit))
            .bind(i64::from(offset))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter()
            .map(|(id, began)| Ok((id, parse_time(&began)?)))
            .collect()
    }
}
