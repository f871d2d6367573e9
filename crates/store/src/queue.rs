//! The runs that a server was asked for.

use std::collections::HashMap;

use probative_core::Result;

use crate::Store;
use crate::runs::{NewRun, PARTS, Run, RunStatus};
use crate::sql::failed;

/// The part that holds what a run's request names as its data and its suites.
const REQUESTED: &str = "requested";
/// The part that counts the tries to prepare a run that began and never ended.
const UNENDED_PREPARATIONS: &str = "unended-preparations-v1";

impl Store {
    /// Stores a run that has no units yet. [`Self::filling`] gives it those. `opening` is what a list says of it until
    /// it has a report.
    pub async fn queue_run(
        &self,
        new: NewRun<'_>,
        request: &str,
        opening: &str,
        idempotency_key: Option<&str>,
    ) -> Result<Run> {
        let mut tx = self.begin().await?;
        let run = self.insert_run(&mut tx, &new, RunStatus::Queued).await?;
        let insert = self.scoped(
            "INSERT INTO run_requests (tenant, run_id, idempotency_key, body) \
                         VALUES ($1, $2, $3, $4)",
        );
        insert
            .bind(&run.id)
            .bind(idempotency_key)
            .bind(request)
            .execute(&mut *tx)
            .await
            .map_err(failed)?;
        self.insert(&mut tx, &PARTS, &[opening], |row, body| {
            row.bind(&run.id).bind(REQUESTED).bind(*body)
        })
        .await?;
        tx.commit().await.map_err(failed)?;
        Ok(run)
    }

    /// Those of these runs that a server was asked for, each with the opening that it was queued with, if it has one.
    pub async fn requested_runs(
        &self,
        run_ids: &[String],
    ) -> Result<HashMap<String, Option<String>>> {
        let sql = "SELECT q.run_id, p.body FROM run_requests q LEFT JOIN run_parts p ON p.tenant = \
                   q.tenant AND p.run_id = q.run_id AND p.name = 'requested' WHERE q.tenant = $1 \
                   AND q.run_id IN";
        Ok(self.for_keys(sql, run_ids).await?.into_iter().collect())
    }

    /// The run's id and its request.
    pub async fn request_with_key(
        &self,
        idempotency_key: &str,
    ) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT run_id, body FROM run_requests WHERE tenant = $1 AND idempotency_key = $2",
        );
        query
            .bind(&self.tenant)
            .bind(idempotency_key)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    pub async fn request(&self, run_id: &str) -> Result<Option<String>> {
        let sql = "SELECT body FROM run_requests WHERE tenant = $1 AND run_id = $2";
        self.value_for_key(sql, run_id).await
    }

    /// Replaces what a run was asked for with, as when it is resumed with another budget.
    pub async fn replace_request(&self, run_id: &str, request: &str) -> Result<()> {
        let update =
            self.scoped("UPDATE run_requests SET body = $3 WHERE tenant = $1 AND run_id = $2");
        self.write(update.bind(run_id).bind(request)).await?;
        Ok(())
    }

    /// Whether a queued run has been given its plan and its units, which are stored together.
    pub async fn is_filled(&self, run_id: &str) -> Result<bool> {
        Ok(self.part(run_id, "plan").await?.is_some())
    }

    /// How many tries to prepare a run began and never ended.
    pub async fn unended_preparations(&self, run_id: &str) -> Result<u32> {
        match self.part(run_id, UNENDED_PREPARATIONS).await? {
            Some(count) => Ok(serde_json::from_str(&count)?),
            None => Ok(0),
        }
    }

    pub async fn set_unended_preparations(&self, run_id: &str, count: u32) -> Result<()> {
        self.put_part(run_id, UNENDED_PREPARATIONS, &count.to_string())
            .await
    }

    /// The ids of the requested runs that have not ended, oldest first.
    pub async fn unfinished_requests(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT r.id FROM runs r JOIN run_requests q ON q.tenant = r.tenant AND q.run_id = \
             r.id WHERE r.tenant = $1 AND r.status IN ('queued', 'running') ORDER BY \
             r.created_at",
        );
        query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }
}
