//! Locks that one process holds at a time, and that end with it however it ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use probative_core::{Error, ErrorKind, Result, digest};
use sqlx::{AnyConnection, Connection};
use tokio::sync::Mutex;

use crate::Store;
use crate::sql::{failed, new_id};

const ABANDONED: &str = "its command ended before the run did";

/// It is given up when it is dropped.
pub struct Lease(Held);

enum Held {
    /// A locked file beside a SQLite store.
    File { _locked: LockFile },
    /// A session that holds one of PostgreSQL's advisory locks.
    Session(Mutex<AnyConnection>),
}

/// It is removed when it is given up, so that a store's folder does not gain a file for each run.
struct LockFile {
    file: File,
    path: PathBuf,
}

impl LockFile {
    fn take(path: PathBuf) -> io::Result<Option<Self>> {
        loop {
            let file = File::create(&path)?;
            match file.try_lock() {
                Ok(()) if is_at(&file, &path)? => return Ok(Some(Self { file, path })),
                // Its last holder removed it after it was opened here, so a lock on it keeps nobody out.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // A file that is left behind does no harm, and closing it unlocks it too.
        #[cfg(unix)]
        let _ = std::fs::remove_file(&self.path);
        let _ = self.file.unlock();
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    match path.metadata() {
        Ok(named) => Ok(named.ino() == file.metadata()?.ino()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// Here a lock's file is never removed.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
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
        let locked = LockFile::take(format!("{path}-lock-{key}").into()).map_err(unusable)?;
        Ok(locked.map(|locked| Lease(Held::File { _locked: locked })))
    }

    /// Takes the lease that a process holds while it works on a run, unless another holds it.
    pub async fn lease_run(&self, run_id: &str) -> Result<Option<Lease>> {
        self.lease(&format!("run {run_id}")).await
    }

    /// A view that creates one run, with that run's lease. The run is thus never seen without a holder.
    pub async fn lease_new_run(&self) -> Result<(Self, Lease)> {
        let run_id = new_id();
        let Some(lease) = self.lease_run(&run_id).await? else {
            return Err(Error::unavailable("a new run's id is in use; try again"));
        };
        let view = Self {
            leased_run: Some(run_id),
            ..self.clone()
        };
        Ok((view, lease))
    }

    /// Records as failed each run whose command was killed.
    ///
    /// A run that a server was asked for is left for a server to finish. So is one that workers were handed, since
    /// they go on without the command.
    pub async fn fail_abandoned_runs(&self) -> Result<()> {
        let query = sqlx::query_scalar(
            "SELECT id FROM runs WHERE tenant = $1 AND status = 'running' AND id NOT IN (SELECT \
             run_id FROM run_requests WHERE tenant = $1) AND id NOT IN (SELECT run_id FROM \
             dispatches WHERE tenant = $1 AND halt IS NULL)",
        );
        let running: Vec<String> = query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        for run_id in running {
            let Some(_lease) = self.lease_run(&run_id).await? else {
                continue;
            };
            let update = self.scoped(
                "UPDATE runs SET status = 'failed', reason = $3 WHERE tenant = $1 AND id = $2 AND \
                 status = 'running'",
            );
            self.write(update.bind(&run_id).bind(ABANDONED)).await?;
        }
        Ok(())
    }
}
