//! What the routes and the MCP tools do with runs.

use probative_app::{Finished, Job};
use probative_core::ErrorKind;
use probative_store::{NewRun, Run, RunStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::lock;
use crate::problem::{Answer, Problem};
use crate::requests::{Request, within};
use crate::visitor::Visitor;

const MOST_UNFINISHED: usize = 100;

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
    pub fn range(self) -> Answer<(u32, u32)> {
        Ok((
            self.offset,
            within(self.limit, 1..=1000, "limit")?.unwrap_or(100),
        ))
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
    id: String,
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
    /// Of `tasks`. Null where it would take counting.
    done: Option<u64>,
    tasks: u64,
}

impl Visitor {
    /// With `job`, a run of another job is not found.
    pub async fn run(&self, job: Option<Job>, reference: &str) -> Answer<Run> {
        let not_found = || Problem::new(404, "there is no such run");
        let run = self.store.find_run(reference).await.map_err(|error| {
            if error.kind == ErrorKind::Input {
                not_found()
            } else {
                error.into()
            }
        })?;
        Some(run)
            .filter(|run| job.is_none() || Job::of(run).ok() == job)
            .ok_or_else(not_found)
    }

    pub fn describe(&self, run: Run) -> Answer<Evaluation> {
        let going = self
            .server
            .scheduler
            .going(self.store.tenant(), &run.id)
            .filter(|_| matches!(run.status, RunStatus::Queued | RunStatus::Running));
        let (stage, done) = going
            .map(|going| lock(&going.stage).clone())
            .filter(|(stage, _)| !stage.is_empty())
            .unzip();
        let done = match (run.status, stage.as_deref()) {
            (RunStatus::Completed, _) | (_, Some("scoring")) => Some(run.tasks),
            (RunStatus::Queued, _) => Some(0),
            (_, Some("asking")) => done,
            _ => None,
        };
        let (job, status, created_at) = (
            Job::of(&run)?.name(),
            run.status.name(),
            run.created_at.to_string(),
        );
        Ok(Evaluation {
            id: run.id,
            name: run.name,
            job,
            agent: run.subject,
            status,
            reason: run.reason,
            created_at,
            stage,
            done,
            tasks: run.tasks,
        })
    }

    pub async fn list(&self, job: Option<Job>, paging: Paging) -> Answer {
        let ((offset, limit), kind) = (paging.range()?, job.map_or("", Job::name));
        let runs = self
            .store
            .page_of_runs(
                [
                    kind,
                    if job == Some(Job::Replay) {
                        "score"
                    } else {
                        kind
                    },
                ],
                offset,
                limit + 1,
            )
            .await?;
        paging.page(
            runs.into_iter()
                .map(|run| self.describe(run))
                .collect::<Answer<_>>()?,
        )
    }

    pub async fn start(
        &self,
        job: Job,
        body: Value,
        idempotency_key: Option<&str>,
    ) -> Answer<Evaluation> {
        let (mut request, tenant) = (Request::parse(job, body)?, self.store.tenant());
        let (checked, means_latest) = (
            request.clone(),
            request.replay().is_some_and(|replay| replay == "latest"),
        );
        self.laboriously(async move |app| checked.check(&app).await)
            .await?;
        if let Some(replay) = request.replay() {
            *replay = self.app().await?.find_replay(replay).await?.id;
        }
        let _alone = self.server.scheduler.admission.lock().await;
        let stored = serde_json::to_string(&request)?;
        if let Some(key) = idempotency_key
            && let Some((id, earlier)) = self.store.request_with_key(key).await?
        {
            let mut earlier: Request = serde_json::from_str(&earlier)?;
            // Another replay may have become the latest since.
            if let Some((then, now)) = earlier
                .replay()
                .zip(request.replay())
                .filter(|_| means_latest)
            {
                then.clone_from(now);
            }
            return match serde_json::to_string(&earlier)? == stored {
                true => self.describe(self.run(None, &id).await?),
                false => Err(Problem::new(
                    422,
                    "that Idempotency-Key was used for another request",
                )),
            };
        }
        let (name, subject) = request.names();
        if let Some(name) = name {
            self.store.check_name(name).await?;
        }
        if self.server.scheduler.unfinished(Some(tenant)) >= MOST_UNFINISHED {
            return Err(Problem::new(
                429,
                format!("the tenant has {MOST_UNFINISHED} runs queued or going already"),
            ));
        }
        let run = self
            .store
            .queue_run(
                NewRun {
                    name,
                    kind: job.name(),
                    subject,
                    tasks: 0,
                    parts: Vec::new(),
                },
                &stored,
                idempotency_key,
            )
            .await?;
        self.server.schedule(tenant, run.id.clone());
        self.describe(run)
    }

    pub async fn completed(&self, job: Option<Job>, reference: &str) -> Answer<Run> {
        match self.run(job, reference).await? {
            run if run.status == RunStatus::Completed => Ok(run),
            Run { status, reason, .. } => Err(Problem::new(
                409,
                format!("the run is not completed but {}", status.name()),
            )
            .with("status", status)
            .with("reason", reason)),
        }
    }

    pub async fn finished(&self, job: Option<Job>, reference: &str) -> Answer<Finished> {
        let run = self.completed(job, reference).await?;
        self.laboriously(async move |app| Ok(app.finished(run).await?))
            .await
    }

    /// The offset and the limit count units, each of which has a record for every agent and repeat.
    pub async fn records(&self, job: Option<Job>, reference: &str, paging: Paging) -> Answer {
        let (run, (offset, limit)) = (self.run(job, reference).await?, paging.range()?);
        self.laboriously(async move |app| {
            let (mut items, end, total) = (
                Vec::new(),
                offset.saturating_add(limit),
                app.store.unit_count(&run.id).await?,
            );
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
