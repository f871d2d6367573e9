//! Finds, lists and reads runs, for the routes and the MCP tools alike.

use probative_app::{Finished, JobKind, ListedRun, RunFilter};
use probative_core::ErrorKind;
use probative_report::Headline;
use probative_store::{Run, RunStatus};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::costs;
use crate::paging::{CountedPage, PAGE_BYTES, Page, Paging};
use crate::problem::{Answer, Problem};
use crate::scheduler::Stage;
use crate::visitor::Visitor;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Evaluation {
    pub id: String,
    name: Option<String>,
    #[schemars(extend("enum" = ["replay", "attack", "verify"]))]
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
    /// The name of the history or of the cases: an upload's file name, a connector's name, or an alert's id.
    data: Option<String>,
    /// The attack suites.
    suite: Option<String>,
    /// The few figures that its report opens with, the weightiest first. Only a completed run has any.
    figures: Vec<Headline>,
    /// Whether it failed or was stopped, and this server can go on with it.
    can_resume: bool,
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

    pub async fn describe(&self, run: Run) -> Answer<Evaluation> {
        let mut listed = self.app().await?.listed(vec![run]).await?;
        self.evaluation(listed.swap_remove(0))
    }

    fn evaluation(&self, listed: ListedRun) -> Answer<Evaluation> {
        let ListedRun {
            run,
            opening,
            is_requested,
        } = listed;
        let has_stopped = matches!(run.status, RunStatus::Failed | RunStatus::Cancelled);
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
            data: opening.data,
            suite: opening.suite,
            figures: opening.figures,
            can_resume: has_stopped && is_requested,
        })
    }

    pub async fn list(&self, filter: &RunFilter, paging: Paging) -> Answer<Page<Evaluation>> {
        let (offset, limit) = paging.range()?;
        let app = self.app().await?;
        let runs = app.list_runs(filter, offset, limit + 1).await?;
        let evaluations = runs.into_iter().map(|run| self.evaluation(run));
        paging.page(evaluations.collect::<Answer<_>>()?)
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
        self.reserve(costs::of_report(&self.store, &run).await?)
            .await?;
        self.run_task(move |app| async move { Ok(app.finished(run).await?) })
            .await
    }

    /// The offset and the limit count units, each of which has a record for every agent and repeat.
    pub async fn records(
        &self,
        job: Option<JobKind>,
        reference: &str,
        paging: Paging,
    ) -> Answer<CountedPage<Value>> {
        let run = self.run(job, reference).await?;
        let (offset, limit) = paging.range()?;
        let asked = offset..offset.saturating_add(limit);
        let page = self.store.units_within(&run.id, asked, PAGE_BYTES).await?;
        self.reserve(costs::of_page(page.bytes)).await?;
        self.run_task(move |app| async move {
            let end = page.units.end;
            let total = app.store.unit_count(&run.id).await?;
            let mut items = Vec::new();
            let add = |record| {
                items.push(record);
                Ok(())
            };
            if offset < total {
                app.for_each_record(&run, offset..end, add).await?;
            }
            Ok(CountedPage::ending_at(end, items, total))
        })
        .await
    }
}
