//! Keeps runs and live triage's records, in SQLite or PostgreSQL, with the same SQL.
//!
//! A [`Store`] is one tenant's view. It writes what it is given: bodies are JSON text that the jobs own and version.

mod context;
mod live;
mod open;
mod results;
mod runs;
mod sql;

pub use context::ContextRow;
pub use live::{ApprovalRow, LiveWrites, PriorRow};
pub use results::{StoredResult, StoredUnit, TaskKey};
pub use runs::{NewRun, Run, RunStatus};

pub const DEFAULT_TENANT: &str = "default";

#[derive(Debug, Clone)]
pub struct Store {
    pool: sqlx::AnyPool,
    tenant: String,
    is_sqlite: bool,
}

impl Store {
    #[must_use]
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self { tenant: tenant.to_owned(), ..self.clone() }
    }

    /// Waits for the connections to close, so that SQLite folds its log back into the one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}
