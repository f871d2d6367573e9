//! The log of reviews, which shows when a notable was closed.

use std::collections::HashMap;

use probative_core::Result;

use super::job::Job;
use crate::api::Api;
use crate::record::Reader;

const SEARCH: &str = "| inputlookup incident_review_lookup | table rule_id time status";

struct Review {
    /// The time, in seconds since 1970.
    time: f64,
    status: Box<str>,
}

impl Review {
    fn of(row: Reader<'_>) -> Option<Self> {
        Some(Self {
            time: row.text("time")?.parse().ok()?,
            status: row.text("status")?.into(),
        })
    }
}

/// The reviews of each notable by its id, in the order of time.
#[derive(Default)]
pub(super) struct Reviews(HashMap<String, Vec<Review>>);

impl Reviews {
    pub async fn read(api: &Api) -> Result<Self> {
        let mut job = Job::run(api, SEARCH, &[]).await?;
        let mut by_notable: HashMap<String, Vec<Review>> = HashMap::new();
        while let Some(rows) = job.next_page().await? {
            for row in rows.iter().map(Reader) {
                if let Some(id) = row.text("rule_id")
                    && let Some(review) = Review::of(row)
                {
                    by_notable.entry(id).or_default().push(review);
                }
            }
        }
        for reviews in by_notable.values_mut() {
            reviews.sort_by(|a, b| a.time.total_cmp(&b.time));
        }
        Ok(Self(by_notable))
    }

    /// The time of the last move into a closed status. Later comments repeat the status, and do not count.
    pub fn close_time(&self, notable: Reader<'_>) -> Option<f64> {
        let current = notable.text("status")?;
        let reviews = self.0.get(&notable.text("event_id")?)?;
        let is_closed = |review: &&Review| ["4", "5", current.as_str()].contains(&&*review.status);
        let closing = reviews.iter().rev().take_while(is_closed).last()?;
        Some(closing.time)
    }
}
