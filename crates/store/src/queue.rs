//! What a server was asked for: queued runs, uploaded files, and registered connectors and agents.

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::runs::{NewRun, Run, RunStatus};
use crate::sql::{failed, time_text};

impl Store {
    /// Stores a run that has no units yet. [`Self::filling`] gives it those.
    pub async fn queue_run(
        &self,
        new: NewRun<'_>,
        request: &str,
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
        tx.commit().await.map_err(failed)?;
        Ok(run)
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

    /// Stores a file. An id that is there already keeps its bytes, and counts as new.
    pub async fn add_upload(&self, id: &str, extension: &str, body: &[u8]) -> Result<()> {
        let upsert = self.scoped(
            "INSERT INTO uploads (tenant, id, extension, body, created_at) VALUES ($1, $2, $3, \
             $4, $5) ON CONFLICT (tenant, id) DO UPDATE SET created_at = excluded.created_at",
        );
        let upsert = upsert
            .bind(id)
            .bind(extension)
            .bind(body)
            .bind(time_text(Timestamp::now()));
        self.write(upsert).await?;
        Ok(())
    }

    /// Deletes an upload, and returns whether it was there.
    pub async fn delete_upload(&self, id: &str) -> Result<bool> {
        let delete = self.scoped("DELETE FROM uploads WHERE tenant = $1 AND id = $2");
        Ok(self.write(delete.bind(id)).await? > 0)
    }

    /// Each upload's id and its size in bytes.
    pub async fn uploads(&self) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT id, CAST(LENGTH(body) AS BIGINT) FROM uploads WHERE tenant = $1",
        );
        query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// An upload's extension and its bytes.
    pub async fn upload(&self, id: &str) -> Result<Option<(String, Vec<u8>)>> {
        let query =
            sqlx::query_as("SELECT extension, body FROM uploads WHERE tenant = $1 AND id = $2");
        query
            .bind(&self.tenant)
            .bind(id)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    pub async fn drop_uploads(&self, before: Timestamp) -> Result<()> {
        let delete = self.scoped("DELETE FROM uploads WHERE tenant = $1 AND created_at < $2");
        self.write(delete.bind(time_text(before))).await?;
        Ok(())
    }

    pub async fn register(&self, kind: &str, name: &str, sealed: &[u8]) -> Result<()> {
        let upsert = self.scoped(
            "INSERT INTO registrations (tenant, kind, name, sealed) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (tenant, kind, name) DO UPDATE SET sealed = excluded.sealed",
        );
        self.write(upsert.bind(kind).bind(name).bind(sealed))
            .await
            .map(drop)
    }

    /// Deletes a registration, and returns whether it was there.
    pub async fn unregister(&self, kind: &str, name: &str) -> Result<bool> {
        let sql = "DELETE FROM registrations WHERE tenant = $1 AND kind = $2 AND name = $3";
        Ok(self.write(self.scoped(sql).bind(kind).bind(name)).await? > 0)
    }

    /// Every registration, as `(kind, name, sealed)`.
    pub async fn registrations(&self) -> Result<Vec<(String, String, Vec<u8>)>> {
        let query = sqlx::query_as(
            "SELECT kind, name, sealed FROM registrations WHERE tenant = $1 ORDER BY kind, name",
        );
        query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }
}
