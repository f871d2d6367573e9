//! Parts of a run that grow with its input. Each is stored as pages, all of which have the part's format.

use probative_core::Result;

use crate::Store;

/// The first page has the part's own name, so a part that is whole is read as one of a single page.
fn page_name(part: &str, page: usize) -> String {
    match page {
        0 => part.to_owned(),
        _ => format!("{part}/{page}"),
    }
}

/// Names the pages of a part, for [`Store::create_run_with`].
pub fn named_pages(
    part: &str,
    pages: impl Iterator<Item = Result<String>>,
) -> impl Iterator<Item = Result<(String, String)>> {
    let named = |(number, page): (usize, Result<String>)| Ok((page_name(part, number), page?));
    pages.enumerate().map(named)
}

impl Store {
    /// One page of a part, counted from 0. It is `None` after the last.
    pub async fn page_of_part(
        &self,
        run_id: &str,
        part: &str,
        page: usize,
    ) -> Result<Option<String>> {
        self.part(run_id, &page_name(part, page)).await
    }
}
