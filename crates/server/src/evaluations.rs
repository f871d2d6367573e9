//! Finds, lists and reads runs, for the routes and the MCP tools alike.

use probative_app::{Finished, JobKind};
use probative_core::ErrorKind;
use probative_store::{Run, RunStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::problem::{Answer, Problem};
use crate::requests::within;
use crate::scheduler::Stage;
use crate::visitor::Visitor;

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Paging {
    /// Where to begin: 0, or the last page's `next_offset`.
    offset: u32,
    /// 100 unless given.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

impl Paging {
    /// The page of the one item at this position.
    pub fn only(position: u32) -> Self {
        Self {
            offset: position,
            limit: Some(1),
        }
    }

    /// The offset and the limit.
    pub fn range(self) -> Answer<(u32, u32)> {
        let limit = within(self.limit, 1..=1000, "limit")?.unwrap_or(100);
        Ok((self.offset, limit))
    }

    /// `items` are up to one more than the limit, which tells whether there are more.
    pub fn page<T: Serialize>(self, mut items: Vec<T>) -> Answer {
        let (offset, limit) = self.range()?;
        let next_offset = (items.len() > limit as usize).then_some(offset.saturating_add(limit));
        items.truncate(limit as usize);
        Ok(json!({"items": items, "next_offset": next_offset}))
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Evaluation {
    pub id: String,
    name: Option<String>,
    /// `replay`, `attack` or `verify`.
    job: &'static str,
    agent: String,
    #[schemars(extend("enum" = ["queued", "running", "completed", "failed", "cancelled"]))]
    status: &'static str,
    /// Why it failed or stopped.
    reason: Option<String>,
    created_at: String,
    /// What it is doing, while it is going on this server.
    stage: Option<String>,
    /// How many of the `tasks` are done. It is null where that would take counting.
    done: Option<u64>,
    tasks: u64,
}

fn tasks_done(run: &Run, stage: Option<&Stage>) -> Option<u64> {
    match (run.status, stage.map(|stage| stage.name.as_str())) {
        (RunStatus::Completed, _) | (_, Some("scoring")) => Some(run.tasks),
        (RunStatus::Queued, _) => Some(0),
        (_, Some("asking")) => stage.map(|stage| stage.steps_done),
        _ => None,
    }
}

impl Visitor {
    /// Finds a run. With `job`, a run of another job is not found.
    pub async fn run(&self, job: Option<JobKind>, reference: &str) -> Answer<Run> {
        match self.store.find_run(reference).await {
            Ok(run) if job.is_none() || JobKind::of(&run).ok() == job => Ok(run),
            Err(error) if error.kind != ErrorKind::Input => Err(error.into()),
            _ => Err(Problem::new(404, "there is no such run")),
        }
    }

    pub fn describe(&self, run: Run) -> Answer<Evaluation> {
        let is_unfinished = matches!(run.status, RunStatus::Queued | RunStatus::Running);
        let active = self
            .server
            .scheduler
            .active_run(self.store.tenant(), &run.id)
            .filter(|_| is_unfinished);
        let stage = active
            .map(|active| active.stage())
            .filter(|stage| !stage.name.is_empty());
        Ok(Evaluation {
            job: JobKind::of(&run)?.name(),
            status: run.status.name(),
            created_at: run.created_at.to_string(),
            done: tasks_done(&run, stage.as_ref()),
            stage: stage.map(|stage| stage.name),
            tasks: run.tasks,
            id: run.id,
            name: run.name,
            agent: run.subject,
            reason: run.reason,
        })
    }

    pub async fn list(&self, job: Option<JobKind>, paging: Paging) -> Answer {
        let (offset, limit) = paging.range()?;
        let kinds = job.map_or([""; 2], JobKind::stored_kinds);
        let runs = self.store.page_of_runs(kinds, offset, limit + 1).await?;
        paging.page(
            runs.into_iter()
                .map(|run| self.describe(run))
                .collect::<Answer<_>>()?,
        )
    }

    pub async fn completed(&self, job: Option<JobKind>, reference: &str) -> Answer<Run> {
        let run = self.run(job, reference).await?;
        if run.status == RunStatus::Completed {
            return Ok(run);
        }
        let problem = Problem::new(
            409,
            format!("the run is not completed but {}", run.status.name()),
        );
        Err(problem
            .with("status", run.status)
            .with("reason", run.reason))
    }

    pub async fn finished(&self, job: Option<JobKind>, reference: &str) -> Answer<Finished> {
        let run = self.completed(job, reference).await?;
        self.run_task(move |app| async move { Ok(app.finished(run).await?) })
            .await
    }

    /// The offset and the limit count units, each of which has a record for every agent and repeat.
    pub async fn records(&self, job: Option<JobKind>, reference: &str, paging: Paging) -> Answer {
        let run = self.run(job, reference).await?;
        let (offset, limit) = paging.range()?;
        self.run_task(move |app| async move {
            let end = offset.saturating_add(limit);
            let total = app.store.unit_count(&run.id).await?;
            let mut items = Vec::new();
            let add = |record| {
                items.push(record);
                Ok(())
            };
            if offset < total {
                app.for_each_record(&run, offset..end, add).await?;
            }
            Ok(json!({"items": items, "next_offset": (end < total).then_some(end), "total": total}))
        })
        .await
    }
}
