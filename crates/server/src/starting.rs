//! Starts, previews and resumes runs, for the routes and the MCP tools alike.

use std::time::Duration;

use probative_app::request::{Queued, Request, ResumeRequest, given_options};
use probative_app::{App, Job, Preview, Previewed};
use probative_store::{Run, RunStatus};
use serde_json::Value;

use crate::costs;
use crate::evaluations::Evaluation;
use crate::problem::{Answer, Problem};
use crate::requests::{read_request, with_supported};
use crate::visitor::Visitor;

const MOST_UNFINISHED: usize = 100;
/// A run's status is stored a moment before the scheduler lets go of it.
const LOOKS_AT_AN_ENDING_RUN: u32 = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// A request that a server has found nothing wrong with.
struct Admitted<R> {
    request: R,
    /// Whether it named the replay that it builds on as `latest`.
    meant_latest: bool,
}

async fn admit<J: Job>(app: &App, body: Value) -> Answer<Admitted<J::Request>> {
    let mut request: J::Request = read_request(app, body)?;
    let meant_latest = request
        .replay_mut()
        .is_some_and(|replay| replay == "latest");
    app.admit::<J>(&mut request)
        .await
        .map_err(|error| with_supported(app, error))?;
    Ok(Admitted {
        request,
        meant_latest,
    })
}

impl<R: Request> Admitted<R> {
    /// Whether a stored request asked for the same.
    fn repeats(&mut self, stored: &str) -> Answer<bool> {
        let Ok(Queued::<R> {
            request: mut earlier,
            ..
        }) = Queued::from_stored(stored)
        else {
            return Ok(false);
        };
        // Another replay may have become the latest since.
        if self.meant_latest
            && let Some((then, now)) = earlier.replay_mut().zip(self.request.replay_mut())
        {
            then.clone_from(now);
        }
        Ok(given_options(&earlier)? == given_options(&self.request)?)
    }
}

impl Visitor {
    fn check_room(&self) -> Answer<()> {
        if self.server.scheduler.unfinished(Some(self.store.tenant())) >= MOST_UNFINISHED {
            return Err(Problem::new(
                429,
                format!("the tenant has {MOST_UNFINISHED} runs queued or going already"),
            ));
        }
        Ok(())
    }

    pub async fn start<J: Job>(
        &self,
        body: Value,
        idempotency_key: Option<&str>,
    ) -> Answer<Evaluation> {
        let mut admitted = self
            .run_task(move |app| async move { admit::<J>(&app, body).await })
            .await?;
        let _alone = self.server.scheduler.admission.lock().await;
        if let Some(key) = idempotency_key
            && let Some((run_id, earlier)) = self.store.request_with_key(key).await?
        {
            if !admitted.repeats(&earlier)? {
                return Err(Problem::new(
                    422,
                    "that Idempotency-Key was used for another request",
                ));
            }
            return self.describe(self.run(None, &run_id).await?).await;
        }
        if let Some(name) = admitted.request.name() {
            self.store.check_name(name).await?;
        }
        self.check_room()?;
        let app = self.app().await?;
        let run = app.queue::<J>(admitted.request, idempotency_key).await?;
        self.server.schedule(self.store.tenant(), run.id.clone());
        self.describe(run).await
    }

    pub async fn preview<J: Previewed>(&self, body: Value) -> Answer<Preview<J::Details>> {
        let cost = costs::of_sources(&self.app().await?, &body).await?;
        self.reserve(cost).await?;
        self.run_task(move |app| async move {
            let request = admit::<J>(&app, body).await?.request;
            let problem = match J::preview(&app, &request, &J::Local::default(), &[]).await {
                Ok(preview) => return Ok(preview),
                Err(error) => Problem::from(error),
            };
            match J::inspection(&app, &request).await {
                Some(inspection) => Err(problem.with("inspection", inspection)),
                None => Err(problem),
            }
        })
        .await
    }

    /// Finds a run that has stopped, and that the scheduler no longer holds.
    async fn stopped_run<J: Job>(&self, reference: &str) -> Answer<Run> {
        let mut looks = 0;
        loop {
            let run = self.run(Some(J::KIND), reference).await?;
            let is_held = self
                .server
                .scheduler
                .active_run(self.store.tenant(), &run.id)
                .is_some();
            looks += 1;
            if matches!(run.status, RunStatus::Queued | RunStatus::Running)
                || looks > LOOKS_AT_AN_ENDING_RUN
            {
                return Err(Problem::new(409, "the run has not stopped").with("status", run.status));
            }
            if !is_held {
                return Ok(run);
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Takes up a run that failed or was cancelled. A completed one is left as it is, unless failures are to be retried.
    pub async fn resume<J: Job>(&self, reference: &str, body: Value) -> Answer<Evaluation> {
        let app = self.app().await?;
        let resumed: ResumeRequest = read_request(&app, body)?;
        let run = self.stopped_run::<J>(reference).await?;
        // The plan of a run that a command made may name files and commands, which a tenant must not set going.
        let stored = self.store.request(&run.id).await?.ok_or_else(|| {
            Problem::new(
                409,
                "that run was not started through a server; resume it where it was started",
            )
        })?;
        let (_, failures) = self.store.result_counts(&run.id).await?;
        if run.status == RunStatus::Completed && !(resumed.retry_errors && failures > 0) {
            return self.describe(run).await;
        }
        let queued = Queued::<J::Request> {
            resumed_with: Some(resumed),
            ..Queued::from_stored(&stored)?
        };
        app.admit_resuming::<J>(&run, &queued.request, &resumed)
            .await?;
        let status = if self.store.is_filled(&run.id).await? {
            RunStatus::Running
        } else {
            RunStatus::Queued
        };

        let _alone = self.server.scheduler.admission.lock().await;
        if self
            .server
            .scheduler
            .active_run(self.store.tenant(), &run.id)
            .is_some()
        {
            return Err(Problem::new(409, "the run has been resumed already"));
        }
        self.check_room()?;
        self.store
            .replace_request(&run.id, &queued.to_stored()?)
            .await?;
        self.store.set_status(&run.id, status, None, None).await?;
        self.server.schedule(self.store.tenant(), run.id.clone());
        self.describe(Run {
            status,
            reason: None,
            ..run
        })
        .await
    }
}
