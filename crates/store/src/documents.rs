//! A run's documents: the parts that it was made with, its report, and the report's renderings.

use std::collections::HashMap;

use probative_core::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Store;
use crate::runs::{PARTS, RunStatus};
use crate::sql::failed;
use crate::texts::without_nul;

/// The part that holds a finished run's report.
const DOCUMENT: &str = "document";
/// The part that holds what a list says of that report.
const OPENING: &str = "opening";

/// The kind of run that a version such as `replay-v1` belongs to.
fn kind_of(version: &str) -> &str {
    version.split_once('-').map_or(version, |(kind, _)| kind)
}

impl Store {
    /// Sets the status. Only a completed run has a report, so a report and all that was made of it are dropped.
    pub async fn set_status(
        &self,
        run_id: &str,
        status: RunStatus,
        reason: Option<&str>,
        document: Option<&str>,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let scoped = |sql: &'static str| sqlx::query(sql).bind(&self.tenant).bind(run_id);
        for statement in [
            scoped("UPDATE runs SET status = $3, reason = $4 WHERE tenant = $1 AND id = $2")
                .bind(status.name())
                .bind(reason.map(without_nul)),
            scoped("DELETE FROM renderings WHERE tenant = $1 AND run_id = $2"),
            scoped("DELETE FROM run_parts WHERE tenant = $1 AND run_id = $2 AND name IN ($3, $4)")
                .bind(DOCUMENT)
                .bind(OPENING),
        ] {
            statement.execute(&mut *tx).await.map_err(failed)?;
        }
        self.insert(&mut tx, &PARTS, document.as_slice(), |row, body| {
            row.bind(run_id).bind(DOCUMENT).bind(*body)
        })
        .await?;
        tx.commit().await.map_err(failed)
    }

    pub async fn document(&self, run_id: &str) -> Result<Option<String>> {
        self.part(run_id, DOCUMENT).await
    }

    /// Keeps the opening of a run's report, unless the run has lost that report meanwhile.
    pub async fn keep_opening(&self, run_id: &str, body: &str) -> Result<()> {
        let insert = self.scoped(
            "INSERT INTO run_parts (tenant, run_id, name, body) SELECT tenant, run_id, $3, $4 FROM \
             run_parts WHERE tenant = $1 AND run_id = $2 AND name = $5 ON CONFLICT (tenant, \
             run_id, name) DO UPDATE SET body = excluded.body",
        );
        let insert = insert.bind(run_id).bind(OPENING).bind(body).bind(DOCUMENT);
        self.write(insert).await?;
        Ok(())
    }

    /// The openings that are kept of these runs' reports, by the run's id.
    pub async fn openings(&self, run_ids: &[String]) -> Result<HashMap<String, String>> {
        let sql = "SELECT run_id, body FROM run_parts WHERE tenant = $1 AND name = 'opening' AND \
                   run_id IN";
        Ok(self.for_keys(sql, run_ids).await?.into_iter().collect())
    }

    pub async fn part(&self, run_id: &str, name: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM run_parts WHERE tenant = $1 AND run_id = $2 AND name = $3",
        );
        query
            .bind(&self.tenant)
            .bind(run_id)
            .bind(name)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Adds a part to a run, or replaces it.
    pub async fn put_part(&self, run_id: &str, name: &str, body: &str) -> Result<()> {
        let insert = self.scoped(
            "INSERT INTO run_parts (tenant, run_id, name, body) VALUES ($1, $2, $3, $4) ON \
             CONFLICT (tenant, run_id, name) DO UPDATE SET body = excluded.body",
        );
        self.write(insert.bind(run_id).bind(name).bind(body))
            .await?;
        Ok(())
    }

    /// A part that the run must have, and whose `schema_version` must be `version`.
    pub async fn versioned_part<T: DeserializeOwned>(
        &self,
        run_id: &str,
        name: &str,
        version: &str,
    ) -> Result<T> {
        #[derive(Deserialize)]
        struct Versioned {
            schema_version: String,
        }
        let json = self.part(run_id, name).await?;
        let json = json
            .ok_or_else(|| Error::unavailable(format!("the run {run_id} has lost its {name}")))?;
        let found = serde_json::from_str::<Versioned>(&json)?.schema_version;
        if found == version {
            return Ok(serde_json::from_str(&json)?);
        }
        let kind = kind_of(version);
        let found_kind = kind_of(&found);
        if found_kind == kind {
            return Err(Error::unavailable(
                "this run was made by a newer Probative; upgrade this one",
            ));
        }
        Err(Error::input(format!(
            "this needs a run of `{kind}`, and {run_id} is one of `{found_kind}`"
        )))
    }

    pub async fn rendering(&self, run_id: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM renderings WHERE tenant = $1 AND run_id = $2 AND name = $3",
        );
        query
            .bind(&self.tenant)
            .bind(run_id)
            .bind(name)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Stores a rendering, unless there is one of that name already.
    pub async fn keep_rendering(&self, run_id: &str, name: &str, bytes: &[u8]) -> Result<()> {
        let insert = self.scoped(
            "INSERT INTO renderings (tenant, run_id, name, body) VALUES ($1, $2, $3, $4) ON \
             CONFLICT DO NOTHING",
        );
        self.write(insert.bind(run_id).bind(name).bind(bytes))
            .await?;
        Ok(())
    }
}
