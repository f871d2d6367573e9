//! Creates, finds and deletes runs.

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::Store;
use crate::results::{PAGE, PAGE_BYTES, StoredResult, StoredUnit, UNITS};
use crate::sql::{Insert, Tx, failed, new_id, parse_time, time_text};
use crate::texts::without_nul;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// A server will start it.
    Queued,
    /// It is being worked on, or waits for a server or a command to take it up again.
    Running,
    Completed,
    Failed,
    /// The user or a budget stopped it.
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
const SELECT_RUNS: &str = "SELECT id, name, kind, subject, status, reason, created_at, tasks FROM runs WHERE tenant \
     = $1";
pub(crate) const PARTS: Insert = Insert {
    table: "run_parts",
    columns: &["run_id", "name", "body"],
    on_conflict: "ON CONFLICT DO NOTHING",
};

fn run_from(row: RunRow) -> Result<Run> {
    let (id, name, kind, subject, status, reason, created_at, tasks) = row;
    Ok(Run {
        id,
        name,
        kind,
        subject,
        status: serde_json::from_value(status.into())?,
        reason,
        created_at: parse_time(&created_at)?,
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
            return Err(Error::input(message![
                option("name"),
                " takes one line of up to 200 bytes, other than \"latest\"",
            ]));
        }
        let namesakes = self.select_runs("AND (name = $2 OR id = $2)", name).await?;
        if namesakes.is_empty() {
            Ok(())
        } else {
            Err(name_taken(name))
        }
    }

    pub(crate) async fn insert_run(
        &self,
        tx: &mut Tx,
        new: &NewRun<'_>,
        status: RunStatus,
    ) -> Result<Run> {
        let run = Run {
            id: self.leased_run.clone().unwrap_or_else(new_id),
            name: new.name.map(str::to_owned),
            kind: new.kind.to_owned(),
            subject: new.subject.to_owned(),
            status,
            reason: None,
            created_at: Timestamp::now(),
            tasks: new.tasks,
        };
        let sql = "INSERT INTO runs (tenant, id, name, kind, subject, status, created_at, \
                   tasks) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        self.scoped(sql)
            .bind(&run.id)
            .bind(&run.name)
            .bind(&run.kind)
            .bind(&run.subject)
            .bind(run.status.name())
            .bind(time_text(run.created_at))
            .bind(run.tasks as i64)
            .execute(&mut **tx)
            .await
            .map_err(|error| failed_to_name(error, new.name.unwrap_or_default()))?;
        Ok(run)
    }

    async fn fill_run(&self, tx: &mut Tx, id: &str, new: &NewRun<'_>) -> Result<Run> {
        let update = sqlx::query_as(
            "UPDATE runs SET status = 'running', subject = $3, tasks = $4 WHERE tenant = $1 \
             AND id = $2 AND status = 'queued' RETURNING id, name, kind, subject, status, \
             reason, created_at, tasks",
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

    /// Stores a run with all its units and any results that they come with, or nothing at all.
    pub async fn create_run(
        &self,
        new: NewRun<'_>,
        units: impl Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>>,
    ) -> Result<Run> {
        self.create_run_with(new, std::iter::empty(), units).await
    }

    /// As [`Self::create_run`], with further named parts, each of which is made only when the last has been stored.
    pub async fn create_run_with(
        &self,
        mut new: NewRun<'_>,
        parts: impl Iterator<Item = Result<(String, String)>>,
        mut units: impl Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>>,
    ) -> Result<Run> {
        let mut tx = self.begin().await?;
        let mut run = match &self.queued_run {
            Some(id) => self.fill_run(&mut tx, id, &new).await?,
            None => self.insert_run(&mut tx, &new, RunStatus::Running).await?,
        };
        for part in std::mem::take(&mut new.parts)
            .into_iter()
            .map(Ok)
            .chain(parts)
        {
            self.insert(&mut tx, &PARTS, &[part?], |row, (name, body)| {
                row.bind(&run.id).bind(name).bind(body)
            })
            .await?;
        }
        let mut given_results = 0;
        loop {
            let (page, results) = next_page(&mut units)?;
            if page.is_empty() {
                break;
            }
            self.insert(&mut tx, &UNITS, &page, |row, unit| {
                row.bind(&run.id)
                    .bind(i64::from(unit.index))
                    .bind(&unit.input)
                    .bind(&unit.reference)
            })
            .await?;
            given_results += results.len() as u64;
            self.insert_results(&mut tx, &run.id, &results).await?;
        }
        if given_results > run.tasks {
            run.tasks = given_results;
            let update = self.scoped("UPDATE runs SET tasks = $3 WHERE tenant = $1 AND id = $2");
            let update = update.bind(&run.id).bind(given_results as i64);
            update.execute(&mut *tx).await.map_err(failed)?;
        }
        tx.commit().await.map_err(failed)?;
        Ok(run)
    }

    async fn select_runs(&self, condition: &'static str, value: &str) -> Result<Vec<Run>> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{SELECT_RUNS} {condition}")))
            .bind(&self.tenant)
            .bind(without_nul(value));
        let rows = query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter().map(run_from).collect()
    }

    /// Every run, newest first.
    pub async fn runs(&self) -> Result<Vec<Run>> {
        self.select_runs("AND id <> $2 ORDER BY created_at DESC, id", "")
            .await
    }

    /// Some runs of the two kinds, newest first. An empty first kind stands for all kinds.
    pub async fn page_of_runs(
        &self,
        kinds: [&str; 2],
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Run>> {
        self.page_of_runs_with(kinds, None, offset, limit).await
    }

    /// As [`Self::page_of_runs`], but only those with this status, if one is given.
    pub async fn page_of_runs_with(
        &self,
        kinds: [&str; 2],
        status: Option<RunStatus>,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let sql = format!(
            "{SELECT_RUNS} AND (kind IN ($2, $3) OR $2 = '') AND (status = $4 OR $4 = '') ORDER \
             BY created_at DESC, id LIMIT $5 OFFSET $6"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(kinds[0])
            .bind(kinds[1])
            .bind(status.map_or("", RunStatus::name))
            .bind(i64::from(limit))
            .bind(i64::from(offset));
        let rows = query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter().map(run_from).collect()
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

    /// Gives a run a name that a new run could have.
    pub async fn rename_run(&self, run_id: &str, name: &str) -> Result<()> {
        self.check_name(name).await?;
        let update = self.scoped("UPDATE runs SET name = $3 WHERE tenant = $1 AND id = $2");
        let update = update.bind(run_id).bind(name);
        let outcome = update.execute(&mut *self.writer().await?).await;
        outcome.map_err(|error| failed_to_name(error, name))?;
        Ok(())
    }

    pub async fn delete_run(&self, run_id: &str) -> Result<()> {
        let delete = self.scoped("DELETE FROM runs WHERE tenant = $1 AND id = $2");
        self.write(delete.bind(run_id)).await?;
        Ok(())
    }
}

/// Takes as many units as a page holds, with their results.
fn next_page(
    units: &mut impl Iterator<Item = Result<(StoredUnit, Vec<StoredResult>)>>,
) -> Result<(Vec<StoredUnit>, Vec<StoredResult>)> {
    let mut page = Vec::new();
    let mut results = Vec::new();
    let mut bytes = 0;
    while page.len() < PAGE as usize && bytes < PAGE_BYTES {
        let Some((unit, given)) = units.next().transpose()? else {
            break;
        };
        bytes += unit.input.len() + unit.reference.len();
        bytes += given.iter().map(|result| result.body.len()).sum::<usize>();
        page.push(unit);
        results.extend(given);
    }
    Ok((page, results))
}

/// Another run may take a name between its check and its write.
fn failed_to_name(error: sqlx::Error, name: &str) -> Error {
    match error.as_database_error() {
        Some(cause) if cause.is_unique_violation() => name_taken(name),
        _ => failed(error),
    }
}

fn name_taken(name: &str) -> Error {
    Error::input(message![
        format!("a run is named {} already; choose another ", quoted(name)),
        option("name"),
        ", or remove it with `probative runs delete`",
    ])
}
