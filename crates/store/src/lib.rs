//! Keeps runs and live triage's records, in SQLite or PostgreSQL, with the same SQL.
//!
//! A [`Store`] is one tenant's view. It writes what it is given: bodies are JSON text that the jobs own and version.
//! A [`Run`] has [`StoredUnit`]s, and each [`StoredResult`] is taken once, under its [`TaskKey`].

mod context;
mod dispatch;
mod documents;
mod keys;
mod lease;
mod ledger;
mod ledger_counts;
mod live;
mod open;
mod pages;
mod priors;
mod queue;
mod registrations;
mod results;
mod reviewing;
mod reviews;
mod runs;
mod sizes;
mod sql;
mod tenancy;
mod texts;
mod upkeep;
mod uploads;
mod watches;

pub use context::ContextRow;
pub use dispatch::Turn;
pub use keys::KeyRow;
pub use lease::Lease;
pub use ledger::{LabelledRow, LedgerRow, LedgerWrites};
pub use live::{ApprovalRow, ApprovalWrites, LiveWrites, OwedEvent};
pub use pages::named_pages;
pub use priors::{Counted, PriorRow, PriorWrites};
pub use results::{PAGE_BYTES, StoredResult, StoredUnit, TaskKey};
pub use reviewing::HeldLabel;
pub use reviews::{NewReview, ReviewRow, ReviewWrites};
pub use runs::{NewRun, Run, RunStatus};
pub use sizes::SizedUnits;
pub use texts::key_fault;
pub use upkeep::Pruned;
pub use watches::{WatchRow, WatchedRow};

pub const DEFAULT_TENANT: &str = "default";

#[derive(Debug, Clone)]
pub struct Store {
    readers: sqlx::AnyPool,
    /// SQLite takes one writer, and those that wait for it must not use up the readers.
    writers: sqlx::AnyPool,
    tenant: String,
    is_sqlite: bool,
    queued_run: Option<String>,
    /// The id that the next new run takes, if its lease is held already.
    leased_run: Option<String>,
    units: std::ops::Range<u32>,
}

impl Store {
    #[must_use]
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self {
            tenant: tenant.to_owned(),
            ..self.clone()
        }
    }

    /// A view in which the run that is created is this queued one.
    #[must_use]
    pub fn filling(&self, run_id: &str) -> Self {
        Self {
            queued_run: Some(run_id.to_owned()),
            ..self.clone()
        }
    }

    /// A view in which [`Self::for_each_unit`] visits only these units.
    #[must_use]
    pub fn only_units(&self, units: std::ops::Range<u32>) -> Self {
        Self {
            units,
            ..self.clone()
        }
    }

    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    pub fn is_sqlite(&self) -> bool {
        self.is_sqlite
    }

    /// Waits for the connections to close, so that SQLite folds its log back into the one file.
    pub async fn close(&self) {
        // Both refuse work at once, so that a task whose read fails for it cannot record its run as failed.
        let writers_closed = self.writers.close();
        let readers_closed = self.readers.close();
        // Of two connections that close together, each may leave the log to the other.
        readers_closed.await;
        writers_closed.await;
    }
}
