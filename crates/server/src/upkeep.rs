//! The chores that a server repeats while it runs.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use probative_app::App;
use probative_core::Result;
use tokio::task::JoinSet;

const BETWEEN_PRUNINGS: Duration = Duration::from_secs(3600);
const BETWEEN_DELIVERIES: Duration = Duration::from_secs(60);
const UPLOADS_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Deletes old uploads, and whatever is past the operator's retention. It never returns.
pub(crate) async fn keep_pruning(app: &App) {
    loop {
        if let Err(error) = prune(app).await {
            tracing::warn!("retention failed: {error}");
        }
        tokio::time::sleep(BETWEEN_PRUNINGS).await;
    }
}

async fn prune(app: &App) -> Result<()> {
    for tenant in app.store.tenants().await? {
        let store = app.store.for_tenant(&tenant);
        store.drop_uploads(Timestamp::now() - UPLOADS_KEPT).await?;
        if let Some(days) = app.config.server.retention_days {
            let kept = SignedDuration::from_hours(24 * i64::from(days));
            store.prune(Timestamp::now() - kept).await?;
        }
    }
    Ok(())
}

/// Sends the write-backs and the events that a webhook did not take when they were made. It never returns.
pub(crate) async fn keep_redelivering(app: &App) {
    loop {
        if let Err(error) = redeliver(app).await {
            tracing::warn!("the outbox was not read: {error}");
        }
        tokio::time::sleep(BETWEEN_DELIVERIES).await;
    }
}

async fn redeliver(app: &App) -> Result<()> {
    for tenant in app.store.tenants().await? {
        let store = app.store.for_tenant(&tenant);
        if store.outbox_size().await? == 0 && store.owed_events().await?.is_empty() {
            continue;
        }
        let tenant_app = app.for_tenant(&tenant).await?;
        tenant_app.deliver_verify_events(None).await?;
        let delivery = tenant_app.deliver_outbox().await;
        let waiting = store.outbox_size().await?;
        if delivery.is_err() || waiting > 0 {
            tracing::warn!("{waiting} write-backs of {tenant} wait for its webhook");
        }
    }
    Ok(())
}

/// Starts the configuration's watches. Each goes on until the server is told to stop.
pub(crate) async fn start_watches(app: &App) -> Result<JoinSet<()>> {
    let mut running = JoinSet::new();
    for (tenant, request) in app.config.watches()? {
        let app = app.for_tenant(&tenant).await?;
        running.spawn(async move {
            if let Err(error) = app.watch(&request, &|_| Ok(())).await {
                tracing::warn!(
                    "the watch of {} of {tenant} has ended: {error}",
                    request.connector
                );
            }
        });
    }
    Ok(running)
}
