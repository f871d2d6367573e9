//! What the queries share.

use jiff::Timestamp;
use probative_core::{Error, ErrorKind, Result};
use sqlx::any::AnyArguments;
use sqlx::pool::PoolConnection;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Transaction};

use crate::Store;
use crate::texts::without_nul;

pub(crate) type Statement<'a> = Query<'a, Any, AnyArguments>;
pub(crate) type Tx = Transaction<'static, Any>;

/// Rows in one statement. SQLite takes quadratic time to prepare one with many numbered parameters.
pub(crate) const ROWS_AT_ONCE: usize = 32;
pub(crate) const KEYS_AT_ONCE: usize = 4 * ROWS_AT_ONCE;

pub(crate) fn failed(error: sqlx::Error) -> Error {
    Error::new(ErrorKind::Store, "the store failed").because(error)
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

/// A time as text that sorts as the times do.
pub(crate) fn time_text(time: Timestamp) -> String {
    format!("{time:.6}")
}

pub(crate) fn parse_time(text: &str) -> Result<Timestamp> {
    text.parse().map_err(|error: jiff::Error| {
        Error::unavailable("the store holds a damaged time").because(error)
    })
}

/// The placeholders of several rows, such as `($1, $2), ($3, $4)`, numbered from `first`.
pub(crate) fn placeholders(rows: usize, width: usize, first: usize, prefix: &str) -> String {
    let row = |row: usize| {
        (0..width)
            .map(|column| format!("${}", first + row * width + column))
            .collect::<Vec<_>>()
            .join(", ")
    };
    (0..rows)
        .map(|index| format!("({prefix}{})", row(index)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// An insert of many rows. The tenant is the first column, and `columns` are the rest.
pub(crate) struct Insert {
    pub table: &'static str,
    pub columns: &'static [&'static str],
    pub on_conflict: &'static str,
}

impl Store {
    /// Starts a transaction that will write. SQLite must know at once, or it cannot wait for another writer.
    pub(crate) async fn begin(&self) -> Result<Tx> {
        let begin = if self.is_sqlite {
            "BEGIN IMMEDIATE"
        } else {
            "BEGIN"
        };
        let mut tx = self.writers.begin_with(begin).await.map_err(failed)?;
        self.enter(&mut tx, true).await?;
        Ok(tx)
    }

    /// Tells PostgreSQL's row-level security whose rows may be seen. Every use of a connection begins with this.
    pub(crate) async fn enter(
        &self,
        connection: &mut AnyConnection,
        for_transaction: bool,
    ) -> Result<()> {
        if !self.is_sqlite {
            let set = sqlx::query("SELECT set_config('probative.tenant', $1, $2)")
                .bind(&self.tenant)
                .bind(for_transaction);
            set.execute(connection).await.map_err(failed)?;
        }
        Ok(())
    }

    async fn connection(&self, pool: &AnyPool) -> Result<PoolConnection<Any>> {
        let mut connection = pool.acquire().await.map_err(failed)?;
        self.enter(&mut connection, false).await?;
        Ok(connection)
    }

    pub(crate) async fn reader(&self) -> Result<PoolConnection<Any>> {
        self.connection(&self.readers).await
    }

    pub(crate) async fn writer(&self) -> Result<PoolConnection<Any>> {
        self.connection(&self.writers).await
    }

    /// A statement whose `$1` is the tenant.
    pub(crate) fn scoped(&self, sql: &'static str) -> Statement<'static> {
        sqlx::query(sql).bind(&self.tenant)
    }

    /// Runs a statement, and returns the number of rows that it changed.
    pub(crate) async fn write(&self, statement: Statement<'_>) -> Result<u64> {
        let mut connection = self.writer().await?;
        let outcome = statement.execute(&mut *connection).await.map_err(failed)?;
        Ok(outcome.rows_affected())
    }

    pub(crate) async fn insert<T>(
        &self,
        tx: &mut Tx,
        insert: &Insert,
        rows: &[T],
        bind: impl for<'a> Fn(Statement<'a>, &T) -> Statement<'a>,
    ) -> Result<()> {
        for chunk in rows.chunks(ROWS_AT_ONCE) {
            let Insert {
                table,
                columns,
                on_conflict,
            } = insert;
            let values = placeholders(chunk.len(), columns.len(), 2, "$1, ");
            let sql = format!(
                "INSERT INTO {table} (tenant, {}) VALUES {values} {on_conflict}",
                columns.join(", ")
            );
            let mut statement = sqlx::query(AssertSqlSafe(sql)).bind(&self.tenant);
            for row in chunk {
                statement = bind(statement, row);
            }
            statement.execute(&mut **tx).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Runs `sql`, which writes, has the tenant as `$1` and ends in `IN`, for all the keys.
    pub(crate) async fn execute_for_keys(
        &self,
        tx: &mut Tx,
        sql: &'static str,
        keys: &[&String],
    ) -> Result<()> {
        for chunk in keys.chunks(KEYS_AT_ONCE) {
            let sql = format!("{sql} {}", placeholders(1, chunk.len(), 2, ""));
            let mut statement = sqlx::query(AssertSqlSafe(sql)).bind(&self.tenant);
            for key in chunk {
                statement = statement.bind(*key);
            }
            statement.execute(&mut **tx).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Reads one value with `sql`, which has the tenant as `$1` and the key as `$2`.
    pub(crate) async fn value_for_key<T>(&self, sql: &'static str, key: &str) -> Result<Option<T>>
    where
        T: Send + Unpin,
        (T,): for<'r> sqlx::FromRow<'r, sqlx::any::AnyRow>,
    {
        sqlx::query_scalar(sql)
            .bind(&self.tenant)
            .bind(without_nul(key))
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Runs `sql`, which has the tenant as `$1` and ends in `IN`, for all the keys.
    pub(crate) async fn for_keys<T>(&self, sql: &'static str, keys: &[String]) -> Result<Vec<T>>
    where
        T: for<'r> sqlx::FromRow<'r, sqlx::any::AnyRow> + Send + Unpin,
    {
        // PostgreSQL refuses a NUL even in a question, and no row there can have one.
        let may_exist = |key: &&String| self.is_sqlite || !key.contains('\0');
        let mut keys: Vec<&String> = keys.iter().filter(may_exist).collect();
        // In this order, keys that share a page of an index are asked for while it is still in the cache.
        keys.sort_unstable();
        let mut rows = Vec::new();
        for chunk in keys.chunks(KEYS_AT_ONCE) {
            let sql = format!("{sql} {}", placeholders(1, chunk.len(), 2, ""));
            let mut query = sqlx::query_as(AssertSqlSafe(sql)).bind(&self.tenant);
            for key in chunk {
                query = query.bind(*key);
            }
            let found = query
                .fetch_all(&mut *self.reader().await?)
                .await
                .map_err(failed)?;
            rows.extend(found);
        }
        Ok(rows)
    }
}
