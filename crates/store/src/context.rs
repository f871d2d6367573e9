//! Statements and business rules.

use jiff::Timestamp;
use probative_core::Result;

use crate::Store;
use crate::sql::{Insert, failed, parse_time, time_text};
use crate::texts::without_nul;

#[derive(Debug, Clone)]
pub struct ContextRow {
    pub id: String,
    pub body: String,
    pub recorded_at: Timestamp,
    pub removed_at: Option<Timestamp>,
    pub added_by: Option<String>,
    pub removed_by: Option<String>,
}

type Columns = (
    String,
    String,
    String,
    Option<String>,
    Option<String>,
    Option<String>,
);

const ENTRIES: Insert = Insert {
    table: "context_entries",
    columns: &["id", "body", "recorded_at", "added_by"],
    on_conflict: "ON CONFLICT (tenant, id) DO UPDATE SET removed_at = NULL, removed_by = NULL, added_by = excluded.added_by",
};

impl Store {
    /// Adds all the `(id, body)` entries, or none. One that is there already stays, and holds again if it was removed.
    pub async fn add_context(
        &self,
        entries: &[(String, String)],
        now: Timestamp,
        by: &str,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        self.insert(&mut tx, &ENTRIES, entries, |row, (id, body)| {
            row.bind(id)
                .bind(body)
                .bind(time_text(now))
                .bind(without_nul(by))
        })
        .await?;
        tx.commit().await.map_err(failed)
    }

    /// Every entry, removed ones too, oldest first.
    pub async fn context(&self) -> Result<Vec<ContextRow>> {
        let query = sqlx::query_as(
            "SELECT id, body, recorded_at, removed_at, added_by, removed_by FROM context_entries \
             WHERE tenant = $1 ORDER BY recorded_at, id",
        );
        let rows: Vec<Columns> = query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter()
            .map(
                |(id, body, recorded_at, removed_at, added_by, removed_by)| {
                    let removed_at = removed_at.as_deref().map(parse_time).transpose()?;
                    Ok(ContextRow {
                        id,
                        body,
                        recorded_at: parse_time(&recorded_at)?,
                        removed_at,
                        added_by,
                        removed_by,
                    })
                },
            )
            .collect()
    }

    /// Ends an entry at `at`, or with `None` erases it. Returns whether there was one to remove.
    pub async fn remove_context(&self, id: &str, at: Option<Timestamp>, by: &str) -> Result<bool> {
        let id = without_nul(id);
        let by = without_nul(by);
        let statement = match at {
            Some(at) => {
                let sql = "UPDATE context_entries SET removed_at = $3, removed_by = $4 \
                           WHERE tenant = $1 AND id = $2 AND removed_at IS NULL";
                self.scoped(sql).bind(id).bind(time_text(at)).bind(by)
            }
            None => {
                let sql = "DELETE FROM context_entries WHERE tenant = $1 AND id = $2";
                self.scoped(sql).bind(id)
            }
        };
        Ok(self.write(statement).await? > 0)
    }
}
