//! QRadar's lists, which are paged with the `Range` header.

use std::collections::{HashMap, HashSet};

use probative_core::{Error, Result};
use probative_net::{CallError, Method, Reply, RequestBuilder, StatusCode, Url};

use crate::api::Api;
use crate::record::{Members, Reader};

const PAGE: usize = 500;
pub(super) const OFFENSES_NEED: &str = "a user role with Offenses";

/// Names by id.
pub(super) type Names = HashMap<String, String>;

pub(super) struct Console<'a> {
    pub api: &'a Api,
    pub version: &'a str,
}

pub(super) struct List<'a> {
    /// The segments after `/api`.
    pub path: &'a [&'a str],
    pub query: &'a [(&'a str, &'a str)],
    /// The permission that reading the list takes.
    pub needs: &'a str,
}

/// A place in a list.
#[derive(Default)]
pub(super) struct Cursor {
    pub start: usize,
    pub total: Option<usize>,
    seen: HashSet<String>,
    /// Whether rows were removed while the list was read, so that others slid past the cursor.
    has_shrunk: bool,
}

impl Cursor {
    /// Whether a pass that has ended missed no row.
    pub fn saw_every_row(&self) -> Result<bool> {
        if self.has_shrunk {
            return Ok(false);
        }
        match self.total {
            Some(total) => Ok(self.seen.len() >= total),
            None if self.start > PAGE && self.seen.len() == PAGE => Err(Error::unavailable(
                "it gives the same page whatever the Range",
            )),
            None => Ok(true),
        }
    }

    /// Moves past a page. One that `overlaps` should begin with a row that was seen already.
    fn advance(&mut self, page: &Page, overlaps: bool) {
        if let Some(now) = page.total
            && let Some(before) = self.total
            && now < before
        {
            self.has_shrunk = true;
        }
        let first_id = page.rows.first().and_then(id_of);
        if overlaps && first_id.is_none_or(|id| !self.seen.contains(&id)) {
            self.has_shrunk = true;
        }
        self.total = page.total.or(self.total);
        self.seen.extend(page.rows.iter().filter_map(id_of));
        self.start += page.rows.len();
    }
}

#[derive(Default)]
struct Page {
    rows: Vec<Members>,
    /// The number of rows in the whole list.
    total: Option<usize>,
}

fn id_of(row: &Members) -> Option<String> {
    Reader(row).text("id")
}

fn total_of(reply: &Reply) -> Option<usize> {
    let range = reply.headers.get("content-range")?.to_str().ok()?;
    let (_, total) = range.rsplit_once('/')?;
    total.trim().parse().ok()
}

impl Console<'_> {
    async fn page_at(&self, url: &Url, needs: &str, start: usize) -> Result<Page, CallError> {
        let range = format!("items={start}-{}", start + PAGE - 1);
        let fill =
            |get: RequestBuilder| get.header("version", self.version).header("range", &range);
        match self.api.send(Method::GET, url, needs, fill).await {
            Ok(reply) => Ok(Page {
                rows: reply.json()?,
                total: total_of(&reply),
            }),
            Err(error) if error.status == Some(StatusCode::RANGE_NOT_SATISFIABLE) => {
                Ok(Page::default())
            }
            Err(error) => Err(error),
        }
    }

    /// The next page, or `None` at the end. A short page is not taken for the last.
    pub async fn next_page(
        &self,
        list: &List<'_>,
        cursor: &mut Cursor,
    ) -> Result<Option<Vec<Members>>, CallError> {
        if cursor.total.is_some_and(|total| cursor.start >= total) {
            return Ok(None);
        }
        // Without a total, only a page that begins with the last row seen shows that none has slid past.
        let overlaps = cursor.total.is_none() && cursor.start > 0;
        if overlaps {
            cursor.start -= 1;
        }
        let url = self.api.url(&[&["api"], list.path].concat(), list.query);
        let page = self.page_at(&url, list.needs, cursor.start).await?;
        let seen_before = cursor.seen.len();
        cursor.advance(&page, overlaps);
        match cursor.total {
            Some(total) if page.rows.is_empty() && cursor.start < total && !cursor.has_shrunk => {
                Err(CallError::permanent(format!(
                    "{} counts {total} rows, but gave only {}",
                    url.path(),
                    cursor.start
                )))
            }
            // Without a total, a page with nothing new is all that shows that Range is being ignored.
            None if cursor.seen.len() == seen_before => Ok(None),
            _ if page.rows.is_empty() => Ok(None),
            _ => Ok(Some(page.rows)),
        }
    }

    /// The `field` of each row of a list.
    pub async fn names(&self, list: &List<'_>, field: &str) -> Result<Names, CallError> {
        let mut names = Names::new();
        let mut cursor = Cursor::default();
        while let Some(rows) = self.next_page(list, &mut cursor).await? {
            for row in &rows {
                if let Some(id) = id_of(row)
                    && let Some(name) = Reader(row).text(field)
                {
                    names.insert(id, name);
                }
            }
        }
        Ok(names)
    }
}
