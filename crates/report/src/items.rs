//! The rows behind a report, for a reader to browse. A page holds only so many, and the kinds that matter go first.

use probative_core::text::{count, excerpt, printable};
use serde::Serialize;

use crate::detail::Detail;
use crate::words::agreeing;

const MOST_ITEMS: usize = 5000;
const MOST_BYTES: usize = 16 * probative_core::limits::MIB;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Item {
    kinds: Vec<usize>,
    /// The first cell is its id.
    pub cells: Vec<String>,
    /// What is shown when the row is opened, as `(heading, text)`.
    details: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub struct Items {
    pub(crate) title: String,
    pub(crate) columns: Vec<String>,
    /// What the rows can be filtered by, the most important first.
    pub(crate) kinds: Vec<String>,
    /// What has every row whole, as the subject of a sentence.
    export: &'static str,
    /// Each row is under the most important of its kinds.
    by_kind: Vec<Vec<Item>>,
    bytes: usize,
    total: u64,
}

impl Item {
    fn bytes(&self) -> usize {
        self.cells
            .iter()
            .chain(self.details.iter().map(|(_, text)| text))
            .map(String::len)
            .sum()
    }
}

impl Items {
    /// The start of a detail's heading that highlights it.
    pub const MARK: &str = "★ ";

    /// What has every row of a stored run.
    pub const RUN_EXPORT: &'static str = "The output of `probative runs decisions RUN`";

    /// `export` names what has every row whole, as the subject of a sentence.
    pub fn new(title: &str, columns: &[&str], kinds: &[&str], export: &'static str) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| printable(name)).collect();
        Self {
            title: title.to_owned(),
            columns: owned(columns),
            kinds: owned(kinds),
            export,
            by_kind: vec![Vec::new(); kinds.len()],
            bytes: 0,
            total: 0,
        }
    }

    fn is_over(&self, extra: usize) -> bool {
        self.by_kind.iter().map(Vec::len).sum::<usize>() + extra > MOST_ITEMS
            || self.bytes > MOST_BYTES
    }

    /// `kinds` are positions among the kinds. `details` is called only for a row that may be kept.
    /// A detail whose heading starts with [`Self::MARK`] is highlighted.
    pub fn add(&mut self, kinds: &[usize], cells: &[&str], details: impl FnOnce() -> Vec<Detail>) {
        self.total += 1;
        let kind = kinds.iter().copied().min().unwrap_or(self.kinds.len() - 1);
        if self.is_over(1) && self.by_kind.iter().skip(kind + 1).all(Vec::is_empty) {
            return;
        }
        let item = Item {
            kinds: kinds.to_vec(),
            cells: cells.iter().map(|cell| excerpt(cell, 200)).collect(),
            details: details()
                .iter()
                .map(|detail| detail.shown(self.export))
                .collect(),
        };
        self.bytes += item.bytes();
        self.by_kind[kind].push(item);
        // The least important rows make room.
        while self.is_over(0)
            && let Some(dropped) = self.by_kind.iter_mut().rev().find_map(Vec::pop)
        {
            self.bytes -= dropped.bytes();
        }
    }

    pub(crate) fn rows(&self) -> Vec<&Item> {
        self.by_kind.iter().flatten().collect()
    }

    /// Says what the page leaves out, if anything.
    pub(crate) fn omission(&self) -> Option<String> {
        let kept = self.rows().len() as u64;
        (kept < self.total).then(|| {
            format!(
                "This page holds {} of the {}, taken in the order of the filter's list; \
                 {} left out, also from its search. {} has every one.",
                count(kept),
                count(self.total),
                agreeing(self.total - kept, "is", "are"),
                self.export
            )
        })
    }
}
