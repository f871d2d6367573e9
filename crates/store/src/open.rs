//! Opening a store, and bringing its tables up to date.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use probative_core::{Error, Message, Result, message, option};
use sqlx::any::AnyPoolOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor};

use crate::sql::failed;
use crate::{DEFAULT_TENANT, Store};

/// A store's version is the number of these that it has had. A released one is never edited.
pub(crate) const MIGRATIONS: [&str; 6] = [
    include_str!("../migrations/0001_runs.sql"),
    include_str!("../migrations/0002_triage.sql"),
    include_str!("../migrations/0003_teams.sql"),
    include_str!("../migrations/0004_deployments.sql"),
    include_str!("../migrations/0005_review.sql"),
    include_str!("../migrations/0006_counted_findings.sql"),
];

/// With a write-ahead log, readers and one writer do not wait for each other, and a killed process loses no commit.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 120000; PRAGMA synchronous = NORMAL; \
                               PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA \
                               wal_autocheckpoint = 25000";

impl Store {
    /// Opens a `postgres://` URL, or a SQLite file, which is made if it is not there.
    pub async fn open(location: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = !["postgres://", "postgresql://"]
            .iter()
            .any(|scheme| location.starts_with(scheme));
        // A database URL may hold a password.
        let shown = if is_sqlite {
            format!("the store {location}")
        } else {
            "the PostgreSQL store".to_owned()
        };
        Self::connect(location, is_sqlite)
            .await
            .map_err(|error| error.at(format!("could not open {shown}")))
    }

    async fn connect(location: &str, is_sqlite: bool) -> Result<Self> {
        let mut options = AnyPoolOptions::new()
            .max_connections(4)
            .test_before_acquire(!is_sqlite);
        let mut url = location.to_owned();
        if is_sqlite {
            url = checked_sqlite_url(Path::new(location)).await?;
            options = options
                .acquire_timeout(Duration::from_secs(150))
                .after_connect(|connection, _| {
                    Box::pin(async { connection.execute(SQLITE_SETTINGS).await.map(drop) })
                });
        }
        let writers = options
            .clone()
            .max_connections(if is_sqlite { 1 } else { 4 })
            .connect(&url)
            .await
            .map_err(failed)?;
        let readers = options.connect_lazy(&url).map_err(failed)?;
        let store = Self {
            readers,
            writers,
            tenant: DEFAULT_TENANT.to_owned(),
            is_sqlite,
            queued_run: None,
            leased_run: None,
            units: 0..u32::MAX,
        };
        store.migrate().await?;
        Ok(store)
    }

    async fn migrate(&self) -> Result<()> {
        const VERSION: &str = "SELECT COALESCE(MAX(version), 0) FROM probative_migrations";
        let found: Option<i64> = sqlx::query_scalar(VERSION)
            .fetch_one(&self.writers)
            .await
            .ok();
        if found == Some(MIGRATIONS.len() as i64) {
            return Ok(());
        }
        if self.is_sqlite && found.is_none() {
            self.prepare_new_sqlite().await?;
        }
        // Two commands may get here at once, so the version is read again under the lock.
        let mut tx = self.begin().await?;
        if !self.is_sqlite {
            tx.execute("SELECT pg_advisory_xact_lock(8470)")
                .await
                .map_err(failed)?;
        }
        tx.execute("CREATE TABLE IF NOT EXISTS probative_migrations (version BIGINT PRIMARY KEY)")
            .await
            .map_err(failed)?;
        let version: i64 = sqlx::query_scalar(VERSION)
            .fetch_one(&mut *tx)
            .await
            .map_err(failed)?;
        if version > MIGRATIONS.len() as i64 {
            return Err(Error::unavailable(format!(
                "it has version {version}, from a newer Probative; upgrade this one"
            )));
        }
        for (number, migration) in (1i64..).zip(MIGRATIONS).skip(version as usize) {
            tx.execute(migration).await.map_err(failed)?;
            let record =
                sqlx::query("INSERT INTO probative_migrations (version) VALUES ($1)").bind(number);
            record.execute(&mut *tx).await.map_err(failed)?;
        }
        if !self.is_sqlite {
            tx.execute(sqlx::AssertSqlSafe(crate::tenancy::row_security()))
                .await
                .map_err(failed)?;
        }
        tx.commit().await.map_err(failed)
    }

    async fn prepare_new_sqlite(&self) -> Result<()> {
        let tables: Vec<String> = sqlx::query_scalar("SELECT name FROM sqlite_master")
            .fetch_all(&self.writers)
            .await
            .map_err(failed)?;
        if !tables.is_empty() && !tables.iter().any(|table| table == "probative_migrations") {
            return Err(Error::input(message![
                "it is another program's database",
                choose_another()
            ]));
        }
        // Changing the journal's mode does not wait for other connections as other statements do.
        let backoff = ConstantBuilder::new()
            .with_delay(Duration::from_millis(20))
            .with_max_times(250)
            .with_jitter();
        let is_busy = |error: &sqlx::Error| {
            error
                .as_database_error()
                .and_then(|error| error.code())
                .is_some_and(|code| code == "5")
        };
        (|| self.writers.execute("PRAGMA journal_mode = WAL"))
            .retry(backoff)
            .when(is_busy)
            .await
            .map(drop)
            .map_err(failed)
    }
}

fn choose_another() -> Message {
    message!["; choose another file with ", option("store")]
}

/// Makes the file if it is missing, and checks that it is a database. A pool would go on retrying
/// one that is not.
async fn checked_sqlite_url(path: &Path) -> Result<String> {
    let path = create_private_file(path)
        .map_err(|error| Error::unavailable(error.to_string()).and(choose_another()))?;
    let url: String = SqliteConnectOptions::new()
        .filename(path)
        .to_url_lossy()
        .into();
    let mut probe = sqlx::AnyConnection::connect(&url).await.map_err(failed)?;
    probe
        .execute("PRAGMA busy_timeout = 120000; PRAGMA schema_version")
        .await
        .map_err(|error| Error::unavailable(error.to_string()).and(choose_another()))?;
    probe.close().await.map_err(failed)?;
    Ok(url)
}

/// Alerts are sensitive, so the file, and any folder made for it, is for its owner alone.
fn create_private_file(path: &Path) -> std::io::Result<std::path::PathBuf> {
    let mut folder = DirBuilder::new();
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    let path = std::path::absolute(path)?;
    // Closing a second handle on an open database would release this process's locks on it.
    if !path.is_file() {
        folder
            .recursive(true)
            .create(path.parent().unwrap_or(&path))?;
        file.create(true).append(true).open(&path)?;
    }
    Ok(path)
}
