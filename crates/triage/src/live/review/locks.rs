//! Keeps two people from taking one finding.

use jiff::{SignedDuration, Timestamp};
use probative_core::Result;
use probative_store::{ReviewRow, Store};

const LOCK_LASTS: SignedDuration = SignedDuration::from_mins(2);

/// Why a reviewer could not lock or label a review. The words are the same for an audit as for any other.
pub(super) fn why_not_free(row: Option<&ReviewRow>, reviewer: &str) -> String {
    let Some(row) = row else {
        return "it is no longer in the queue".to_owned();
    };
    if row.state != "waiting" {
        return "it has been labelled already".to_owned();
    }
    match row.taken_by(Some(reviewer), Timestamp::now()) {
        Some(name) => format!("someone else is reviewing it, with the {name}"),
        None => "someone else had it a moment ago; try again".to_owned(),
    }
}

/// Takes or renews a lock. `name` is what others are told. Returns when the lock ends, or else why it was refused.
pub async fn lock_review(
    store: &Store,
    id: &str,
    reviewer: &str,
    name: &str,
) -> Result<Result<Timestamp, String>> {
    let until = Timestamp::now() + LOCK_LASTS;
    if store.lock_review(id, reviewer, name, until).await? {
        return Ok(Ok(until));
    }
    let rows = store.reviews(&[id.to_owned()]).await?;
    Ok(Err(why_not_free(rows.first(), reviewer)))
}
