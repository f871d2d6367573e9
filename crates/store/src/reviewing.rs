//! What reviewers do: lock, label, undo, and the settling of a label. Each is one conditional update, so of two that
//! compete only one wins, on whichever server.

use jiff::Timestamp;
use probative_core::Result;
use sqlx::AssertSqlSafe;

use crate::sql::{KEYS_AT_ONCE, failed, parse_time, placeholders, time_text};
use crate::texts::without_nul;
use crate::{ApprovalWrites, LiveWrites, ReviewRow, Store};

/// A label for some reviews, which takes effect only once it is settled.
pub struct HeldLabel<'a> {
    pub reviewer: &'a str,
    pub body: &'a str,
    /// Whether it may be given in the audit queue.
    pub suits_audits: bool,
    pub settle_at: Timestamp,
}

/// It holds for a waiting review that nobody but the reviewer `$2` has locked at the time `$3`.
const IS_FREE: &str =
    "state = 'waiting' AND (reviewer IS NULL OR reviewer = $2 OR locked_until <= $3)";

impl Store {
    /// Takes or renews a lock, and lets go of the reviewer's other one. Returns false if the review is not free.
    pub async fn lock_review(
        &self,
        id: &str,
        reviewer: &str,
        name: &str,
        until: Timestamp,
    ) -> Result<bool> {
        let mut tx = self.begin().await?;
        let sql = format!(
            "UPDATE reviews SET reviewer = $2, locked_by = $4, locked_until = $5 \
             WHERE tenant = $1 AND id = $6 AND {IS_FREE}"
        );
        let take = sqlx::query(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(reviewer)
            .bind(time_text(Timestamp::now()))
            .bind(without_nul(name))
            .bind(time_text(until))
            .bind(id);
        let taken = take.execute(&mut *tx).await.map_err(failed)?;
        if taken.rows_affected() == 0 {
            return Ok(false);
        }
        let release = self.scoped(
            "UPDATE reviews SET reviewer = NULL, locked_by = NULL, locked_until = NULL \
             WHERE tenant = $1 AND reviewer = $2 AND id <> $3",
        );
        let release = release.bind(reviewer).bind(id);
        release.execute(&mut *tx).await.map_err(failed)?;
        tx.commit().await.map_err(failed)?;
        Ok(true)
    }

    /// Gives the label to those of the reviews that are free. Returns the id that undoes it, and their ids.
    pub async fn label_reviews(
        &self,
        ids: &[String],
        label: &HeldLabel<'_>,
    ) -> Result<(String, Vec<String>)> {
        let undo_id = uuid::Uuid::new_v4().simple().to_string();
        let mut labelled = Vec::new();
        let mut tx = self.begin().await?;
        for chunk in ids.chunks(KEYS_AT_ONCE) {
            let sql = format!(
                "UPDATE reviews SET state = 'labelled', undo_id = $4, label = $5, settle_at = $6 \
                 WHERE tenant = $1 AND {IS_FREE} AND ($7 = 1 OR queue <> 'audit') AND id IN {} RETURNING id",
                placeholders(1, chunk.len(), 8, "")
            );
            let mut update = sqlx::query_scalar::<_, String>(AssertSqlSafe(sql))
                .bind(&self.tenant)
                .bind(label.reviewer)
                .bind(time_text(Timestamp::now()))
                .bind(&undo_id)
                .bind(label.body)
                .bind(time_text(label.settle_at))
                .bind(i64::from(label.suits_audits));
            for id in chunk {
                update = update.bind(id);
            }
            labelled.extend(update.fetch_all(&mut *tx).await.map_err(failed)?);
        }
        tx.commit().await.map_err(failed)?;
        Ok((undo_id, labelled))
    }

    /// Puts the reviews of a label back in their queue, unless its window has ended. Returns their ids.
    pub async fn undo_label(&self, undo_id: &str) -> Result<Vec<String>> {
        let update = sqlx::query_scalar(
            "UPDATE reviews SET state = 'waiting', undo_id = NULL, label = NULL, settle_at = NULL \
             WHERE tenant = $1 AND undo_id = $2 AND state = 'labelled' AND NOT (settle_at <= $3) RETURNING id",
        );
        update
            .bind(&self.tenant)
            .bind(undo_id)
            .bind(time_text(Timestamp::now()))
            .fetch_all(&mut *self.writer().await?)
            .await
            .map_err(failed)
    }

    /// Whether a review has the label that this id would undo.
    pub async fn has_label(&self, undo_id: &str) -> Result<bool> {
        let sql = "SELECT id FROM reviews WHERE tenant = $1 AND undo_id = $2 LIMIT 1";
        let id: Option<String> = self.value_for_key(sql, undo_id).await?;
        Ok(id.is_some())
    }

    /// When the next undo window ends, if a label waits for one.
    pub async fn next_settling(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT settle_at FROM reviews WHERE tenant = $1 AND settle_at > $2 ORDER BY settle_at LIMIT 1";
        let time: Option<String> = self.value_for_key(sql, "").await?;
        time.as_deref().map(parse_time).transpose()
    }

    /// Some of the reviews whose undo window has ended, oldest first.
    pub async fn reviews_to_settle(&self) -> Result<Vec<ReviewRow>> {
        let query = sqlx::query_as(
            "SELECT * FROM reviews WHERE tenant = $1 AND settle_at <= $2 ORDER BY settle_at LIMIT 1000",
        );
        query
            .bind(&self.tenant)
            .bind(time_text(Timestamp::now()))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Makes the writes of a review's label, and resolves its approval if that is pending. It writes nothing if the
    /// label was undone, or the finding was answered elsewhere.
    pub async fn settle_review(
        &self,
        review: &ReviewRow,
        label: &LiveWrites,
        approval: Option<&ApprovalWrites>,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let claim = self.scoped(
            "UPDATE reviews SET state = 'settled', label = NULL, settle_at = NULL \
             WHERE tenant = $1 AND id = $2 AND undo_id = $3 AND state = 'labelled'",
        );
        let claim = claim.bind(&review.id).bind(&review.undo_id);
        let claimed = claim.execute(&mut *tx).await.map_err(failed)?;
        if claimed.rows_affected() == 0 {
            return Ok(());
        }
        if let Some(approval) = approval {
            self.write_resolution(&mut tx, &review.decision_id, approval)
                .await?;
        }
        self.write_live(&mut tx, label).await?;
        tx.commit().await.map_err(failed)
    }
}
