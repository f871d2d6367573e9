//! How a list is asked for, and answered, a page at a time.

use probative_core::limits::MIB;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::Answer;
use crate::requests::within;

/// A page of records ends early where their stored bytes would pass this.
pub(crate) const PAGE_BYTES: usize = 4 * MIB;

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Paging {
    /// Where to begin: 0, or the last page's `next_offset`.
    offset: u32,
    /// 100 unless given.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

impl Paging {
    /// The page of the one item at this position.
    pub fn only(position: u32) -> Self {
        Self {
            offset: position,
            limit: Some(1),
        }
    }

    /// The offset and the limit.
    pub fn range(self) -> Answer<(u32, u32)> {
        let limit = within(self.limit, 1..=1000, "limit")?.unwrap_or(100);
        Ok((self.offset, limit))
    }

    /// The page that ends early if items of these sizes would pass [`PAGE_BYTES`]. It always has room for the first.
    pub fn within_bytes(self, sizes: &[usize]) -> Self {
        let mut bytes = 0;
        for (position, size) in (0..).zip(sizes) {
            bytes += size;
            if bytes > PAGE_BYTES && position > 0 {
                return Self {
                    limit: Some(position),
                    ..self
                };
            }
        }
        self
    }

    /// `items` are up to one more than the limit, which tells whether there are more.
    pub fn page<T>(self, mut items: Vec<T>) -> Answer<Page<T>> {
        let (offset, limit) = self.range()?;
        let next_offset = (items.len() > limit as usize).then_some(offset.saturating_add(limit));
        items.truncate(limit as usize);
        Ok(Page { items, next_offset })
    }

    /// `items` are this page's own, of a list whose length is `total`.
    pub fn counted_page<T>(self, items: Vec<T>, total: u32) -> Answer<CountedPage<T>> {
        let (offset, limit) = self.range()?;
        Ok(CountedPage::ending_at(
            offset.saturating_add(limit),
            items,
            total,
        ))
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub(crate) struct Page<T> {
    items: Vec<T>,
    /// It is null on the last page.
    next_offset: Option<u32>,
}

impl<T> Page<T> {
    /// The one page of a list that is always short.
    pub fn whole(items: Vec<T>) -> Self {
        Self {
            items,
            next_offset: None,
        }
    }
}

/// A page of a list whose length is known.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}CountedPage")]
pub(crate) struct CountedPage<T> {
    items: Vec<T>,
    /// It is null on the last page.
    next_offset: Option<u32>,
    total: u32,
}

impl<T> CountedPage<T> {
    /// The page that ends before the position `end`.
    pub fn ending_at(end: u32, items: Vec<T>, total: u32) -> Self {
        Self {
            items,
            next_offset: (end < total).then_some(end),
            total,
        }
    }
}
