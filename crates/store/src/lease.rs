//! Locks that one process holds at a time, and that end with it however it ends.

use std::fs::{File, TryLockError};

use probative_core::{Error, ErrorKind, Result, digest};
use sqlx::{AnyConnection, Connection};
use tokio::sync::Mutex;

use crate::Store;
use crate::sql::failed;

/// It is given up when it is dropped.
pub struct Lease(Held);

enum Held {
    /// A locked file beside a SQLite store.
    File { _locked: File },
    /// A session that holds one of PostgreSQL's advisory locks.
    Session(Mutex<AnyConnection>),
}

impl Lease {
    /// Fails if it may have been lost with its connection.
    pub async fn check(&self) -> Result<()> {
        match &self.0 {
            Held::File { .. } => Ok(()),
            Held::Session(session) => session.lock().await.ping().await.map_err(failed),
        }
    }
}

impl Store {
    /// Takes the tenant's lease of this name, unless another holds it.
    pub async fn lease(&self, name: &str) -> Result<Option<Lease>> {
        let key = &digest(&[&self.tenant, name])[..15];
        let mut connection = self.reader().await?;
        if !self.is_sqlite {
            let mut session = connection.detach();
            let lock = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)")
                .bind(i64::from_str_radix(key, 16).unwrap_or_default());
            let is_taken: bool = lock.fetch_one(&mut session).await.map_err(failed)?;
            return Ok(is_taken.then(|| Lease(Held::Session(Mutex::new(session)))));
        }
        let path = sqlx::query_scalar("SELECT file FROM pragma_database_list WHERE name = 'main'");
        let path: String = path.fetch_one(&mut *connection).await.map_err(failed)?;
        let unusable = |error| {
            Error::new(
                ErrorKind::Store,
                "a lock beside the store could not be made",
            )
            .because(error)
        };
        let file = File::create(format!("{path}-lock-{key}")).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lease(Held::File { _locked: file }))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
        }
    }
}
