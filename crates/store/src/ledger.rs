//! Deployments, what each did with each finding, and the labels that people gave those findings.

use std::collections::HashSet;

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::sql::{Insert, Tx, failed, new_id, time_text};

const PAGE: usize = 5000;

/// What a deployment did with one finding.
#[derive(Debug)]
pub struct LedgerRow {
    pub finding_id: String,
    pub deployment: String,
    pub decided_at: Timestamp,
    /// `closed`, `audited` or `seen`.
    pub route: &'static str,
    /// The probability of an audit, in millionths.
    pub audit_chance: i64,
    /// The kind of the guard's stop, or empty.
    pub stopped_by: String,
    pub body: String,
}

/// The body of a ledger's row, with the body of its finding's label if it has one.
pub type LabelledRow = (String, Option<String>);

/// The writes that bear on a guard. They are made with those of [`LiveWrites`](crate::LiveWrites).
#[derive(Debug, Default)]
pub struct LedgerWrites {
    pub rows: Vec<LedgerRow>,
    /// `(finding, body)`, with each finding once.
    pub labels: Vec<(String, String)>,
    /// `(deployment, body)`.
    pub events: Vec<(String, String)>,
}

const LEDGER: Insert = Insert {
    table: "ledger",
    columns: &[
        "finding_id",
        "deployment",
        "decided_at",
        "route",
        "audit_chance",
        "stopped_by",
        "body",
    ],
    // A closing or an audit stays on record, whatever is decided of the finding later.
    on_conflict: "ON CONFLICT (tenant, finding_id, deployment) DO UPDATE SET decided_at = excluded.decided_at, \
                  route = excluded.route, audit_chance = excluded.audit_chance, \
                  stopped_by = excluded.stopped_by, body = excluded.body \
                  WHERE ledger.route = 'seen' OR excluded.route = 'closed'",
};
const LABELS: Insert = Insert {
    table: "live_labels",
    columns: &["finding_id", "body"],
    on_conflict: "ON CONFLICT (tenant, finding_id) DO UPDATE SET body = excluded.body",
};
const EVENTS: Insert = Insert {
    table: "deployment_events",
    columns: &["deployment", "id", "body"],
    on_conflict: "",
};

impl Store {
    pub(crate) async fn write_ledger(&self, tx: &mut Tx, writes: &LedgerWrites) -> Result<()> {
        // PostgreSQL refuses a statement that changes one row twice, so a finding's rows go in separate rounds.
        let mut waiting: Vec<&LedgerRow> = writes.rows.iter().collect();
        while !waiting.is_empty() {
            let mut seen = HashSet::new();
            let (round, rest): (Vec<_>, Vec<_>) = waiting
                .into_iter()
                .partition(|row| seen.insert(&row.finding_id));
            self.insert(tx, &LEDGER, &round, |statement, row| {
                statement
                    .bind(&row.finding_id)
                    .bind(&row.deployment)
                    .bind(time_text(row.decided_at))
                    .bind(row.route)
                    .bind(row.audit_chance)
                    .bind(&row.stopped_by)
                    .bind(&row.body)
            })
            .await?;
            waiting = rest;
        }
        self.insert(tx, &LABELS, &writes.labels, |statement, (finding, body)| {
            statement.bind(finding).bind(body)
        })
        .await?;
        self.insert(
            tx,
            &EVENTS,
            &writes.events,
            |statement, (deployment, body)| {
                let id = format!("{}-{}", time_text(Timestamp::now()), new_id());
                statement.bind(deployment).bind(id).bind(body)
            },
        )
        .await?;
        if !writes.labels.is_empty() || !writes.events.is_empty() {
            let revise =
                self.scoped("UPDATE deployments SET revision = revision + 1 WHERE tenant = $1");
            revise.execute(&mut **tx).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Stores a deployment, and makes it the latest.
    pub async fn put_deployment(&self, id: &str, body: &str) -> Result<()> {
        let upsert = self.scoped(
            "INSERT INTO deployments (tenant, id, body, used_at) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (tenant, id) DO UPDATE SET body = excluded.body, used_at = excluded.used_at",
        );
        self.write(upsert.bind(id).bind(body).bind(time_text(Timestamp::now())))
            .await?;
        Ok(())
    }

    /// The ids of the deployments, with the one that was used last first.
    pub async fn deployment_ids(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM deployments WHERE tenant = $1 ORDER BY used_at DESC",
        );
        query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    pub async fn deployment(&self, id: &str) -> Result<Option<String>> {
        let sql = "SELECT body FROM deployments WHERE tenant = $1 AND id = $2";
        self.value_for_key(sql, id).await
    }

    /// A number that changes whenever a label or an event is stored.
    pub async fn deployment_revision(&self, id: &str) -> Result<Option<i64>> {
        let sql = "SELECT revision FROM deployments WHERE tenant = $1 AND id = $2";
        self.value_for_key(sql, id).await
    }

    /// The bodies of a deployment's events, oldest first.
    pub async fn deployment_events(&self, id: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM deployment_events WHERE tenant = $1 AND deployment = $2 ORDER BY id",
        );
        query
            .bind(&self.tenant)
            .bind(id)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The bodies of a deployment's newest rows, newest first.
    pub async fn newest_in_ledger(&self, deployment: &str, rows: u32) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM ledger WHERE tenant = $1 AND deployment = $2 ORDER BY decided_at DESC, finding_id DESC LIMIT $3",
        );
        let query = query
            .bind(&self.tenant)
            .bind(deployment)
            .bind(i64::from(rows));
        query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Visits a deployment's rows, oldest first.
    pub async fn for_each_in_ledger(
        &self,
        deployment: &str,
        mut visit: impl FnMut(LabelledRow) -> Result<()>,
    ) -> Result<()> {
        let mut after = (String::new(), String::new());
        loop {
            let query = sqlx::query_as(
                "SELECT l.decided_at, l.finding_id, l.body, b.body FROM ledger l \
                 LEFT JOIN live_labels b ON b.tenant = l.tenant AND b.finding_id = l.finding_id \
                 WHERE l.tenant = $1 AND l.deployment = $2 AND (l.decided_at, l.finding_id) > ($3, $4) \
                 ORDER BY l.decided_at, l.finding_id LIMIT $5",
            );
            let query = query
                .bind(&self.tenant)
                .bind(deployment)
                .bind(&after.0)
                .bind(&after.1);
            let query = query.bind(PAGE as i64);
            let page: Vec<(String, String, String, Option<String>)> = query
                .fetch_all(&mut *self.reader().await?)
                .await
                .map_err(failed)?;
            let is_last = page.len() < PAGE;
            for (decided_at, finding_id, body, label) in page {
                after = (decided_at, finding_id);
                visit((body, label))?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// A deployment's rows that were audited or have a label, in no order.
    pub async fn checked_in_ledger(&self, deployment: &str) -> Result<Vec<LabelledRow>> {
        // With CROSS JOIN, SQLite begins at the labels, which are fewer than the ledger's rows.
        let query = sqlx::query_as(
            "SELECT l.body, b.body FROM ledger l \
             LEFT JOIN live_labels b ON b.tenant = l.tenant AND b.finding_id = l.finding_id \
             WHERE l.tenant = $1 AND l.deployment = $2 AND l.route = 'audited' \
             UNION ALL SELECT l.body, b.body FROM live_labels b CROSS JOIN ledger l \
             WHERE b.tenant = $1 AND l.tenant = $1 AND l.finding_id = b.finding_id AND l.deployment = $2 \
             AND l.route <> 'audited'",
        );
        query
            .bind(&self.tenant)
            .bind(deployment)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The body of a finding's label.
    pub async fn live_label(&self, finding_id: &str) -> Result<Option<String>> {
        let sql = "SELECT body FROM live_labels WHERE tenant = $1 AND finding_id = $2";
        self.value_for_key(sql, finding_id).await
    }

    /// The rows of these findings, in every deployment.
    pub async fn ledger_of(&self, finding_ids: &[String]) -> Result<Vec<LabelledRow>> {
        let sql = "SELECT l.body, b.body FROM ledger l \
                   LEFT JOIN live_labels b ON b.tenant = l.tenant AND b.finding_id = l.finding_id \
                   WHERE l.tenant = $1 AND l.finding_id IN";
        self.for_keys(sql, finding_ids).await
    }

    /// The `(finding, approval)` of each pending approval of one of these findings.
    pub async fn pending_approvals_of(
        &self,
        finding_ids: &[String],
    ) -> Result<Vec<(String, String)>> {
        let sql = "SELECT finding_id, id FROM approvals WHERE tenant = $1 AND status = 'pending' AND finding_id IN";
        self.for_keys(sql, finding_ids).await
    }
}
