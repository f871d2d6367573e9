//! Bounds how much of the server each tenant has at once, and knows which runs are queued or running.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use probative_core::{Error, Result, lock};
use probative_runner::{CancellationToken, Progress};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::connections::most_connections;

/// Reading a history and fitting an agent take the most memory, so few runs do it at once.
const PREPARING_AT_ONCE: usize = 2;
/// A run that waits on a slow SIEM holds other tenants up for no longer than this.
const LONGEST_WAIT_TO_PREPARE: Duration = Duration::from_secs(30);
const TASKS_PER_TENANT: usize = 4;
const LARGE_BODIES_PER_TENANT: usize = 8;
const MOST_RUNNING: usize = 64;

/// How far a run has come.
#[derive(Clone, Default)]
pub(crate) struct Stage {
    /// It is empty until the run starts.
    pub name: String,
    pub steps_done: u64,
}

/// A run that is queued or running on this server.
#[derive(Default)]
pub(crate) struct ActiveRun {
    pub cancel: CancellationToken,
    stage: Mutex<Stage>,
}

impl ActiveRun {
    pub fn stage(&self) -> Stage {
        lock(&self.stage).clone()
    }
}

impl Progress for ActiveRun {
    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    fn begin(&self, stage: &str, done: u64, _: Option<u64>) {
        *lock(&self.stage) = Stage {
            name: stage.to_owned(),
            steps_done: done,
        };
    }

    fn advance(&self, steps: u64) {
        lock(&self.stage).steps_done += steps;
    }

    fn end(&self) {}
}

/// What one tenant may have at once.
struct TenantPlaces {
    runs: Arc<Semaphore>,
    /// There is one, so that a tenant with slow sources cannot hold every place for preparing.
    preparing: Arc<Semaphore>,
    tasks: Arc<Semaphore>,
    requests: Arc<Semaphore>,
    large_bodies: Arc<Semaphore>,
    /// There is one, so that the quota is read after the last upload was stored.
    uploads: Arc<Semaphore>,
}

/// Leave to do one thing. Dropping it gives the place back.
pub(crate) struct Place {
    _own: Option<OwnedSemaphorePermit>,
    _shared: Option<OwnedSemaphorePermit>,
}

/// No semaphore is ever closed, so this always gives a permit.
async fn take(places: &Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    places.clone().acquire_owned().await.ok()
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RunKey {
    pub tenant: String,
    pub run_id: String,
}

pub(crate) struct Scheduler {
    runs_per_tenant: usize,
    /// It is less than the connections, so that one tenant cannot keep them all busy.
    requests_per_tenant: usize,
    running: Arc<Semaphore>,
    preparing: Arc<Semaphore>,
    tenants: Mutex<HashMap<String, Arc<TenantPlaces>>>,
    active: Mutex<HashMap<RunKey, Arc<ActiveRun>>>,
    /// Held while a run is queued or resumed, so that two requests cannot both do it.
    pub admission: tokio::sync::Mutex<()>,
}

impl Scheduler {
    pub fn new(runs_per_tenant: usize) -> Self {
        Self {
            runs_per_tenant: runs_per_tenant.clamp(1, MOST_RUNNING),
            requests_per_tenant: most_connections() * 3 / 4,
            running: Semaphore::new(MOST_RUNNING).into(),
            preparing: Semaphore::new(PREPARING_AT_ONCE).into(),
            tenants: Mutex::default(),
            active: Mutex::default(),
            admission: tokio::sync::Mutex::default(),
        }
    }

    fn places(&self, tenant: &str) -> Arc<TenantPlaces> {
        let new = || TenantPlaces {
            runs: Semaphore::new(self.runs_per_tenant).into(),
            preparing: Semaphore::new(1).into(),
            tasks: Semaphore::new(TASKS_PER_TENANT).into(),
            requests: Semaphore::new(self.requests_per_tenant).into(),
            large_bodies: Semaphore::new(LARGE_BODIES_PER_TENANT).into(),
            uploads: Semaphore::new(1).into(),
        };
        lock(&self.tenants)
            .entry(tenant.to_owned())
            .or_insert_with(|| new().into())
            .clone()
    }

    pub async fn place_to_run(&self, tenant: &str) -> Place {
        let own = take(&self.places(tenant).runs).await;
        let shared = take(&self.running).await;
        Place {
            _own: own,
            _shared: shared,
        }
    }

    pub async fn place_to_prepare(&self, tenant: &str) -> Place {
        let own = take(&self.places(tenant).preparing).await;
        let shared = tokio::time::timeout(LONGEST_WAIT_TO_PREPARE, take(&self.preparing)).await;
        Place {
            _own: own,
            _shared: shared.ok().flatten(),
        }
    }

    /// A request does not wait for its place, since it holds a connection meanwhile.
    pub fn place_for_request(&self, tenant: &str) -> Option<Place> {
        let own = self.places(tenant).requests.clone().try_acquire_owned();
        Some(Place {
            _own: Some(own.ok()?),
            _shared: None,
        })
    }

    /// A large body takes a temporary file, so it waits for one of its tenant's places before it is read.
    pub async fn place_for_body(&self, tenant: &str, is_upload: bool) -> Place {
        let places = self.places(tenant);
        let wanted = if is_upload {
            &places.uploads
        } else {
            &places.large_bodies
        };
        Place {
            _own: take(wanted).await,
            _shared: None,
        }
    }

    /// Runs one request's heavy work as a task of its own. It holds a place until it ends, even if whoever asked has left.
    pub async fn run_task<T: Send + 'static>(
        &self,
        tenant: &str,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let place = take(&self.places(tenant).tasks).await;
        let task = tokio::spawn(async move {
            let _held = place;
            work.await
        });
        task.await
            .map_err(|_| Error::unavailable("the work crashed"))
    }

    pub fn add(&self, key: RunKey) -> Arc<ActiveRun> {
        let run = Arc::<ActiveRun>::default();
        lock(&self.active).insert(key, run.clone());
        run
    }

    pub fn remove(&self, key: &RunKey) {
        lock(&self.active).remove(key);
    }

    pub fn active_run(&self, tenant: &str, run_id: &str) -> Option<Arc<ActiveRun>> {
        let key = RunKey {
            tenant: tenant.to_owned(),
            run_id: run_id.to_owned(),
        };
        lock(&self.active).get(&key).cloned()
    }

    /// The number of runs that are queued or running, of one tenant or of all.
    pub fn unfinished(&self, tenant: Option<&str>) -> usize {
        lock(&self.active)
            .keys()
            .filter(|key| tenant.is_none_or(|tenant| tenant == key.tenant))
            .count()
    }
}
