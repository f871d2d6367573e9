//! `probative store`.

use std::time::Duration;

use clap::Subcommand;
use jiff::Timestamp;
use probative_app::App;
use probative_core::text::{plural, quoted};
use probative_core::{Error, Result};

use crate::Outcome;
use crate::flags::duration;
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative store copy --store store.db --to postgres://owner@db/probative
  probative store prune --older-than 180d
  probative store delete-tenant acme";

/// Maintain the store: upgrade it, copy it, and remove what is no longer wanted
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Store {
    /// Bring the tables up to date. Every command does; run this as their owner when the server's role is not
    Migrate,
    /// Copy every tenant into an empty store, all or nothing
    Copy {
        /// A postgres:// URL or a SQLite file. PGPASSWORD keeps a password off the command line
        #[arg(long, value_name = "STORE")]
        to: String,
    },
    /// Delete every tenant's older runs, uploads, live decisions and audit entries
    Prune {
        /// Such as 180d
        #[arg(long, value_name = "LENGTH", value_parser = duration)]
        older_than: Duration,
    },
    /// List the tenants
    Tenants,
    /// Delete all that a tenant has, its keys too
    DeleteTenant { name: String },
}

async fn copy(app: &App, location: &str, tenants: &[String]) -> Result<()> {
    let target = probative_store::Store::open(location).await?;
    app.progress.begin("copying", 0, None);
    let show_progress = |rows| app.progress.advance(rows);
    let copied = app.store.copy_to(&target, show_progress).await;
    target.close().await;
    let rows = plural(copied?, "row");
    let tenants = plural(tenants.len() as u64, "tenant");
    app.progress.note(&format!("copied {rows} of {tenants}"));
    Ok(())
}

async fn prune(app: &App, older_than: Duration, tenants: &[String]) -> Result<()> {
    for tenant in tenants {
        let store = app.store.for_tenant(tenant);
        let deleted = store.prune(Timestamp::now() - older_than).await?;
        let runs = plural(deleted, "run");
        app.progress.note(&format!("{tenant}: deleted {runs}"));
    }
    Ok(())
}

async fn delete_tenant(app: &App, name: &str, tenants: &[String]) -> Result<()> {
    if !tenants.iter().any(|tenant| tenant == name) {
        return Err(Error::input(format!(
            "there is no tenant {}; there are {}",
            quoted(name),
            tenants.join(", ")
        )));
    }
    app.store.for_tenant(name).delete_tenant().await
}

impl Store {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let tenants = app.store.tenants().await?;
        match self {
            // Opening the store has migrated it.
            Self::Migrate => app.progress.note("the store is up to date"),
            Self::Copy { to } => copy(app, &to, &tenants).await?,
            Self::Prune { older_than } => prune(app, older_than, &tenants).await?,
            Self::Tenants => print(&(tenants.join("\n") + "\n"))?,
            Self::DeleteTenant { name } => delete_tenant(app, &name, &tenants).await?,
        }
        Ok(Outcome::Done)
    }
}
