//! The review queues: reading, locking, labelling and undoing.

use axum::Json;
use axum::http::Method;
use jiff::Timestamp;
use probative_app::ReviewDetail;
use probative_core::Disposition;
use probative_triage::live::Resolution;
use probative_triage::live::review::{
    Labelling, Queue, ReviewEntry, ReviewLabels, label_reviews, list_reviews, lock_review,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::chores::Chore;
use crate::costs;
use crate::keys::Scope::{Read, Triage};
use crate::paging::Paging;
use crate::problem::{Answer, Problem};
use crate::requests::within;
use crate::route::{Call, Route};

#[derive(Deserialize, JsonSchema)]
struct ReviewQuery {
    /// `audit` unless given.
    queue: Option<Queue>,
    /// A part of the rule, the host, the severity or the finding's id, in any case.
    #[schemars(length(max = 200))]
    search: Option<String>,
    /// The reviewer who asks, whose own lock is not shown.
    reviewer: Option<String>,
    #[allow(dead_code, reason = "read as Paging")]
    offset: Option<u32>,
    #[allow(dead_code, reason = "read as Paging")]
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct ReviewerQuery {
    /// The reviewer who asks, whose own lock is not shown.
    reviewer: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct WaitingReviews {
    audit: u64,
    approvals: u64,
}

#[derive(Serialize, JsonSchema)]
struct ReviewPage {
    items: Vec<ReviewEntry>,
    next_offset: Option<u32>,
    /// The entries of this queue that fit the search.
    total: u64,
    /// The entries of each queue, whatever the search.
    waiting: WaitingReviews,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviewLockBody {
    /// A random id for each browser tab, since two people may share a key.
    #[schemars(length(min = 1, max = 100))]
    reviewer: String,
}

#[derive(Serialize, JsonSchema)]
struct ReviewLock {
    #[schemars(with = "String")]
    until: Timestamp,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviewLabelsBody {
    #[schemars(length(min = 1, max = 100))]
    reviewer: String,
    #[schemars(length(min = 1, max = 1000))]
    ids: Vec<String>,
    /// Without it, the agent's verdict is accepted, and entries of the audit queue are skipped.
    disposition: Option<Disposition>,
    #[schemars(length(max = 2000))]
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct RestoredReviews {
    restored: Vec<String>,
}

fn no_review() -> Problem {
    Problem::new(404, "there is no such finding to review")
}

fn check_length(text: &str, [least, most]: [usize; 2], key: &str) -> Answer<()> {
    let what = format!("the number of characters in {key}");
    within(Some(text.chars().count()), least..=most, &what)?;
    Ok(())
}

async fn list(call: Call) -> Answer<Json<ReviewPage>> {
    let (offset, limit) = call.query::<Paging>()?.range()?;
    let query: ReviewQuery = call.query()?;
    let search = query.search.unwrap_or_default();
    check_length(&search, [0, 200], "search")?;
    let search = search.trim().to_lowercase();
    let queue = query.queue.unwrap_or_default();
    let reviewer = query.reviewer.as_deref();

    let store = &call.visitor.store;
    let items = list_reviews(store, queue, &search, (offset, limit), reviewer).await?;
    let total = store.count_waiting_reviews(queue.name(), &search).await?;
    let count_all = |queue: Queue| store.count_waiting_reviews(queue.name(), "");
    let waiting = WaitingReviews {
        audit: count_all(Queue::Audit).await?,
        approvals: count_all(Queue::Approvals).await?,
    };
    let end = offset.saturating_add(limit);
    Ok(Json(ReviewPage {
        items,
        next_offset: (u64::from(end) < total).then_some(end),
        total,
        waiting,
    }))
}

async fn detail(call: Call) -> Answer<Json<ReviewDetail>> {
    let ReviewerQuery { reviewer } = call.query()?;
    let store = &call.visitor.store;
    if let Some(review) = store.reviews(std::slice::from_ref(&call.id)).await?.pop() {
        let bytes = store.size_of_decision(&review.decision_id).await?;
        call.visitor.reserve(costs::of_page(bytes)).await?;
    }
    let histories = &call.visitor.server.histories;
    let detail = ReviewDetail::find(store, histories, &call.id, reviewer.as_deref()).await?;
    detail.map(Json).ok_or_else(no_review)
}

async fn lock(call: Call) -> Answer<Json<ReviewLock>> {
    let store = &call.visitor.store;
    let found = store.reviews(std::slice::from_ref(&call.id)).await?;
    if found.is_empty() {
        return Err(no_review());
    }
    let ReviewLockBody { reviewer } = call.json()?;
    check_length(&reviewer, [1, 100], "reviewer")?;
    match lock_review(store, &call.id, &reviewer, &call.visitor.name()).await? {
        Ok(until) => Ok(Json(ReviewLock { until })),
        Err(reason) => Err(Problem::new(409, reason)),
    }
}

async fn label(call: Call) -> Answer<Json<ReviewLabels>> {
    let body: ReviewLabelsBody = call.json()?;
    check_length(&body.reviewer, [1, 100], "reviewer")?;
    check_length(body.note.as_deref().unwrap_or_default(), [0, 2000], "note")?;
    within(Some(body.ids.len()), 1..=1000, "the number of ids")?;
    // PostgreSQL cannot be asked about such a text.
    if body.ids.iter().any(|id| id.contains('\0')) {
        return Err(Problem::new(422, "an id cannot hold a NUL"));
    }
    let labelling = Labelling {
        reviewer: body.reviewer,
        ids: body.ids,
        resolution: Resolution {
            at: Timestamp::now(),
            disposition: body.disposition,
            note: body.note,
            by: Some(call.visitor.name()),
        },
    };
    let labels = label_reviews(&call.visitor.store, labelling).await?;
    call.visitor.wake(Chore::SettleLabels);
    Ok(Json(labels))
}

async fn undo(call: Call) -> Answer<Json<RestoredReviews>> {
    let store = &call.visitor.store;
    let restored = store.undo_label(&call.id).await?;
    if !restored.is_empty() {
        return Ok(Json(RestoredReviews { restored }));
    }
    if store.has_label(&call.id).await? {
        return Err(Problem::new(409, "it is too late to undo this label"));
    }
    Err(Problem::new(404, "there is no such label to undo"))
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            Method::GET,
            "/api/v1/review",
            Read,
            "List a review queue, oldest first",
            list,
        )
        .query::<ReviewQuery>()
        .reply::<ReviewPage>(),
        Route::new(
            Method::GET,
            "/api/v1/review/{id}",
            Read,
            "A finding to review, with similar past findings",
            detail,
        )
        .query::<ReviewerQuery>()
        .reply::<ReviewDetail>(),
        Route::new(
            Method::POST,
            "/api/v1/review/{id}/lock",
            Triage,
            "Take or renew a lock of two minutes",
            lock,
        )
        .body::<ReviewLockBody>()
        .reply::<ReviewLock>(),
        Route::new(
            Method::POST,
            "/api/v1/review/labels",
            Triage,
            "Label findings; it takes effect after five seconds",
            label,
        )
        .body::<ReviewLabelsBody>()
        .reply::<ReviewLabels>(),
        Route::new(
            Method::DELETE,
            "/api/v1/review/labels/{undo_id}",
            Triage,
            "Undo a label that has not taken effect",
            undo,
        )
        .reply::<RestoredReviews>(),
    ]
}
