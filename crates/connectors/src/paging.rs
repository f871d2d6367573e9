//! The ways of paging that several vendors share.

use std::collections::HashSet;

use futures::{StreamExt, stream};
use probative_core::{Error, Result};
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
pub(crate) struct Linked {
    pub value: Vec<Members>,
    #[serde(rename = "nextLink", alias = "@odata.nextLink")]
    next_link: Option<String>,
}

/// The links that have been followed, so that a circle of them ends.
#[derive(Default)]
pub(crate) struct Links(HashSet<String>);

impl Links {
    /// The page's next link, unchanged. The client refuses one to another origin.
    pub fn next(&mut self, page: &Linked, current: &Url) -> Result<Option<Url>> {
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
    Error::unavailable(
        "the list kept changing while it was read, so rows may be missing; try again, or an earlier --until",
    )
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
    pub fn turn(&mut self, mut page: Vec<Members>) -> Result<Option<Vec<Members>>> {
        let id = |record: &Members| Reader(record).text(self.id_path).unwrap_or_default();
        let overlap = self.position - self.start();
        if overlap > 0
            && page
                .first()
                .is_none_or(|first| !self.seen.contains(&id(first)))
        {
            (self.position, self.passes) = (0, self.passes + 1);
            self.seen.clear();
            return if self.passes > PASSES {
                Err(keeps_changing())
            } else {
                Ok(Some(Vec::new()))
            };
        } else if page.len() <= overlap {
            return Ok(None);
        }
        self.position = self.start() + page.len();
        page.retain(|record| self.seen.insert(id(record)));
        match self.position > 2 * self.seen.len() + 1000 {
            true => Err(Error::unavailable(
                "it gives the same page whatever the offset",
            )),
            false => Ok(Some(page)),
        }
    }
}

/// Adds a detail that takes a request for each record, under `key`. A refusal is counted, and any other failure ends the read.
pub(crate) async fn add_details<F>(
    page: &mut [Members],
    (key, what): (&str, &'static str),
    collector: &mut Collector<'_>,
    fetch: impl Fn(&Members) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Value, CallError>>,
{
    let wanted: Vec<&mut Members> = page
        .iter_mut()
        .filter(|record| collector.wants(record))
        .collect();
    let requests: Vec<F> = wanted.iter().map(|record| fetch(record)).collect();
    let mut replies = stream::iter(requests).buffered(DETAILS_AT_ONCE);
    for record in wanted {
        match replies.next().await {
            Some(Ok(detail)) => drop(record.insert(key.to_owned(), detail)),
            Some(Err(error)) if is_refusal(&error) => {
                collector.note_refusal(what, &error.message, 1)
            }
            Some(Err(error)) => return Err(error.into()),
            None => {}
        }
    }
    Ok(())
}
