//! The ways of paging that several vendors share.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use probative_core::{Error, Result, message, option};
use probative_net::{CallError, Url};
use serde::Deserialize;
use serde_json::Value;

use crate::api::is_refusal;
use crate::collector::Collector;
use crate::record::{Members, Reader};

/// How often a list that changes while it is read is begun again.
pub(crate) const PASSES: u32 = 3;
const DETAILS_AT_ONCE: usize = 4;

/// A page of an OData list.
#[derive(Deserialize)]
pub(crate) struct LinkedPage {
    pub value: Vec<Members>,
    #[serde(rename = "nextLink", alias = "@odata.nextLink")]
    next_link: Option<String>,
    /// The number of rows in the whole list, if `$count` asked for it.
    #[serde(rename = "@odata.count")]
    pub count: Option<usize>,
}

/// The links that have been followed, so that a circle of them ends.
#[derive(Default)]
pub(crate) struct Links(HashSet<String>);

impl Links {
    /// The page's next link, unchanged. The client refuses one to another origin.
    pub fn next(&mut self, page: &LinkedPage, current: &Url) -> Result<Option<Url>> {
        let Some(link) = page.next_link.as_deref().filter(|link| !link.is_empty()) else {
            return Ok(None);
        };
        if !self.0.insert(probative_core::digest(&[link])) {
            return Err(Error::unavailable(
                "its next-page links go round in a circle",
            ));
        }
        current
            .join(link)
            .map(Some)
            .map_err(|_| Error::unavailable("its next-page link is not an address"))
    }
}

pub(crate) fn keeps_changing() -> Error {
    Error::unavailable(message![
        "the list kept changing while it was read, so rows may be missing; ",
        "try again, or an earlier ",
        option("until")
    ])
}

/// Paging by offset. Each page begins with the last row of the one before, which shows if rows have slid past it.
pub(crate) struct Offsets {
    id_path: &'static str,
    seen: HashSet<String>,
    position: usize,
    passes: u32,
}

impl Offsets {
    pub fn new(id_path: &'static str) -> Self {
        Self {
            id_path,
            seen: HashSet::new(),
            position: 0,
            passes: 1,
        }
    }

    /// The offset to ask for.
    pub fn start(&self) -> usize {
        self.position.saturating_sub(1)
    }

    /// The page's new rows, or `None` at the end of the list.
    pub fn advance(&mut self, page: Vec<Members>) -> Result<Option<Vec<Members>>> {
        let overlap = self.position - self.start();
        let begins_with_seen_row = page
            .first()
            .is_some_and(|first| self.seen.contains(&self.id_of(first)));
        if overlap > 0 && !begins_with_seen_row {
            self.begin_again()?;
            return Ok(Some(Vec::new()));
        }
        if page.len() <= overlap {
            return Ok(None);
        }
        self.position = self.start() + page.len();
        let mut new_rows = Vec::new();
        for row in page {
            if self.seen.insert(self.id_of(&row)) {
                new_rows.push(row);
            }
        }
        if self.position > 2 * self.seen.len() + 1000 {
            return Err(Error::unavailable(
                "it gives the same page whatever the offset",
            ));
        }
        Ok(Some(new_rows))
    }

    fn id_of(&self, row: &Members) -> String {
        Reader(row).text(self.id_path).unwrap_or_default()
    }

    fn begin_again(&mut self) -> Result<()> {
        self.position = 0;
        self.passes += 1;
        self.seen.clear();
        if self.passes > PASSES {
            return Err(keeps_changing());
        }
        Ok(())
    }
}

/// A part of a record that takes a request of its own.
pub(crate) struct Detail {
    /// The key under which the record is given it.
    pub key: &'static str,
    /// What a user is told is missing, if it is refused.
    pub description: &'static str,
}

/// Adds a detail to each record. One that is refused is left out, as it is in a replay.
pub(crate) async fn add_to_all<F>(
    records: &mut [Members],
    detail: Detail,
    fetch: impl Fn(&Members) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Value, CallError>>,
{
    let requests: Vec<F> = records.iter().map(fetch).collect();
    let mut replies = stream::iter(requests).buffered(DETAILS_AT_ONCE);
    for record in records {
        match replies.next().await {
            Some(Ok(value)) => {
                record.insert(detail.key.to_owned(), value);
            }
            Some(Err(error)) if !is_refusal(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

/// Adds a detail to each record that will be kept. A refusal is counted, and any other failure ends the read.
pub(crate) async fn add_details<F>(
    page: &mut [Members],
    detail: Detail,
    collector: &mut Collector<'_>,
    fetch: impl Fn(&Members) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Value, CallError>>,
{
    let mut wanted = Vec::new();
    let mut requests = Vec::new();
    for record in page {
        if collector.wants(record) {
            requests.push(fetch(record));
            wanted.push(record);
        }
    }
    let mut replies = stream::iter(requests).buffered(DETAILS_AT_ONCE);
    for record in wanted {
        match replies.next().await {
            Some(Ok(value)) => {
                record.insert(detail.key.to_owned(), value);
            }
            Some(Err(error)) if is_refusal(&error) => {
                collector.note_refusal(detail.description, &error.message);
            }
            Some(Err(error)) => return Err(error.into()),
            None => {}
        }
    }
    Ok(())
}
