//! The HTTP API, the console and the MCP tools: thin fronts on the use cases that the command line calls.
//!
//! [`serve`] runs the server, [`serve_stdio`] offers the MCP tools on standard input, and [`create_key`] makes a key
//! with some [`Scope`]s. Every route is a row of one table, which gives the router, the check of its scope and the
//! [`openapi()`] document. A handler is given a `Visitor`, whose store is that of the key's tenant and no other. Log
//! events go through `tracing`, and the binary decides how they are written.

mod api;
mod body;
mod chores;
mod connections;
mod console;
mod costs;
mod evaluations;
mod execution;
mod first_key;
mod gauges;
mod keys;
mod mcp;
mod memory;
mod observe;
mod openapi;
mod paging;
mod preparing;
mod problem;
mod requests;
mod route;
mod router;
mod scheduler;
mod sessions;
mod shares;
mod starting;
mod upkeep;
mod visitor;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use probative_app::{App, Front, ReviewHistories};
use probative_core::{Error, Result, message, option};
use tokio::net::TcpListener;

pub use first_key::ShowSecret;
pub use keys::{Scope, create_key, random_hex, revoke_key};
pub use mcp::serve_stdio;
pub use openapi::openapi;

/// How long the requests in hand may take once the server is told to stop.
const TO_DRAIN: Duration = Duration::from_secs(10);

pub(crate) struct Server {
    /// The application with the whole configuration. Only a tenant's view of it does any work.
    app: App,
    scheduler: scheduler::Scheduler,
    memory: memory::Memory,
    chores: chores::Chores,
    histories: ReviewHistories,
    sessions: sessions::Sessions,
    limiter: governor::DefaultKeyedRateLimiter<String>,
    log: observe::ActivityLog,
}

impl Server {
    fn new(app: &App) -> Result<Arc<Self>> {
        let rate = app
            .config
            .server
            .requests_per_second
            .try_into()
            .map_err(|_| Error::input("server.requests_per_second must be 1 or more"))?;
        Ok(Arc::new(Self {
            app: App {
                front: Front::Server,
                progress: Arc::new(observe::SilentProgress),
                ..app.clone()
            },
            scheduler: scheduler::Scheduler::new(app.config.server.runs_per_tenant),
            memory: memory::Memory::new(app.config.server.memory_mib)?,
            chores: chores::Chores::default(),
            histories: ReviewHistories::default(),
            sessions: sessions::Sessions::default(),
            limiter: governor::RateLimiter::keyed(governor::Quota::per_second(rate)),
            log: observe::ActivityLog::default(),
        }))
    }

    /// Takes up the runs that were left unfinished.
    async fn recover(self: &Arc<Self>) -> Result<()> {
        for tenant in self.app.store.tenants().await? {
            let store = self.app.store.for_tenant(&tenant);
            for run_id in store.unfinished_requests().await? {
                self.schedule(&tenant, run_id);
            }
        }
        Ok(())
    }
}

async fn warn_of_exposure(app: &App, address: SocketAddr) -> Result<()> {
    if app.store.bypasses_row_security().await? {
        tracing::warn!(
            "the database's role can bypass row-level security; \
             serve with one that is neither a superuser nor BYPASSRLS"
        );
    }
    if !address.ip().is_loopback() {
        tracing::warn!(
            "it listens beyond this machine, in plain HTTP; \
             put a proxy that ends TLS in front of it"
        );
    }
    Ok(())
}

/// Serves until `app` is cancelled. Runs that are going then stay as they are, and go on at the next start.
///
/// With `show_secret`, a server on loopback whose store has no key makes one, and shows a link that signs in with it.
pub async fn serve(app: &App, address: &str, show_secret: Option<ShowSecret>) -> Result<()> {
    let unusable = |error: std::io::Error| {
        Error::unavailable(format!("could not listen on {address}"))
            .because(error)
            .and(message!["; choose another with ", option("listen")])
    };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let local_address = listener.local_addr().map_err(unusable)?;
    let server = Server::new(app)?;
    warn_of_exposure(app, local_address).await?;
    let has_keys = keys::any_exists(&app.store).await?;
    server.recover().await?;
    upkeep::take_up_reviews(&server).await?;
    let url = format!("http://{local_address}");
    tracing::info!(event = "listening", url);
    if !has_keys {
        first_key::offer(app, local_address, show_secret).await?;
    }

    let serving = connections::serve(listener, router::router(server.clone()), &app.cancel);
    let overdue = async {
        app.cancel.cancelled().await;
        tokio::time::sleep(TO_DRAIN).await;
    };
    let watches = upkeep::start_watches(&server.app).await?;
    tokio::select! {
        () = serving => {}
        () = overdue => {}
        () = upkeep::keep_pruning(&server.app) => {}
        () = upkeep::keep_retrying(&server) => {}
    }
    // A watch that is cut short loses nothing, so it is given no longer than a request.
    let _ = tokio::time::timeout(TO_DRAIN, watches.join_all()).await;
    tracing::info!(event = "stopped");
    Ok(())
}
