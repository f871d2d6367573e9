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

impl Store {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let tenants = app.store.tenants().await?;
        match self {
            Self::Migrate => app.progress.note("the store is up to date"),
            Self::Copy { to } => {
                let target = probative_store::Store::open(&to).await?;
                app.progress.begin("copying", 0, None);
                let copied = app
                    .store
                    .copy_to(&target, |rows| app.progress.advance(rows))
                    .await;
                target.close().await;
                app.progress.note(&format!(
                    "copied {} of {}",
                    plural(copied?, "row"),
                    plural(tenants.len() as u64, "tenant")
                ));
            }
            Self::Prune { older_than } => {
                for tenant in &tenants {
                    let runs = app
                        .store
                        .for_tenant(tenant)
                        .prune(Timestamp::now() - older_than)
                        .await?;
                    app.progress
                        .note(&format!("{tenant}: deleted {}", plural(runs, "run")));
                }
            }
            Self::Tenants => print(&(tenants.join("\n") + "\n"))?,
            Self::DeleteTenant { name } if tenants.contains(&name) => {
                app.store.for_tenant(&name).delete_tenant().await?
            }
            Self::DeleteTenant { name } => {
                return Err(Error::input(format!(
                    "there is no tenant {}; there are {}",
                    quoted(&name),
                    tenants.join(", ")
                )));
            }
        }
        Ok(Outcome::Done)
    }
}
