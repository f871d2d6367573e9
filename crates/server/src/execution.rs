//! Takes a queued run to its end, through outages of the store.

use std::sync::Arc;
use std::time::Duration;

use probative_app::request::{Queued, with_keys};
use probative_app::{App, Finished, Job, JobKind, for_job};
use probative_core::{Error, ErrorKind, Result};
use probative_runner::Halt;
use probative_store::{Run, RunStatus};

use crate::Server;
use crate::scheduler::{ActiveRun, RunKey};

/// Each try waits a second longer than the last, which comes to half an hour.
const TRIES_IN_AN_OUTAGE: u64 = 60;

async fn queued<J: Job>(app: &App, run: &Run) -> Result<Queued<J::Request>> {
    let stored = app.store.request(&run.id).await?.unwrap_or_default();
    Queued::from_stored(&stored)
}

impl Server {
    async fn prepare_and_perform<J: Job>(&self, app: &App, run: Run) -> Result<Finished> {
        if run.status != RunStatus::Queued {
            let spending = queued::<J>(app, &run).await?.spending();
            return app.carry_on::<J>(run, spending).await;
        }
        let waiting = self.scheduler.place_to_prepare(app.store.tenant());
        let place = app
            .cancel
            .run_until_cancelled(waiting)
            .await
            .ok_or(Halt::Cancelled)?;
        let queued = queued::<J>(app, &run).await?;
        let (run, share) = self.prepare::<J>(app, &run.id, &queued.request).await?;
        let spending = queued.spending();
        // A request may hold a whole suite, which the run no longer needs.
        drop(queued);
        // A built-in agent waits for nobody, so more of them at once would only take more memory.
        let _kept = app.is_offline::<J>(&run).await?.then_some((place, share));
        app.carry_on::<J>(run, spending).await
    }

    async fn perform(self: Arc<Self>, key: RunKey, active: Arc<ActiveRun>) -> Result<()> {
        let tenants_app = self.app.for_tenant(&key.tenant).await?;
        let app = App {
            cancel: active.cancel.clone(),
            progress: active,
            ..tenants_app
        };
        let Some((run, _lease)) = app.wait_for_run(&key.run_id).await? else {
            return Ok(());
        };
        let kind = JobKind::of(&run)?;
        if kind == JobKind::Verify {
            app.owe_verify_events(&key.run_id).await?;
        }
        for_job!(kind, J => self.prepare_and_perform::<J>(&app, run).await?);
        if kind == JobKind::Verify {
            app.deliver_verify_events(Some(&key.run_id)).await?;
        }
        Ok(())
    }

    async fn perform_through_outages(
        self: &Arc<Self>,
        key: &RunKey,
        active: &Arc<ActiveRun>,
    ) -> Result<()> {
        let waiting = self.scheduler.place_to_run(&key.tenant);
        let _place = active
            .cancel
            .run_until_cancelled(waiting)
            .await
            .ok_or(Halt::Cancelled)?;
        let mut tries = 0;
        loop {
            // In a task of its own, a panic fails this run alone.
            let task = tokio::spawn(self.clone().perform(key.clone(), active.clone()));
            let outcome = task
                .await
                .map_err(|_| Error::unavailable("the work crashed"))?;
            let is_outage = outcome
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::Store);
            tries += 1;
            if !is_outage || tries == TRIES_IN_AN_OUTAGE || self.app.cancel.is_cancelled() {
                return outcome;
            }
            tracing::warn!(
                "the store failed under the run {}, which will be taken up again",
                key.run_id
            );
            tokio::time::sleep(Duration::from_secs(tries)).await;
        }
    }

    /// Gives a run that an error left unfinished its status, and logs how the run ended.
    async fn record_end(&self, key: &RunKey, outcome: Result<()>) -> Result<()> {
        let store = self.app.store.for_tenant(&key.tenant);
        let mut run = store.find_run(&key.run_id).await?;
        let is_unfinished = matches!(run.status, RunStatus::Queued | RunStatus::Running);
        // What fails because the server is stopping is taken up again at the next start.
        if let Err(error) = outcome
            && is_unfinished
            && !self.app.cancel.is_cancelled()
        {
            run.status = if error.kind == ErrorKind::Interrupted {
                RunStatus::Cancelled
            } else {
                RunStatus::Failed
            };
            store
                .set_status(&run.id, run.status, Some(&with_keys(&error.message)), None)
                .await?;
        }
        self.log.run_ended(
            &key.tenant,
            &run.id,
            JobKind::of(&run)?.name(),
            run.status.name(),
        );
        Ok(())
    }

    pub(crate) fn schedule(self: &Arc<Self>, tenant: &str, run_id: String) {
        let key = RunKey {
            tenant: tenant.to_owned(),
            run_id,
        };
        let active = self.scheduler.add(key.clone());
        let server = self.clone();
        tokio::spawn(async move {
            let outcome = server.perform_through_outages(&key, &active).await;
            if server.record_end(&key, outcome).await.is_err() {
                tracing::warn!("the end of the run {} could not be recorded", key.run_id);
            }
            server.scheduler.remove(&key);
        });
    }
}
