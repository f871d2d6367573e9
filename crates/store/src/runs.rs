//! Runs, their documents and their renderings.

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::results::UNITS;
use crate::sql::{Insert, Tx, failed, parse_time, time_text};
use crate::{Store, StoredResult, StoredUnit};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// A server will start it.
    Queued,
    /// Also a run whose process was killed.
    Running,
    Completed,
    Failed,
    /// Stopped by the user or by a budget.
    Cancelled,
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Run {
    pub id: String,
    pub name: Option<String>,
    pub kind: String,
    #[serde(rename = "agent")]
    pub subject: String,
    pub status: RunStatus,
    pub reason: Option<String>,
    pub created_at: Timestamp,
    /// The number of results that the run has when it is whole.
    pub tasks: u64,
}

pub struct NewRun<'a> {
    pub name: Option<&'a str>,
    pub kind: &'a str,
    pub subject: &'a str,
    pub tasks: u64,
    /// Documents by name.
    pub parts: Vec<(String, String)>,
}

type RunRow = (
    String,
    Option<String>,
    String,
    String,
    String,
    Option<String>,
    String,
    i64,
);
const SELECT_RUNS: &str =
    "SELECT id, name, kind, subject, status, reason, created_at, tasks FROM runs WHERE tenant = $1";
const PARTS: Insert = Insert {
    table: "run_parts",
    columns: &["run_id", "name", "body"],
    on_conflict: "ON CONFLICT DO NOTHING",
};
/// The part that holds a finished run's report.
const DOCUMENT: &str = "document";

fn run_from((id, name, kind, subject, status, reason, created_at, tasks): RunRow) -> Result<Run> {
    let (status, created_at) = (
        serde_json::from_value(status.into())?,
        parse_time(&created_at)?,
    );
    Ok(Run {
        id,
        name,
        kind,
        subject,
        status,
        reason,
        created_at,
        tasks: tasks as u64,
    })
}

impl Store {
    /// Fails when a new run could not have this name.
    pub async fn check_name(&self, name: &str) -> Result<()> {
        if name == "latest"
            || name.trim().is_empty()
            || name.len() > 200
            || name.contains(char::is_control)
        {
            return Err(Error::input(
                "--name takes one line of up to 200 bytes, other than \"latest\"",
            ));
        }
        match self
            .select_runs("AND (name = $2 OR id = $2)", name)
            .await?
            .is_empty()
        {
            true => Ok(()),
            false => Err(name_taken(name)),
        }
    }

    pub(crate) async fn insert_run(
        &self,
        tx: &mut Tx,
        new: &NewRun<'_>,
        status: RunStatus,
    ) -> Result<Run> {
        let run = Run {
            id: crate::new_id(),
            name: new.name.map(str::to_owned),
            kind: new.kind.to_owned(),
            subject: new.subject.to_owned(),
            status,
            reason: None,
            created_at: Timestamp::now(),
            tasks: new.tasks,
        };
        sqlx::query("INSERT INTO runs (tenant, id, name, kind, subject, status, created_at, tasks) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(&self.tenant)
            .bind(&run.id)
            .bind(&run.name)
            .bind(&run.kind)
            .bind(&run.subject)
            .bind(run.status.name())
            .bind(time_text(run.created_at))
            .bind(run.tasks as i64)
            .execute(&mut **tx)
            .await
            .map_err(|error| match error.as_database_error().is_some_and(|error| error.is_unique_violation()) {
                true => name_taken(new.name.unwrap_or_default()),
                false => failed(error),
            })?;
        Ok(run)
    }

    async fn fill_run(&self, tx: &mut Tx, id: &str, new: &NewRun<'_>) -> Result<Run> {
        let update = sqlx::query_as(
            "UPDATE runs SET status = 'running', subject = $3, tasks = $4 WHERE tenant = $1 AND id = $2 AND status = 'queued' \
             RETURNING id, name, kind, subject, status, reason, created_at, tasks",
        );
        let filled = update
            .bind(&self.tenant)
            .bind(id)
            .bind(new.subject)
            .bind(new.tasks as i64)
            .fetch_optional(&mut **tx)
            .await
            .map_err(failed)?;
        run_from(filled.ok_or_else(|| Error::unavailable("the run is no longer queued"))?)
    }

    /// Stores a run with all its units, and any results that it is born with, or nothing at all.
    pub async fn create_run(
        &self,
        new: NewRun<'_>,
        units: impl Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>>,
    ) -> Result<Run> {
        let mut tx = self.begin().await?;
        let mut run = match &self.queued_run {
            Some(id) => self.fill_run(&mut tx, id, &new).await?,
            None => self.insert_run(&mut tx, &new, RunStatus::Running).await?,
        };
        self.insert(&mut tx, &PARTS, &new.parts, |row, (name, body)| {
            row.bind(&run.id).bind(name).bind(body)
        })
        .await?;
        let (mut units, mut born_with) = (units.peekable(), 0);
        while units.peek().is_some() {
            let (page, results): (Vec<StoredUnit>, Vec<Vec<StoredResult>>) =
                units.by_ref().take(512).collect::<Result<_>>()?;
            self.insert(&mut tx, &UNITS, &page, |row, unit| {
                row.bind(&run.id)
                    .bind(i64::from(unit.index))
                    .bind(&unit.input)
                    .bind(&unit.reference)
            })
            .await?;
            born_with += results.iter().map(Vec::len).sum::<usize>() as u64;
            self.insert_results(&mut tx, &run.id, &results.concat())
                .await?;
        }
        if born_with > run.tasks {
            run.tasks = born_with;
            let update = sqlx::query("UPDATE runs SET tasks = $3 WHERE tenant = $1 AND id = $2");
            update
                .bind(&self.tenant)
                .bind(&run.id)
                .bind(born_with as i64)
                .execute(&mut *tx)
                .await
                .map_err(failed)?;
        }
        tx.commit().await.map_err(failed)?;
        Ok(run)
    }

    async fn select_runs(&self, condition: &'static str, value: &str) -> Result<Vec<Run>> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{SELECT_RUNS} {condition}")))
            .bind(&self.tenant)
            .bind(value);
        query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?
            .into_iter()
            .map(run_from)
            .collect()
    }

    /// Newest first.
    pub async fn runs(&self) -> Result<Vec<Run>> {
        self.select_runs("AND id <> $2 ORDER BY created_at DESC, id", "")
            .await
    }

    /// Newest first. An empty first kind stands for all.
    pub async fn page_of_runs(
        &self,
        kinds: [&str; 2],
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let sql = format!(
            "{SELECT_RUNS} AND (kind IN ($2, $3) OR $2 = '') ORDER BY created_at DESC, id LIMIT $4 OFFSET $5"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(kinds[0])
            .bind(kinds[1])
            .bind(i64::from(limit))
            .bind(i64::from(offset));
        query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?
            .into_iter()
            .map(run_from)
            .collect()
    }

    /// Finds a run by its id, its name or `latest`.
    pub async fn find_run(&self, reference: &str) -> Result<Run> {
        let found = match reference {
            "latest" => {
                self.select_runs("AND id <> $2 ORDER BY created_at DESC, id LIMIT 1", "")
                    .await?
            }
            _ => {
                self.select_runs("AND (id = $2 OR name = $2)", reference)
                    .await?
            }
        };
        found.into_iter().next().ok_or_else(|| {
            Error::input(format!(
                "there is no run {} in this store; `probative runs list` shows them",
                quoted(reference)
            ))
        })
    }

    pub async fn delete_run(&self, run_id: &str) -> Result<()> {
        let delete = sqlx::query("DELETE FROM runs WHERE tenant = $1 AND id = $2")
            .bind(&self.tenant)
            .bind(run_id);
        delete
            .execute(&mut *self.writer().await?)
            .await
            .map(drop)
            .map_err(failed)
    }

    /// Sets the status. Only a completed run has a report, so a report and its renderings are replaced or dropped.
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
                .bind(reason),
            scoped("DELETE FROM renderings WHERE tenant = $1 AND run_id = $2"),
            scoped("DELETE FROM run_parts WHERE tenant = $1 AND run_id = $2 AND name = $3")
                .bind(DOCUMENT),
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
        let [found_kind, kind] =
            [&found, version].map(|version| version.split('-').next().unwrap_or_default());
        match (found == version, found_kind == kind) {
            (true, _) => Ok(serde_json::from_str(&json)?),
            (_, true) => Err(Error::unavailable(
                "this run was made by a newer Probative; upgrade this one",
            )),
            _ => Err(Error::input(format!(
                "this needs a run of `{kind}`, and {run_id} is one of `{found_kind}`"
            ))),
        }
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

    /// The first rendering under a name stays.
    pub async fn keep_rendering(&self, run_id: &str, name: &str, bytes: &[u8]) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO renderings (tenant, run_id, name, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(&self.tenant)
            .bind(run_id)
            .bind(name)
            .bind(bytes)
            .execute(&mut *self.writer().await?)
            .await
            .map(drop)
            .map_err(failed)
    }
}

fn name_taken(name: &str) -> Error {
    Error::input(format!(
        "a run is named {} already; choose another --name, or remove it with `probative runs delete`",
        quoted(name)
    ))
}
