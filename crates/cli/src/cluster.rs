//! Connects to Temporal, or says that this build cannot.

use std::sync::Arc;

use probative_app::{App, Cluster};
use probative_core::Result;

#[cfg(feature = "temporal")]
pub async fn connect(address: &str, app: &App) -> Result<Arc<dyn Cluster>> {
    let temporal = probative_cluster::Temporal::connect(address, app).await?;
    Ok(Arc::new(temporal))
}

#[cfg(feature = "temporal")]
pub async fn work(address: &str, app: &App, shards: usize) -> Result<()> {
    let temporal = probative_cluster::Temporal::connect(address, app).await?;
    app.stop_on_signal();
    app.progress
        .note(&format!("waiting for work from {address}"));
    temporal.serve_as_worker(app, shards).await
}

#[cfg(not(feature = "temporal"))]
pub async fn connect(_: &str, _: &App) -> Result<Arc<dyn Cluster>> {
    Err(probative_core::Error::input(
        "this build has no Temporal; build it without --no-default-features",
    ))
}

#[cfg(not(feature = "temporal"))]
pub async fn work(address: &str, app: &App, _: usize) -> Result<()> {
    connect(address, app).await.map(drop)
}
