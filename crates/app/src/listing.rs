//! Lists runs with their data, suites and headline figures, without opening each report each time.

use probative_core::{ErrorKind, Result};
use probative_report::Opening;
use probative_store::{Run, RunStatus};
use serde::{Deserialize, Serialize};

use crate::{App, JobKind};

const VERSION: &str = "run-opening-v1";
/// A search goes through so many runs at a time.
const SEARCHED_AT_ONCE: u32 = 500;

/// An opening as a run keeps it.
#[derive(Serialize, Deserialize)]
struct KeptOpening {
    schema_version: String,
    #[serde(flatten)]
    opening: Opening,
}

pub(crate) fn opening_to_keep(opening: Opening) -> Result<String> {
    let kept = KeptOpening {
        schema_version: VERSION.to_owned(),
        opening,
    };
    Ok(serde_json::to_string(&kept)?)
}

/// One of another version counts as none, so that it is made again.
fn read_kept(text: &str) -> Option<Opening> {
    let kept: KeptOpening = serde_json::from_str(text).ok()?;
    (kept.schema_version == VERSION).then_some(kept.opening)
}

/// A run, with what a list says of it.
pub struct ListedRun {
    pub run: Run,
    pub opening: Opening,
    /// Whether a server was asked for it. Only then may a server go on with it.
    pub is_requested: bool,
}

/// Which runs a list has.
#[derive(Default)]
pub struct RunFilter {
    pub job: Option<JobKind>,
    pub status: Option<RunStatus>,
    /// A part of the name, id, agent, data or suite, in any letter case.
    pub search: String,
}

impl ListedRun {
    fn mentions(&self, lowercase: &str) -> bool {
        let texts = [
            Some(&self.run.id),
            self.run.name.as_ref(),
            Some(&self.run.subject),
            self.opening.data.as_ref(),
            self.opening.suite.as_ref(),
        ];
        let mut texts = texts.into_iter().flatten();
        texts.any(|text| text.to_lowercase().contains(lowercase))
    }
}

impl App {
    /// Opens a completed run's report, and keeps its opening for the next list.
    async fn make_opening(&self, run: &Run) -> Result<Opening> {
        let opening = match self.finished(run.clone()).await {
            Ok(finished) => finished.document.opening,
            Err(error) if error.kind == ErrorKind::Store => return Err(error),
            // One report that cannot be opened must not keep the other runs from being listed.
            Err(error) => {
                tracing::warn!("the run {} is listed without figures: {error}", run.id);
                return Ok(Opening::default());
            }
        };
        let kept = opening_to_keep(opening.clone())?;
        self.store.keep_opening(&run.id, &kept).await?;
        Ok(opening)
    }

    pub async fn listed(&self, runs: Vec<Run>) -> Result<Vec<ListedRun>> {
        let ids: Vec<String> = runs.iter().map(|run| run.id.clone()).collect();
        let kept = self.store.openings(&ids).await?;
        let requested = self.store.requested_runs(&ids).await?;
        let mut listed = Vec::new();
        for run in runs {
            let mut opening = Opening::default();
            if run.status == RunStatus::Completed {
                opening = match kept.get(&run.id).and_then(|text| read_kept(text)) {
                    Some(opening) => opening,
                    None => self.make_opening(&run).await?,
                };
            }
            let request = requested.get(&run.id);
            if let Some(named) = request.and_then(|text| read_kept(text.as_deref()?)) {
                opening.data = opening.data.or(named.data);
                opening.suite = opening.suite.or(named.suite);
            }
            listed.push(ListedRun {
                run,
                opening,
                is_requested: request.is_some(),
            });
        }
        Ok(listed)
    }

    async fn listed_page(
        &self,
        filter: &RunFilter,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ListedRun>> {
        let kinds = filter.job.map_or([""; 2], JobKind::stored_kinds);
        let reading = self
            .store
            .page_of_runs_with(kinds, filter.status, offset, limit);
        self.listed(reading.await?).await
    }

    /// Some of the runs that pass the filter, newest first.
    pub async fn list_runs(
        &self,
        filter: &RunFilter,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<ListedRun>> {
        self.store.fail_abandoned_runs().await?;
        let search = filter.search.trim().to_lowercase();
        if search.is_empty() {
            return self.listed_page(filter, offset, limit).await;
        }
        // SQLite knows the letter case of ASCII alone, so the search is done here.
        let wanted = offset as usize + limit as usize;
        let mut found = Vec::new();
        let mut searched = 0;
        while found.len() < wanted {
            let page = self.listed_page(filter, searched, SEARCHED_AT_ONCE).await?;
            let is_last = page.len() < SEARCHED_AT_ONCE as usize;
            found.extend(page.into_iter().filter(|run| run.mentions(&search)));
            if is_last {
                break;
            }
            searched += SEARCHED_AT_ONCE;
        }
        found.truncate(wanted);
        Ok(found.into_iter().skip(offset as usize).collect())
    }
}
