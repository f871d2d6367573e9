//! `probative store`.

use std::time::Duration;

use clap::Subcommand;
use indicatif::HumanBytes;
use jiff::Timestamp;
use probative_app::App;
use probative_core::text::{count, plural, quoted};
use probative_core::{Error, Result};
use probative_store::Pruned;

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
    /// Delete every tenant's older runs, uploads, live decisions and audit entries, and shrink a SQLite file
    Prune {
        /// Such as 180d. A number without a unit is seconds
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

fn describe(pruned: &Pruned) -> String {
    let audit_entries = if pruned.audit_entries == 1 {
        "1 audit entry".to_owned()
    } else {
        format!("{} audit entries", count(pruned.audit_entries))
    };
    let mut text = format!(
        "deleted {}, {}, {}, {} and {audit_entries}",
        plural(pruned.runs, "run"),
        plural(pruned.live_decisions, "live decision"),
        plural(pruned.settled_approvals, "settled approval"),
        plural(pruned.uploads, "upload"),
    );
    if pruned.kept_decisions > 0 {
        let kept = plural(pruned.kept_decisions, "live decision");
        text += &format!("; kept {kept} with a pending approval");
    }
    text
}

/// What was deleted stays deleted if this fails, as it does on a full disk, so that is only a warning.
async fn give_space_back(app: &App) {
    match app.store.compact().await {
        Ok(Some(bytes)) => {
            let size = HumanBytes(bytes);
            app.progress.note(&format!("the store is {size} smaller"));
        }
        Ok(None) => app.progress.note(
            "PostgreSQL will reuse the space; VACUUM FULL gives it back, and locks each table meanwhile",
        ),
        Err(error) => app.progress.warn(&format!(
            "the store will reuse the space, but could not be shrunk: {error}"
        )),
    }
}

async fn prune(app: &App, older_than: Duration, tenants: &[String]) -> Result<()> {
    let before = Timestamp::now().checked_sub(older_than);
    let before = before.map_err(|_| Error::input("--older-than is too long"))?;
    app.progress
        .note(&format!("deleting what is from before {before:.0}"));
    for tenant in tenants {
        let pruned = app.store.for_tenant(tenant).prune(before).await?;
        app.progress
            .note(&format!("{tenant}: {}", describe(&pruned)));
    }
    give_space_back(app).await;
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
    app.store.for_tenant(name).delete_tenant().await?;
    give_space_back(app).await;
    Ok(())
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
