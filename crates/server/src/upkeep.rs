//! The chores that a server repeats while it runs.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use probative_app::App;
use probative_core::Result;
use probative_triage::live::review::queue_older_approvals;
use tokio::task::JoinSet;

use crate::Server;
use crate::chores::Chore;

const BETWEEN_PRUNINGS: Duration = Duration::from_secs(3600);
const BETWEEN_RETRIES: Duration = Duration::from_secs(60);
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

/// Fills the queues of an older store, and tells of the pauses that a stopped server left untold.
pub(crate) async fn take_up_reviews(server: &Arc<Server>) -> Result<()> {
    for tenant in server.app.store.tenants().await? {
        if let Err(error) = queue_older_approvals(&server.app.store.for_tenant(&tenant)).await {
            tracing::warn!("the older approvals of {tenant} are in no review queue: {error}");
        }
        server.wake(&tenant, Chore::TellOfPauses);
    }
    Ok(())
}

/// Takes up the labels that a stopped server left unsettled, and what a webhook did not take. It never returns.
pub(crate) async fn keep_retrying(server: &Arc<Server>) {
    loop {
        if let Err(error) = retry(server).await {
            tracing::warn!("the outbox was not read: {error}");
        }
        tokio::time::sleep(BETWEEN_RETRIES).await;
    }
}

async fn retry(server: &Arc<Server>) -> Result<()> {
    for tenant in server.app.store.tenants().await? {
        let store = server.app.store.for_tenant(&tenant);
        if store.next_settling().await?.is_some() {
            server.wake(&tenant, Chore::SettleLabels);
        }
        if store.outbox_size().await? > 0 {
            server.wake(&tenant, Chore::SendWriteBacks);
        }
        if !store.owed_events().await?.is_empty() {
            server.wake(&tenant, Chore::SendVerifyEvents);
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
