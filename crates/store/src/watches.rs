//! Watches, and where each alert that they have triaged stands.

use std::collections::HashSet;

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::sql::{Insert, failed, time_text};

pub struct WatchRow {
    pub connector: String,
    pub body: String,
    pub paused_by: Option<String>,
}

pub struct WatchedRow {
    pub finding_id: String,
    /// The stages `closing` and `closed` mean that the closure in the SIEM is ours.
    pub stage: &'static str,
    pub closed_at: Option<Timestamp>,
    pub body: String,
}

const WATCHED: Insert = Insert {
    table: "watched_alerts",
    columns: &["finding_id", "connector", "stage", "closed_at", "body"],
    on_conflict: "ON CONFLICT (tenant, finding_id, connector) DO UPDATE SET stage = excluded.stage, \
                  closed_at = excluded.closed_at, body = excluded.body",
};

impl Store {
    pub async fn watches(&self) -> Result<Vec<WatchRow>> {
        let query = sqlx::query_as(
            "SELECT connector, body, paused_by FROM watches WHERE tenant = $1 ORDER BY connector",
        );
        let rows = query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(rows
            .into_iter()
            .map(|(connector, body, paused_by)| WatchRow {
                connector,
                body,
                paused_by,
            })
            .collect())
    }

    pub async fn put_watch(&self, connector: &str, body: &str) -> Result<()> {
        let upsert = self.scoped(
            "INSERT INTO watches (tenant, connector, body) VALUES ($1, $2, $3) \
             ON CONFLICT (tenant, connector) DO UPDATE SET body = excluded.body",
        );
        self.write(upsert.bind(connector).bind(body))
            .await
            .map(drop)
    }

    /// Pauses a watch in someone's name, or with `None` resumes it. Returns whether there is such a watch.
    pub async fn pause_watch(&self, connector: &str, by: Option<&str>) -> Result<bool> {
        let update =
            self.scoped("UPDATE watches SET paused_by = $3 WHERE tenant = $1 AND connector = $2");
        Ok(self.write(update.bind(connector).bind(by)).await? > 0)
    }

    /// Each finding must be there once.
    pub async fn put_watched(&self, connector: &str, rows: &[WatchedRow]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        self.insert(&mut tx, &WATCHED, rows, |statement, row| {
            statement
                .bind(&row.finding_id)
                .bind(connector)
                .bind(row.stage)
                .bind(row.closed_at.map(time_text))
                .bind(&row.body)
        })
        .await?;
        tx.commit().await.map_err(failed)
    }

    /// The bodies of those of the findings that the watch knows.
    pub async fn watched(&self, connector: &str, finding_ids: &[String]) -> Result<Vec<String>> {
        let sql = "SELECT connector, body FROM watched_alerts WHERE tenant = $1 AND finding_id IN";
        let rows: Vec<(String, String)> = self.for_keys(sql, finding_ids).await?;
        Ok(rows
            .into_iter()
            .filter(|(own, _)| own == connector)
            .map(|(_, body)| body)
            .collect())
    }

    /// The bodies of the next alerts at a stage, in the order of their ids.
    pub async fn watched_at(
        &self,
        connector: &str,
        stage: &str,
        after: &str,
        limit: u64,
    ) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM watched_alerts WHERE tenant = $1 AND connector = $2 AND stage = $3 AND finding_id > $4 \
             ORDER BY finding_id LIMIT $5",
        );
        let query = query
            .bind(&self.tenant)
            .bind(connector)
            .bind(stage)
            .bind(after)
            .bind(limit as i64);
        query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The number of a watch's alerts at each stage.
    pub async fn watched_counts(&self, connector: &str) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT stage, COUNT(*) FROM watched_alerts WHERE tenant = $1 AND connector = $2 GROUP BY stage",
        );
        query
            .bind(&self.tenant)
            .bind(connector)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The number of closures that a watch has sent since a time.
    pub async fn closures_since(&self, connector: &str, since: Timestamp) -> Result<u64> {
        let query = sqlx::query_scalar(
            "SELECT COUNT(*) FROM watched_alerts WHERE tenant = $1 AND connector = $2 AND closed_at >= $3",
        );
        let query = query
            .bind(&self.tenant)
            .bind(connector)
            .bind(time_text(since));
        let closures: i64 = query
            .fetch_one(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(closures as u64)
    }

    /// Those of the findings that a watch knows, and whose closure in the SIEM is not ours.
    pub async fn left_to_people(&self, finding_ids: &[String]) -> Result<HashSet<String>> {
        let sql =
            "SELECT finding_id, stage FROM watched_alerts WHERE tenant = $1 AND finding_id IN";
        let mut rows: Vec<(String, String)> = self.for_keys(sql, finding_ids).await?;
        let ours: Vec<_> = rows
            .extract_if(.., |(_, stage)| stage == "closing" || stage == "closed")
            .collect();
        let mut left: HashSet<String> = rows.into_iter().map(|(id, _)| id).collect();
        for (id, _) in ours {
            left.remove(&id);
        }
        Ok(left)
    }

    /// The number of a deployment's decisions to close that a watch has not carried out.
    pub async fn closures_not_made(&self, deployment: &str) -> Result<u64> {
        let query = sqlx::query_scalar(
            "SELECT COUNT(DISTINCT l.finding_id) FROM watched_alerts w CROSS JOIN ledger l \
             WHERE w.tenant = $1 AND w.stage NOT IN ('closed', 'reopened') AND l.tenant = $1 \
             AND l.finding_id = w.finding_id AND l.deployment = $2 AND l.route = 'closed'",
        );
        let query = query.bind(&self.tenant).bind(deployment);
        let findings: i64 = query
            .fetch_one(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(findings as u64)
    }
}
