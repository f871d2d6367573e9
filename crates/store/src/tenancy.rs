//! Keeps tenants apart in PostgreSQL, and lists, deletes and copies them.

use futures::TryStreamExt;
use probative_core::{Error, Result};
use sqlx::any::{AnyRow, AnyTypeInfoKind};
use sqlx::{AssertSqlSafe, Column, Row, ValueRef};

use crate::Store;
use crate::sql::{Statement, Tx, failed};

/// Every table that has a tenant, each after those that it refers to.
pub(crate) const TABLES: [&str; 26] = [
    "tenants",
    "runs",
    "run_parts",
    "units",
    "results",
    "renderings",
    "context_entries",
    "live_decisions",
    "priors",
    "duplicate_cache",
    "approvals",
    "outbox",
    "api_keys",
    "run_requests",
    "registrations",
    "uploads",
    "audit_log",
    "dispatches",
    "deployments",
    "deployment_events",
    "ledger",
    "live_labels",
    "watches",
    "watched_alerts",
    "reviews",
    "counted_findings",
];

/// The statements that show each tenant only its own rows. With no tenant set, no row matches.
pub(crate) fn row_security() -> String {
    let secure = |table: &str| {
        format!(
            "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; ALTER TABLE {table} FORCE ROW \
             LEVEL SECURITY; DROP POLICY IF EXISTS own_tenant ON {table}; CREATE POLICY \
             own_tenant ON {table} USING (tenant = current_setting('probative.tenant', true));"
        )
    };
    let listing = "DROP POLICY IF EXISTS listing ON tenants; CREATE POLICY listing ON tenants \
                   FOR SELECT USING (current_setting('probative.listing', true) = 'on')";
    TABLES.map(secure).concat() + listing
}

fn bind_all<'a>(mut statement: Statement<'a>, row: &AnyRow) -> Result<Statement<'a>, sqlx::Error> {
    for at in 0..row.len() {
        statement = match row.try_get_raw(at)?.type_info().kind() {
            AnyTypeInfoKind::Blob => statement.bind(row.try_get::<Vec<u8>, _>(at)?),
            AnyTypeInfoKind::BigInt | AnyTypeInfoKind::Integer => {
                statement.bind(row.try_get::<i64, _>(at)?)
            }
            _ => statement.bind(row.try_get::<Option<String>, _>(at)?),
        };
    }
    Ok(statement)
}

impl Store {
    /// The names of all tenants. It is the one thing that is read across them.
    pub async fn tenants(&self) -> Result<Vec<String>> {
        let mut tx = self.readers.begin().await.map_err(failed)?;
        if !self.is_sqlite {
            sqlx::query("SELECT set_config('probative.listing', 'on', true)")
                .execute(&mut *tx)
                .await
                .map_err(failed)?;
        }
        sqlx::query_scalar("SELECT tenant FROM tenants ORDER BY tenant")
            .fetch_all(&mut *tx)
            .await
            .map_err(failed)
    }

    /// Whether the database's role is one to which row-level security does not apply.
    pub async fn bypasses_row_security(&self) -> Result<bool> {
        if self.is_sqlite {
            return Ok(false);
        }
        let sql = "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user";
        sqlx::query_scalar(sql)
            .fetch_one(&self.readers)
            .await
            .map_err(failed)
    }

    pub async fn delete_tenant(&self) -> Result<()> {
        let mut tx = self.begin().await?;
        for table in TABLES.into_iter().rev() {
            // The default tenant is emptied, but always exists.
            if table == "tenants" && self.tenant == crate::DEFAULT_TENANT {
                continue;
            }
            let sql = format!("DELETE FROM {table} WHERE tenant = $1");
            let delete = sqlx::query(AssertSqlSafe(sql)).bind(&self.tenant);
            delete.execute(&mut *tx).await.map_err(failed)?;
        }
        tx.commit().await.map_err(failed)
    }

    async fn copy_table(
        source: &mut Tx,
        target: &mut Tx,
        table: &str,
        tenant: &str,
    ) -> Result<u64, sqlx::Error> {
        let select = format!("SELECT * FROM {table} WHERE tenant = $1");
        let mut rows = sqlx::query(AssertSqlSafe(select))
            .bind(tenant)
            .fetch(&mut **source);
        let mut copied = 0;
        while let Some(row) = rows.try_next().await? {
            let names: Vec<&str> = row.columns().iter().map(Column::name).collect();
            let places: Vec<String> = (1..=names.len())
                .map(|number| format!("${number}"))
                .collect();
            let sql = format!(
                "INSERT INTO {table} ({}) VALUES ({}) ON CONFLICT DO NOTHING",
                names.join(", "),
                places.join(", ")
            );
            bind_all(sqlx::query(AssertSqlSafe(sql)), &row)?
                .execute(&mut **target)
                .await?;
            copied += 1;
        }
        Ok(copied)
    }

    /// Copies every tenant into a store that has no runs and no keys: all of them, or nothing.
    pub async fn copy_to(&self, other: &Self, advance: impl Fn(u64)) -> Result<u64> {
        for name in other.tenants().await? {
            let tenant = other.for_tenant(&name);
            if !tenant.runs().await?.is_empty() || !tenant.keys().await?.is_empty() {
                return Err(Error::input(
                    "the store to copy into is in use already; name an empty database",
                ));
            }
        }
        let tenants = self.tenants().await?;
        let mut source = self.begin().await?;
        let mut target = other.begin().await?;
        let mut total = 0;
        for tenant in &tenants {
            self.for_tenant(tenant).enter(&mut source, true).await?;
            other.for_tenant(tenant).enter(&mut target, true).await?;
            for table in TABLES {
                let copied = Self::copy_table(&mut source, &mut target, table, tenant)
                    .await
                    .map_err(failed)?;
                advance(copied);
                total += copied;
            }
        }
        target.commit().await.map_err(failed)?;
        Ok(total)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_table_of_the_migrations_is_a_tenants() {
        let sql = crate::open::MIGRATIONS.concat();
        let mut made: Vec<&str> = sql
            .split("CREATE TABLE ")
            .skip(1)
            .filter_map(|rest| rest.split(' ').next())
            .collect();
        let mut listed = super::TABLES.to_vec();
        made.sort_unstable();
        listed.sort_unstable();
        assert_eq!(made, listed);
    }
}
