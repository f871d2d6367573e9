//! The rows behind a report, for a reader to browse. A page holds only so many, and the kinds that matter go first.

use probative_core::text::{count, excerpt, printable};
use serde::Serialize;

const MOST_ITEMS: usize = 5000;
const MOST_BYTES: usize = 16 * probative_core::limits::MIB;
const LONGEST_DETAIL: usize = 6000;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Item {
    kind: usize,
    cells: Vec<String>,
    /// What is shown when the row is opened, as `(heading, text)`.
    details: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub struct Items {
    pub(crate) title: String,
    pub(crate) columns: Vec<String>,
    /// What the rows can be filtered by, the most important first.
    pub(crate) kinds: Vec<String>,
    by_kind: Vec<Vec<Item>>,
    bytes: usize,
    pub total: u64,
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

fn shortened(detail: &str) -> String {
    match detail.char_indices().nth(LONGEST_DETAIL) {
        Some((end, _)) => format!("{}\n… cut here", printable(&detail[..end])),
        None => printable(detail),
    }
}

impl Items {
    /// The start of a detail's heading that highlights it.
    pub const MARK: &str = "★ ";

    pub fn new(title: &str, columns: &[&str], kinds: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| printable(name)).collect();
        Self {
            title: title.to_owned(),
            columns: owned(columns),
            kinds: owned(kinds),
            by_kind: vec![Vec::new(); kinds.len()],
            bytes: 0,
            total: 0,
        }
    }

    fn is_over(&self, extra: usize) -> bool {
        self.by_kind.iter().map(Vec::len).sum::<usize>() + extra > MOST_ITEMS
            || self.bytes > MOST_BYTES
    }

    /// `kind` is a position among the kinds. `details` is called only for a row that may be kept.
    /// A detail whose heading starts with [`Self::MARK`] is highlighted.
    pub fn add<H: AsRef<str>>(
        &mut self,
        kind: usize,
        cells: &[&str],
        details: impl FnOnce() -> Vec<(H, String)>,
    ) {
        self.total += 1;
        if self.is_over(1) && self.by_kind.iter().skip(kind + 1).all(Vec::is_empty) {
            return;
        }
        let shorten =
            |(heading, text): (H, String)| (excerpt(heading.as_ref(), 200), shortened(&text));
        let item = Item {
            kind,
            cells: cells.iter().map(|cell| excerpt(cell, 200)).collect(),
            details: details().into_iter().map(shorten).collect(),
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
                 {} are left out, also from its search. \
                 The command probative runs decisions exports every one.",
                count(kept),
                count(self.total),
                count(self.total - kept)
            )
        })
    }
}
