//! What a tenant keeps by kind and name: its connectors, agents and saved profiles, and its uploads' names.

use probative_core::Result;

use crate::Store;
use crate::sql::failed;

impl Store {
    /// Stores bytes as they are given. Whoever has a secret in them encrypts them first.
    pub async fn register(&self, kind: &str, name: &str, body: &[u8]) -> Result<()> {
        let upsert = self.scoped(
            "INSERT INTO registrations (tenant, kind, name, sealed) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (tenant, kind, name) DO UPDATE SET sealed = excluded.sealed",
        );
        self.write(upsert.bind(kind).bind(name).bind(body))
            .await
            .map(drop)
    }

    /// Deletes a registration, and returns whether it was there.
    pub async fn unregister(&self, kind: &str, name: &str) -> Result<bool> {
        let sql = "DELETE FROM registrations WHERE tenant = $1 AND kind = $2 AND name = $3";
        Ok(self.write(self.scoped(sql).bind(kind).bind(name)).await? > 0)
    }

    pub async fn registration(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(
            "SELECT sealed FROM registrations WHERE tenant = $1 AND kind = $2 AND name = $3",
        );
        query
            .bind(&self.tenant)
            .bind(kind)
            .bind(name)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Every registration of these kinds, as `(kind, name, body)`.
    pub async fn registrations(&self, kinds: &[&str]) -> Result<Vec<(String, String, Vec<u8>)>> {
        let kinds: Vec<String> = kinds.iter().map(|kind| (*kind).to_owned()).collect();
        let sql = "SELECT kind, name, sealed FROM registrations WHERE tenant = $1 AND kind IN";
        let mut found = self.for_keys(sql, &kinds).await?;
        found.sort();
        Ok(found)
    }
}
