//! Files that were sent to a server.

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::sql::{failed, time_text};

/// The kind of registration that holds a file's name, under its upload's id.
const FILE_NAME: &str = "upload-name-v1";

impl Store {
    /// Stores a file. An id that is there already keeps its bytes, and counts as new.
    pub async fn add_upload(&self, id: &str, extension: &str, body: Vec<u8>) -> Result<()> {
        // Sent again with its bytes, a file would be in memory both as it was and as it is.
        let now = time_text(Timestamp::now());
        let renew = self.scoped("UPDATE uploads SET created_at = $3 WHERE tenant = $1 AND id = $2");
        if self.write(renew.bind(id).bind(&now)).await? > 0 {
            return Ok(());
        }
        let upsert = self.scoped(
            "INSERT INTO uploads (tenant, id, extension, body, created_at) VALUES ($1, $2, $3, \
             $4, $5) ON CONFLICT (tenant, id) DO UPDATE SET created_at = excluded.created_at",
        );
        // A statement that is kept would keep its copy of the file too.
        let upsert = upsert
            .persistent(false)
            .bind(id)
            .bind(extension)
            .bind(body)
            .bind(now);
        self.write(upsert).await?;
        Ok(())
    }

    /// Deletes an upload, and returns whether it was there.
    pub async fn delete_upload(&self, id: &str) -> Result<bool> {
        let delete = self.scoped("DELETE FROM uploads WHERE tenant = $1 AND id = $2");
        let deleted = self.write(delete.bind(id)).await?;
        self.drop_names_without_upload().await?;
        Ok(deleted > 0)
    }

    /// Each upload's id and its size in bytes.
    pub async fn uploads(&self) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT id, CAST(LENGTH(body) AS BIGINT) FROM uploads WHERE tenant = $1",
        );
        query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// An upload's extension and its bytes.
    pub async fn upload(&self, id: &str) -> Result<Option<(String, Vec<u8>)>> {
        let query =
            sqlx::query_as("SELECT extension, body FROM uploads WHERE tenant = $1 AND id = $2");
        query
            .bind(&self.tenant)
            .bind(id)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Deletes the older uploads, and returns their number.
    pub async fn drop_uploads(&self, before: Timestamp) -> Result<u64> {
        let delete = self.scoped("DELETE FROM uploads WHERE tenant = $1 AND created_at < $2");
        let deleted = self.write(delete.bind(time_text(before))).await?;
        self.drop_names_without_upload().await?;
        Ok(deleted)
    }

    /// Keeps the name under which an upload was last sent.
    pub async fn name_upload(&self, id: &str, name: &str) -> Result<()> {
        self.register(FILE_NAME, id, name.as_bytes()).await
    }

    pub async fn upload_name(&self, id: &str) -> Result<Option<String>> {
        let name = self.registration(FILE_NAME, id).await?;
        Ok(name.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn drop_names_without_upload(&self) -> Result<()> {
        let delete = self.scoped(
            "DELETE FROM registrations WHERE tenant = $1 AND kind = $2 AND name NOT IN (SELECT id \
             FROM uploads WHERE tenant = $1)",
        );
        self.write(delete.bind(FILE_NAME)).await?;
        Ok(())
    }
}
