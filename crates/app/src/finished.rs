//! Finds stored runs, and the reports of those that are completed.

use probative_core::text::quoted;
use probative_core::{Error, Result, message};
use probative_report::Document;
use probative_store::{Run, RunStatus};

use crate::blocking::blocking;
use crate::jobs::{Job, JobKind};
use crate::{App, for_job};

/// How many of the newest replays `latest` looks through.
const RECENT_REPLAYS: u32 = 100;

/// A completed run with its report.
pub struct Finished {
    pub run: Run,
    pub document: Document,
}

/// The error for a run that has no report yet.
pub(crate) fn unfinished(run: &Run) -> Error {
    let error = Error::input(format!(
        "the run {} is not completed but {}",
        run.id,
        run.status.name()
    ));
    match JobKind::of(run) {
        Ok(kind) => error.and(message![
            "; finish it with `",
            kind.resume_command(run),
            "`"
        ]),
        Err(_) => error,
    }
}

impl App {
    pub(crate) async fn check_name(&self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => self.store.check_name(name).await,
            None => Ok(()),
        }
    }

    /// Finds a replay. Here `latest` passes over the runs of other jobs, and over replays that failed or were stopped.
    pub async fn find_replay(&self, reference: &str) -> Result<Run> {
        let run = if reference == "latest" {
            let recent = self
                .store
                .page_of_runs(["replay"; 2], 0, RECENT_REPLAYS)
                .await?;
            recent
                .into_iter()
                .min_by_key(|run| matches!(run.status, RunStatus::Failed | RunStatus::Cancelled))
        } else {
            Some(self.store.find_run(reference).await?)
        };
        run.filter(|run| JobKind::of(run).ok() == Some(JobKind::Replay)).ok_or_else(|| {
            Error::input(format!(
                "{} is no replay; `probative replay` makes one, and `probative runs list` shows them",
                quoted(reference)
            ))
        })
    }

    /// A stored run with its report. Only a completed run has one.
    pub async fn finished(&self, run: Run) -> Result<Finished> {
        let Some(stored) = self.store.document(&run.id).await? else {
            return Err(unfinished(&run));
        };
        let mut document = blocking(move || Document::from_stored(&stored)).await?;
        for_job!(JobKind::of(&run)?, J => {
            J::load(&self.store, &run.id).await?.add_opening(&mut document);
        });
        Ok(Finished { run, document })
    }
}
