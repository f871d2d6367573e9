//! The review queues: what enters and leaves them, and how they are read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::Result;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, FromRow, Row};

use crate::Store;
use crate::sql::{Insert, Tx, failed, parse_time, time_text};
use crate::texts::without_nul;

/// A finding that enters a queue.
#[derive(Debug)]
pub struct NewReview {
    pub id: String,
    pub decision_id: String,
    /// `audit` or `approvals`.
    pub queue: &'static str,
    /// Without an approval to answer, it enters only if its finding has no label.
    pub has_approval: bool,
    pub place: String,
    pub signature: String,
    pub words: String,
    pub body: String,
}

/// By finding: what its latest decision puts in a queue, if anything.
pub type ReviewWrites = BTreeMap<String, Option<NewReview>>;

#[derive(Debug)]
pub struct ReviewRow {
    pub id: String,
    pub finding_id: String,
    pub decision_id: String,
    pub queue: String,
    /// `waiting`, `labelled` or `settled`.
    pub state: String,
    pub body: String,
    reviewer: Option<String>,
    locked_by: Option<String>,
    locked_until: Option<String>,
    pub(crate) undo_id: Option<String>,
    /// The label that waits for its undo window to end.
    pub label: Option<String>,
}

impl ReviewRow {
    /// Who has its lock at this time, unless it is `reviewer`.
    pub fn taken_by(&self, reviewer: Option<&str>, now: Timestamp) -> Option<&str> {
        let is_live = self.locked_until > Some(time_text(now));
        let is_own = self.reviewer.as_deref() == reviewer;
        self.locked_by.as_deref().filter(|_| is_live && !is_own)
    }
}

impl FromRow<'_, AnyRow> for ReviewRow {
    fn from_row(row: &AnyRow) -> Result<Self, sqlx::Error> {
        Ok(Self {
            id: row.try_get("id")?,
            finding_id: row.try_get("finding_id")?,
            decision_id: row.try_get("decision_id")?,
            queue: row.try_get("queue")?,
            state: row.try_get("state")?,
            body: row.try_get("body")?,
            reviewer: row.try_get("reviewer")?,
            locked_by: row.try_get("locked_by")?,
            locked_until: row.try_get("locked_until")?,
            undo_id: row.try_get("undo_id")?,
            label: row.try_get("label")?,
        })
    }
}

const REVIEWS: Insert = Insert {
    table: "reviews",
    columns: &[
        "finding_id",
        "id",
        "decision_id",
        "queue",
        "state",
        "place",
        "signature",
        "words",
        "body",
    ],
    // A finding that is decided again is read again. Only a label takes it out of the audit queue.
    on_conflict: "ON CONFLICT (tenant, finding_id) DO UPDATE SET id = excluded.id, decision_id = excluded.decision_id, \
                  queue = CASE WHEN reviews.queue = 'audit' AND reviews.state <> 'settled' THEN 'audit' \
                  ELSE excluded.queue END, state = excluded.state, place = excluded.place, \
                  signature = excluded.signature, words = excluded.words, body = excluded.body, \
                  undo_id = NULL, label = NULL, settle_at = NULL WHERE reviews.id <> excluded.id",
};
const WAITING_WITH_WORDS: &str = "FROM reviews WHERE tenant = $1 AND queue = $2 AND state = 'waiting' \
                                  AND ($3 = '%%' OR words LIKE $3 ESCAPE '!')";

/// The pattern of the texts that hold `search`, in which no character is a wildcard.
fn containing(search: &str) -> String {
    let escaped = without_nul(search)
        .replace('!', "!!")
        .replace('%', "!%")
        .replace('_', "!_");
    format!("%{escaped}%")
}

impl Store {
    pub(crate) async fn write_reviews(&self, tx: &mut Tx, writes: &ReviewWrites) -> Result<()> {
        let mut entering = Vec::new();
        let mut superseded = Vec::new();
        let mut without_approval = Vec::new();
        for (finding, review) in writes {
            let Some(review) = review else {
                superseded.push(finding);
                continue;
            };
            entering.push((finding, review));
            if !review.has_approval {
                without_approval.push(finding);
            }
        }
        let drop = "DELETE FROM reviews WHERE tenant = $1 AND queue <> 'audit' AND state <> 'settled' \
                    AND finding_id IN";
        self.execute_for_keys(tx, drop, &superseded).await?;
        self.insert(tx, &REVIEWS, &entering, |row, (finding, review)| {
            row.bind(*finding)
                .bind(&review.id)
                .bind(&review.decision_id)
                .bind(review.queue)
                .bind("waiting")
                .bind(&review.place)
                .bind(&review.signature)
                .bind(&review.words)
                .bind(&review.body)
        })
        .await?;
        let settle_labelled = "UPDATE reviews SET state = 'settled' WHERE tenant = $1 AND EXISTS (SELECT 1 FROM \
                               live_labels b WHERE b.tenant = $1 AND b.finding_id = reviews.finding_id) \
                               AND finding_id IN";
        self.execute_for_keys(tx, settle_labelled, &without_approval)
            .await
    }

    /// Takes findings that were answered elsewhere out of their queues. A label that could still be undone is dropped.
    pub(crate) async fn end_reviews(&self, tx: &mut Tx, finding_ids: &[&String]) -> Result<()> {
        let sql = "UPDATE reviews SET state = 'settled', label = NULL, settle_at = NULL WHERE tenant = $1 \
                   AND state <> 'settled' AND finding_id IN";
        self.execute_for_keys(tx, sql, finding_ids).await
    }

    /// Those of the reviews that exist.
    pub async fn reviews(&self, ids: &[String]) -> Result<Vec<ReviewRow>> {
        self.for_keys("SELECT * FROM reviews WHERE tenant = $1 AND id IN", ids)
            .await
    }

    /// A page of what waits in a queue and has `search` among its words, in the queue's order.
    pub async fn waiting_reviews(
        &self,
        queue: &str,
        search: &str,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ReviewRow>> {
        let sql = format!("SELECT * {WAITING_WITH_WORDS} ORDER BY place LIMIT $4 OFFSET $5");
        sqlx::query_as(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(queue)
            .bind(containing(search))
            .bind(i64::from(limit))
            .bind(i64::from(offset))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    pub async fn count_waiting_reviews(&self, queue: &str, search: &str) -> Result<u64> {
        let sql = format!("SELECT COUNT(*) {WAITING_WITH_WORDS}");
        let reviews: i64 = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(queue)
            .bind(containing(search))
            .fetch_one(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(reviews as u64)
    }

    /// The bodies of the decision and of the label of a signature's latest settled reviews, newest first.
    pub async fn settled_reviews(
        &self,
        signature: &str,
        limit: u32,
    ) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT d.body, b.body FROM (SELECT finding_id, decision_id, place FROM reviews WHERE tenant = $1 \
             AND signature = $2 AND state = 'settled' ORDER BY place DESC LIMIT $3) r \
             CROSS JOIN live_decisions d CROSS JOIN live_labels b \
             WHERE d.tenant = $1 AND d.id = r.decision_id AND b.tenant = $1 AND b.finding_id = r.finding_id \
             ORDER BY r.place DESC",
        );
        query
            .bind(&self.tenant)
            .bind(signature)
            .bind(i64::from(limit))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// The `(finding, id, created_at)` of each pending approval that is in no queue, as it is older than the queues.
    pub async fn approvals_without_review(&self) -> Result<Vec<(String, String, Timestamp)>> {
        let query = sqlx::query_as(
            "SELECT a.finding_id, a.id, a.created_at FROM approvals a WHERE a.tenant = $1 AND a.status = 'pending' \
             AND NOT EXISTS (SELECT 1 FROM reviews r WHERE r.tenant = $1 AND r.finding_id = a.finding_id)",
        );
        let rows: Vec<(String, String, String)> = query
            .bind(&self.tenant)
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        rows.into_iter()
            .map(|(finding, id, created_at)| Ok((finding, id, parse_time(&created_at)?)))
            .collect()
    }
}
