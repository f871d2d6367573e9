//! A worker, which takes workflows and shards from Temporal's queue.

use probative_app::App;
use probative_core::{Error, Result};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::Temporal;
use crate::shards::{BETWEEN_HEARTBEATS, Shards};
use crate::workflow::ProbativeRun;

impl Temporal {
    /// Works until `app` is cancelled. What it has in hand then goes to another worker.
    pub async fn serve_as_worker(&self, app: &App, shards: usize) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| {
            Error::unavailable(format!("the worker failed: {error}"))
        };
        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(|error| failed(&error))?;
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .workflow_task_slot_supplier(slots(8))
            .activity_task_slot_supplier(slots(shards))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1))
            .build();
        let options = WorkerOptions::new(&self.task_queue)
            .tuner(tuner)
            .max_heartbeat_throttle_interval(2 * BETWEEN_HEARTBEATS);
        let options = options
            .register_workflow::<ProbativeRun>()
            .map_err(|error| failed(&error))?
            .register_activities(Shards { app: app.clone() })
            .build();
        let mut worker =
            Worker::new(&runtime, self.client.clone(), options).map_err(|error| failed(&error))?;
        let stop = worker.shutdown_handle();
        let stopping = async {
            app.cancel.cancelled().await;
            stop();
            tokio::time::sleep(crate::workflow::HEARTBEAT_TIMEOUT).await;
        };
        tokio::select! {
            ended = worker.run() => ended.map_err(|error| failed(&error)),
            () = stopping => Ok(()),
        }
    }
}
