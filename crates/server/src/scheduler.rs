//! Takes queued runs to their end, a bounded number at a time for each tenant.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use probative_app::{App, Job};
use probative_core::{Error, ErrorKind, Result};
use probative_runner::{CancellationToken, Halt, Progress};
use probative_store::{Run, RunStatus};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::requests::Request;
use crate::{Server, lock};

/// Reading a history and fitting an agent take the most memory, so few runs do it at once.
const PREPARING_AT_ONCE: usize = 2;
const ASIDES_PER_TENANT: usize = 4;
const LARGE_BODIES_PER_TENANT: usize = 8;
/// Each waits a second longer than the last, which comes to half an hour.
const TRIES_IN_AN_OUTAGE: u64 = 60;
const MOST_RUNNING: usize = 64;

/// A run that is queued or going.
#[derive(Default)]
pub(crate) struct Going {
    pub cancel: CancellationToken,
    /// Its stage, and the steps of it that are done.
    pub stage: Mutex<(String, u64)>,
}

impl Progress for Going {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn begin(&self, stage: &str, done: u64, _: Option<u64>) {
        *lock(&self.stage) = (stage.to_owned(), done);
    }

    fn advance(&self, steps: u64) {
        lock(&self.stage).1 += steps;
    }

    fn end(&self) {}
}

struct Lanes {
    runs: Semaphore,
    /// One at a time, so that a tenant with slow sources cannot hold every place for preparing.
    preparing: Semaphore,
    asides: Arc<Semaphore>,
    large_bodies: Arc<Semaphore>,
    /// One at a time, so that the quota is read after the last one was stored.
    uploads: Arc<Semaphore>,
}

pub(crate) struct Scheduler {
    /// Apart from the threads that answer requests. Never dropped, since the store's connections may belong to it.
    runtime: &'static Runtime,
    /// The allocator keeps what a thread freed for that thread, so the same few do all the preparing.
    preparers: &'static Runtime,
    runs_per_tenant: usize,
    running: Semaphore,
    preparing: Semaphore,
    lanes: Mutex<HashMap<String, Arc<Lanes>>>,
    going: Mutex<HashMap<(String, String), Arc<Going>>>,
    /// Held while a run is queued, so that two requests with one idempotency key cannot both be.
    pub admission: tokio::sync::Mutex<()>,
}

impl Scheduler {
    pub fn new(runs_per_tenant: usize) -> Result<Self> {
        let kept = |runtime: std::io::Result<Runtime>| match runtime {
            Ok(runtime) => Ok(&*Box::leak(Box::new(runtime))),
            Err(error) => Err(Error::unavailable(format!("could not start: {error}"))),
        };
        let (lanes, going, admission) = Default::default();
        let (running, preparing) = (
            Semaphore::new(MOST_RUNNING),
            Semaphore::new(PREPARING_AT_ONCE),
        );
        Ok(Self {
            runtime: kept(Runtime::new())?,
            preparers: kept(Builder::new_current_thread().build())?,
            runs_per_tenant: runs_per_tenant.clamp(1, MOST_RUNNING),
            running,
            preparing,
            lanes,
            going,
            admission,
        })
    }

    fn lanes(&self, tenant: &str) -> Arc<Lanes> {
        let new = || {
            Arc::new(Lanes {
                runs: Semaphore::new(self.runs_per_tenant),
                preparing: Semaphore::new(1),
                asides: Semaphore::new(ASIDES_PER_TENANT).into(),
                large_bodies: Semaphore::new(LARGE_BODIES_PER_TENANT).into(),
                uploads: Semaphore::new(1).into(),
            })
        };
        lock(&self.lanes)
            .entry(tenant.to_owned())
            .or_insert_with(new)
            .clone()
    }

    async fn on_own_thread<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.on_thread_of(self.runtime, work).await
    }

    async fn on_thread_of<T: Send + 'static>(
        &self,
        pool: &Runtime,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let runtime = self.runtime;
        pool.spawn_blocking(move || runtime.block_on(work()))
            .await
            .map_err(|_| Error::unavailable("the work crashed"))
    }

    /// The place is held until the work ends, even if whoever asked has left.
    pub async fn aside<T: Send + 'static>(
        &self,
        tenant: &str,
        work: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let place = self.lanes(tenant).asides.clone().acquire_owned().await;
        self.on_own_thread(async move || (work().await, place).0)
            .await
    }

    /// Bodies are held in memory, so a tenant's wait for a place before they are read.
    pub async fn place_for_body(&self, tenant: &str, is_upload: bool) -> impl Send + use<> {
        let lanes = self.lanes(tenant);
        if is_upload {
            &lanes.uploads
        } else {
            &lanes.large_bodies
        }
        .clone()
        .acquire_owned()
        .await
    }

    pub fn going(&self, tenant: &str, run_id: &str) -> Option<Arc<Going>> {
        lock(&self.going)
            .get(&(tenant.to_owned(), run_id.to_owned()))
            .cloned()
    }

    /// Of one tenant, or of all.
    pub fn unfinished(&self, tenant: Option<&str>) -> usize {
        lock(&self.going)
            .keys()
            .filter(|(own, _)| tenant.is_none_or(|tenant| tenant == own))
            .count()
    }
}

impl Server {
    /// Gives the run that is still to be asked. A built-in agent waits for nobody, so more of them at once would only
    /// take more memory, and it is asked here.
    async fn prepare(&self, app: &App, run_id: &str, request: Request) -> Result<Option<Run>> {
        let lanes = self.scheduler.lanes(app.store.tenant());
        let places = async {
            // Waiting on a slow SIEM must not hold the other tenants up for long.
            let own_place = lanes.preparing.acquire().await;
            (
                own_place,
                tokio::time::timeout(Duration::from_secs(30), self.scheduler.preparing.acquire())
                    .await,
            )
        };
        let _places = app
            .cancel
            .run_until_cancelled(places)
            .await
            .ok_or(Halt::Cancelled)?;
        let (app, filling) = (
            app.clone(),
            App {
                store: app.store.filling(run_id),
                ..app.clone()
            },
        );
        let work = async move || {
            let run = app
                .cancel
                .run_until_cancelled(request.start(&filling))
                .await
                .ok_or(Halt::Cancelled)??;
            match run.subject.starts_with("builtin:") {
                true => app.carry_on(run, request.spending()).await.map(|_| None),
                false => Ok(Some(run)),
            }
        };
        self.scheduler
            .on_thread_of(self.scheduler.preparers, work)
            .await?
    }

    async fn perform(&self, tenant: &str, run_id: &str, going: Arc<Going>) -> Result<()> {
        let app = App {
            cancel: going.cancel.clone(),
            progress: going,
            ..self.app.for_tenant(tenant).await?
        };
        let (run, stored) = (
            app.store.find_run(run_id).await?,
            app.store.request(run_id).await?,
        );
        let request: Request = serde_json::from_str(&stored.unwrap_or_default())?;
        let spending = request.spending();
        let run = if run.status == RunStatus::Queued {
            self.prepare(&app, run_id, request).await?
        } else {
            Some(run)
        };
        let Some(run) = run else { return Ok(()) };
        let finished = app.carry_on(run, spending).await?;
        if Job::of(&finished.run)? == Job::Verify && app.announce_verified(&finished).await.is_err()
        {
            tracing::warn!("the webhook of {tenant} did not take the run {run_id}");
        }
        Ok(())
    }

    async fn perform_through_outages(
        self: &Arc<Self>,
        tenant: &str,
        run_id: &str,
        going: &Arc<Going>,
    ) -> Result<()> {
        let mut tries = 0;
        loop {
            let (server, names, own) = (
                self.clone(),
                (tenant.to_owned(), run_id.to_owned()),
                going.clone(),
            );
            let outcome = self
                .scheduler
                .on_own_thread(async move || server.perform(&names.0, &names.1, own).await)
                .await
                .flatten();
            let is_outage = outcome
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::Store);
            tries += 1;
            if !is_outage || tries == TRIES_IN_AN_OUTAGE || self.app.cancel.is_cancelled() {
                return outcome;
            }
            tracing::warn!("the store failed under the run {run_id}, which will be taken up again");
            tokio::time::sleep(Duration::from_secs(tries)).await;
        }
    }

    async fn see_through(
        self: Arc<Self>,
        tenant: String,
        run_id: String,
        going: Arc<Going>,
    ) -> Result<()> {
        let (lanes, store) = (
            self.scheduler.lanes(&tenant),
            self.app.store.for_tenant(&tenant),
        );
        let places = going
            .cancel
            .run_until_cancelled(async {
                (
                    lanes.runs.acquire().await,
                    self.scheduler.running.acquire().await,
                )
            })
            .await;
        let outcome = match places {
            Some(_places) => self.perform_through_outages(&tenant, &run_id, &going).await,
            None => Err(Halt::Cancelled.into()),
        };
        let mut run = store.find_run(&run_id).await?;
        // What fails because the server is stopping is taken up again at the next start.
        if let Some(error) = outcome.err().filter(|_| {
            matches!(run.status, RunStatus::Queued | RunStatus::Running)
                && !self.app.cancel.is_cancelled()
        }) {
            run.status = if error.kind == ErrorKind::Interrupted {
                RunStatus::Cancelled
            } else {
                RunStatus::Failed
            };
            store
                .set_status(&run_id, run.status, Some(&error.message), None)
                .await?;
        }
        self.log
            .run_ended(&tenant, &run_id, Job::of(&run)?.name(), run.status.name());
        Ok(())
    }

    pub(crate) fn schedule(self: &Arc<Self>, tenant: &str, run_id: String) {
        let (server, key, going) = (
            self.clone(),
            (tenant.to_owned(), run_id),
            Arc::<Going>::default(),
        );
        lock(&self.scheduler.going).insert(key.clone(), going.clone());
        self.scheduler.runtime.spawn(async move {
            if server
                .clone()
                .see_through(key.0.clone(), key.1.clone(), going)
                .await
                .is_err()
            {
                tracing::warn!("the end of the run {} could not be recorded", key.1);
            }
            lock(&server.scheduler.going).remove(&key);
        });
    }
}
