//! The activity that works on one shard. It heartbeats, and stops when the store says that the run has stopped.

use std::sync::Arc;
use std::time::Duration;

use probative_app::{App, Front};
use probative_core::{Error, ErrorKind, Result};
use probative_runner::Halt;
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

pub(crate) const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(1);

/// Some units of a run. It holds only ids, since it passes through Temporal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Order {
    pub tenant: String,
    pub run_id: String,
    pub units: std::ops::Range<u32>,
    pub shard_size: u32,
}

pub(crate) struct Shards {
    pub app: App,
}

/// Returns whether the run goes on. After an error the shard is tried again, here or elsewhere.
async fn work_on(app: App, order: Order) -> Result<bool> {
    let Some((spending, None)) = app.store.dispatched(&order.run_id).await? else {
        return Ok(false);
    };
    let run = app.store.find_run(&order.run_id).await?;
    let halt = match app
        .work(&run, order.units, serde_json::from_str(&spending)?)
        .await
    {
        Ok(None) => return Ok(true),
        Ok(Some(halt @ (Halt::Cancelled | Halt::Store(_)))) => return Err(halt.into()),
        Ok(Some(halt)) => halt,
        Err(error) if error.kind != ErrorKind::Store => {
            Halt::Fatal(error.at("on a worker").message)
        }
        Err(error) => return Err(error),
    };
    app.store
        .halt_dispatch(&run.id, &serde_json::to_string(&halt)?)
        .await
        .map(|()| false)
}

impl Shards {
    async fn attend(&self, context: &ActivityContext, order: Order) -> Result<bool> {
        let app = App {
            cancel: self.app.cancel.child_token(),
            front: Front::Worker,
            ..self.app.for_tenant(&order.tenant).await?
        };
        let store = app.store.clone();
        let cancel = app.cancel.clone();
        let run_id = order.run_id.clone();
        let _stop_if_dropped = cancel.drop_guard_ref();
        // In a task of its own, its blocking work holds up no heartbeat.
        let working = tokio::spawn(work_on(app, order));
        // A heartbeat must not wait for the store, which may be what is slow.
        let beating = async {
            while context.record_heartbeat(()).await.is_ok() && !context.is_cancelled() {
                tokio::time::sleep(BETWEEN_HEARTBEATS).await;
            }
        };
        let watching = async {
            while !matches!(
                store.dispatched(&run_id).await,
                Ok(None | Some((_, Some(_))))
            ) {
                tokio::time::sleep(BETWEEN_HEARTBEATS).await;
            }
        };
        tokio::pin!(working);
        let crashed = |_| Error::unavailable("the shard crashed");
        let has_stopped = tokio::select! {
            ended = &mut working => return ended.map_err(crashed)?,
            () = beating => false,
            () = watching => true,
        };
        cancel.cancel();
        working
            .await
            .map_err(crashed)?
            .or_else(|error| if has_stopped { Ok(false) } else { Err(error) })
    }
}

#[activities]
impl Shards {
    #[activity]
    pub(crate) async fn work(
        self: Arc<Self>,
        context: ActivityContext,
        order: Order,
    ) -> Result<bool, ActivityError> {
        let run_id = order.run_id.clone();
        self.attend(&context, order).await.map_err(|error| {
            tracing::warn!("a shard of the run {run_id} will be tried again: {error}");
            // The cause may quote the store's data, so Temporal is not told it.
            std::io::Error::other("the shard stopped; see the worker's log").into()
        })
    }
}
