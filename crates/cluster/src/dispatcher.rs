//! The side that waits. The workflow's id follows from the run's, so any client can find it again.

use std::time::Duration;

use futures::future::BoxFuture;
use probative_app::{App, Cluster, Spending};
use probative_core::{Error, Result};
use probative_runner::Halt;
use probative_store::Run;
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_client::{WorkflowIdConflictPolicy, WorkflowStartOptions};

use crate::Temporal;
use crate::shards::Order;
use crate::workflow::{ProbativeRun, shard_size};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
const LOOKS_BEFORE_A_HINT: u32 = 10;
/// A workflow that ends with results lacking, as one that was stopping when we attached does, is started again.
const MOST_ROUNDS: usize = 3;

impl Temporal {
    /// Starts the workflow or attaches to it, and waits through any restart of Temporal.
    async fn wait_for(&self, order: &Order, app: &App) -> Result<()> {
        let mut has_attached = false;
        loop {
            let options =
                WorkflowStartOptions::new(&self.task_queue, format!("probative-{}", order.run_id))
                    .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
                    .build();
            match self
                .client
                .start_workflow(ProbativeRun::run, order.clone(), options)
                .await
            {
                Ok(handle) => match handle.get_result(Default::default()).await {
                    Ok(()) => return Ok(()),
                    Err(WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_)) => {
                        has_attached = true
                    }
                    Err(error) => {
                        return Err(Error::unavailable(format!(
                            "Temporal ended the run: {error}"
                        )));
                    }
                },
                Err(error) if !has_attached => {
                    return Err(Error::unavailable(format!(
                        "Temporal did not take the run: {error}"
                    )));
                }
                Err(_) => {}
            }
            app.progress
                .warn("Temporal does not answer; still waiting for it");
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Reports progress for as long as it is polled.
    async fn follow(app: &App, run: &Run) {
        let first = app.store.result_counts(&run.id).await.ok();
        let mut told = 0;
        for looks in 1.. {
            let began = tokio::time::Instant::now();
            if let Some(((done, _), (before, _))) =
                app.store.result_counts(&run.id).await.ok().zip(first)
            {
                app.progress.advance(done.saturating_sub(before + told));
                told = told.max(done.saturating_sub(before));
            }
            if looks == LOOKS_BEFORE_A_HINT && told == 0 {
                app.progress.warn(
                    "no result yet; is a `probative worker` running, with the same store and task queue?",
                );
            }
            // Counting a large run takes time, of which the store should not spend much on us.
            tokio::time::sleep(BETWEEN_LOOKS.max(began.elapsed() * 20)).await;
        }
    }

    async fn dispatch(
        &self,
        app: &App,
        run: &Run,
        spending: Spending,
        concurrency: Option<usize>,
    ) -> Result<Option<Halt>> {
        let store = &app.store;
        let units = store.unit_count(&run.id).await?;
        let shard_size = match concurrency {
            Some(concurrency) => shard_size(units, concurrency as u32),
            None => units.max(1),
        };
        let order = Order {
            tenant: store.tenant().to_owned(),
            run_id: run.id.clone(),
            units: 0..units,
            shard_size,
        };
        store
            .dispatch(&run.id, &serde_json::to_string(&spending)?)
            .await?;
        for _ in 0..MOST_ROUNDS {
            tokio::select! {
                ended = self.wait_for(&order, app) => ended?,
                () = app.cancel.cancelled() => store.halt_dispatch(&run.id, &serde_json::to_string(&Halt::Cancelled)?).await?,
                () = Self::follow(app, run) => {}
            }
            if let Some((_, Some(halt))) = store.dispatched(&run.id).await? {
                let halt = serde_json::from_str(&halt)?;
                // Other workers went on failing until they heard of it.
                if let Halt::Hopeless(agent, _) = halt {
                    store.forget_failures(&run.id, agent).await?;
                }
                return Ok(Some(halt));
            } else if store.result_counts(&run.id).await?.0 >= run.tasks {
                return Ok(None);
            }
        }
        Err(Error::unavailable(
            "the workers left the run unfinished; do they use the same store?",
        ))
    }
}

impl Cluster for Temporal {
    fn work<'a>(
        &'a self,
        app: &'a App,
        run: &'a Run,
        spending: Spending,
        concurrency: Option<usize>,
    ) -> BoxFuture<'a, Result<Option<Halt>>> {
        Box::pin(self.dispatch(app, run, spending, concurrency))
    }
}
