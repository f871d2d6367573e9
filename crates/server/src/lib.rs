//! The HTTP API, the console and the MCP tools: thin fronts on the use cases that the command line calls.
//!
//! Every route is a row of one table, which gives the router, the check of its scope and the OpenAPI document. A
//! handler is given a `Visitor`, whose store is that of the key's tenant and no other.

mod api;
mod console;
mod evaluations;
mod keys;
mod mcp;
mod observe;
mod openapi;
mod problem;
mod requests;
mod route;
mod scheduler;
mod visitor;

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use probative_app::{App, Front};
use probative_core::{Error, Result};

pub use keys::{Scope, create_key, revoke_key};
pub use mcp::serve_stdio;
pub use openapi::openapi;

const BETWEEN_SWEEPS: Duration = Duration::from_secs(3600);
const UPLOADS_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);
const BETWEEN_DELIVERIES: Duration = Duration::from_secs(60);
const TO_DRAIN: Duration = Duration::from_secs(10);

pub(crate) struct Server {
    /// With the whole configuration. Only a tenant's view of it does any work.
    app: App,
    scheduler: scheduler::Scheduler,
    sessions: console::Sessions,
    limiter: governor::DefaultKeyedRateLimiter<String>,
    log: Arc<observe::Log>,
}

pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

impl Server {
    fn new(app: &App, is_quiet: bool) -> Result<Arc<Self>> {
        let rate = app
            .config
            .server
            .requests_per_second
            .try_into()
            .map_err(|_| Error::input("server.requests_per_second must be 1 or more"))?;
        let log = Arc::new(observe::Log::new(is_quiet));
        Ok(Arc::new(Self {
            app: App {
                front: Front::Server,
                progress: log.clone(),
                ..app.clone()
            },
            scheduler: scheduler::Scheduler::new(app.config.server.runs_per_tenant)?,
            sessions: console::Sessions::default(),
            limiter: governor::RateLimiter::keyed(governor::Quota::per_second(rate)),
            log,
        }))
    }

    async fn sweep(&self) -> Result<()> {
        for store in self
            .app
            .store
            .tenants()
            .await?
            .iter()
            .map(|tenant| self.app.store.for_tenant(tenant))
        {
            store.drop_uploads(Timestamp::now() - UPLOADS_KEPT).await?;
            if let Some(days) = self.app.config.server.retention_days {
                store
                    .prune(Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)))
                    .await?;
            }
        }
        Ok(())
    }

    /// Sends the write-backs that a webhook did not take when they were made.
    async fn redeliver(&self) -> Result<()> {
        for tenant in self.app.store.tenants().await? {
            let store = self.app.store.for_tenant(&tenant);
            if store.outbox_size().await? == 0 {
                continue;
            }
            let app = self.app.for_tenant(&tenant).await?;
            if app.deliver_outbox().await.is_err() || store.outbox_size().await? > 0 {
                self.log.warn(&format!(
                    "{} write-backs of {tenant} wait for its webhook",
                    store.outbox_size().await?
                ));
            }
        }
        Ok(())
    }

    /// Takes up the runs that were left unfinished. Returns whether any tenant has a key.
    async fn recover(self: &Arc<Self>) -> Result<bool> {
        let mut has_keys = false;
        for tenant in self.app.store.tenants().await? {
            let store = self.app.store.for_tenant(&tenant);
            has_keys |= !store.keys().await?.is_empty();
            store
                .unfinished_requests()
                .await?
                .into_iter()
                .for_each(|run_id| self.schedule(&tenant, run_id));
        }
        Ok(has_keys)
    }
}

/// Serves until `app` is cancelled. Runs that are going then stay as they are, and go on at the next start.
pub async fn serve(app: &App, address: &str, is_quiet: bool) -> Result<()> {
    let unusable = |error| {
        Error::unavailable(format!(
            "could not listen on {address}: {error}; choose another with --listen"
        ))
    };
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(unusable)?;
    let (local, server) = (
        listener.local_addr().map_err(unusable)?,
        Server::new(app, is_quiet)?,
    );
    if app.store.bypasses_row_security().await? {
        server.log.warn("the database's role can bypass row-level security; serve with one that is neither a superuser nor BYPASSRLS");
    }
    if !local.ip().is_loopback() {
        server.log.warn("it listens beyond this machine, in plain HTTP; put a proxy that ends TLS in front of it");
    }
    let has_keys = server.recover().await?;
    server.log.event(
        "info",
        "listening",
        serde_json::json!({"url": format!("http://{local}")}),
    );
    if !has_keys {
        app.progress.note(&format!(
            "There is no key yet. Make one, on the same store, and sign in with it at http://{local}:\n  {}",
            keys::FIRST_KEY
        ));
    }
    let sweeping = async {
        loop {
            server
                .sweep()
                .await
                .unwrap_or_else(|error| server.log.warn(&format!("retention failed: {error}")));
            tokio::time::sleep(BETWEEN_SWEEPS).await;
        }
    };
    let delivering = async {
        loop {
            server.redeliver().await.unwrap_or_else(|error| {
                server
                    .log
                    .warn(&format!("the outbox was not read: {error}"))
            });
            tokio::time::sleep(BETWEEN_DELIVERIES).await;
        }
    };
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    let serving = axum::serve(listener, route::router(server.clone()))
        .with_graceful_shutdown(app.cancel.clone().cancelled_owned());
    let overdue = async {
        app.cancel.cancelled().await;
        tokio::time::sleep(TO_DRAIN).await;
    };
    tokio::select! {
        served = serving => served.map_err(unusable)?,
        () = overdue => {}
        () = sweeping => {}
        () = delivering => {}
    }
    server.log.event("info", "stopped", serde_json::json!({}));
    Ok(())
}
