//! API keys, which are kept only as hashes, and the audit log.

use jiff::Timestamp;
use probative_core::Result;
use serde::Serialize;
use sqlx::AssertSqlSafe;

use crate::Store;
use crate::sql::{failed, new_id, parse_time, time_text};

#[derive(Debug, Clone, Serialize)]
pub struct KeyRow {
    pub id: String,
    pub tenant: String,
    pub scopes: Vec<String>,
    pub label: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

/// The columns that `select_keys` reads, in its order.
type KeyColumns = (
    String,
    String,
    Option<String>,
    String,
    Option<String>,
    Option<String>,
);

impl Store {
    /// Stores a key, and creates its tenant if that is new.
    pub async fn add_key(&self, key: &KeyRow, hash: &str) -> Result<()> {
        self.write(self.scoped("INSERT INTO tenants (tenant) VALUES ($1) ON CONFLICT DO NOTHING"))
            .await?;
        let insert = self.scoped(
            "INSERT INTO api_keys (tenant, id, hash, scopes, label, \
                                  created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let insert = insert
            .bind(&key.id)
            .bind(hash)
            .bind(key.scopes.join(" "))
            .bind(&key.label)
            .bind(time_text(key.created_at))
            .bind(key.expires_at.map(time_text));
        self.write(insert).await?;
        Ok(())
    }

    fn key_from(&self, columns: KeyColumns) -> Result<KeyRow> {
        let (id, scopes, label, created_at, expires_at, revoked_at) = columns;
        Ok(KeyRow {
            id,
            tenant: self.tenant.clone(),
            scopes: scopes.split(' ').map(str::to_owned).collect(),
            label,
            created_at: parse_time(&created_at)?,
            expires_at: expires_at.as_deref().map(parse_time).transpose()?,
            revoked_at: revoked_at.as_deref().map(parse_time).transpose()?,
        })
    }

    async fn select_keys(&self, condition: &'static str, value: &str) -> Result<Vec<KeyRow>> {
        let sql = format!(
            "SELECT id, scopes, label, created_at, expires_at, revoked_at FROM api_keys WHERE \
             tenant = $1 AND {condition}"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(value);
        let rows = query
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter().map(|row| self.key_from(row)).collect()
    }

    pub async fn keys(&self) -> Result<Vec<KeyRow>> {
        self.select_keys("id <> $2 ORDER BY created_at, id", "")
            .await
    }

    pub async fn key_with_hash(&self, hash: &str) -> Result<Option<KeyRow>> {
        Ok(self.select_keys("hash = $2", hash).await?.pop())
    }

    /// Returns whether there is such a key.
    pub async fn revoke_key(&self, id: &str) -> Result<bool> {
        let update = self.scoped(
            "UPDATE api_keys SET revoked_at = COALESCE(revoked_at, $3) WHERE \
                         tenant = $1 AND id = $2",
        );
        let update = update.bind(id).bind(time_text(Timestamp::now()));
        Ok(self.write(update).await? > 0)
    }

    pub async fn audit(&self, body: &str) -> Result<()> {
        let id = format!("{}-{}", time_text(Timestamp::now()), new_id());
        let insert = self.scoped("INSERT INTO audit_log (tenant, id, body) VALUES ($1, $2, $3)");
        self.write(insert.bind(id).bind(body)).await?;
        Ok(())
    }

    /// The entries of the audit log as `(id, body)`, newest first.
    pub async fn audit_log(&self, offset: u32, limit: u32) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT id, body FROM audit_log WHERE tenant = $1 ORDER BY id DESC LIMIT $2 OFFSET $3",
        );
        query
            .bind(&self.tenant)
            .bind(i64::from(limit))
            .bind(i64::from(offset))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }
}
