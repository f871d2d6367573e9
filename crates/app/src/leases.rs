//! Keeps two processes from working on one run or one file, which would make each call twice.

use std::time::Duration;

use probative_core::{Error, Result};
use probative_history::Input;
use probative_runner::Halt;
use probative_store::{Lease, Run, RunStatus};

use crate::{App, Front};

const BETWEEN_TRIES: Duration = Duration::from_millis(500);
/// A list holds a run's lease for a moment, and PostgreSQL takes a moment to notice that a holder has died.
const TRIES_BEFORE_REFUSING: u32 = 4;

impl App {
    /// A view that creates one run, with the lease to hold until that run has stopped.
    pub(crate) async fn lease_new_run(&self) -> Result<(Self, Lease)> {
        let (store, lease) = self.store.lease_new_run().await?;
        let view = Self {
            store,
            ..self.clone()
        };
        Ok((view, lease))
    }

    /// Takes a run's lease, or fails if another process is working on it.
    pub async fn lease_run(&self, run_id: &str) -> Result<Lease> {
        for _ in 0..TRIES_BEFORE_REFUSING {
            if let Some(lease) = self.store.lease_run(run_id).await? {
                return Ok(lease);
            }
            tokio::time::sleep(BETWEEN_TRIES).await;
        }
        Err(Error::unavailable(format!(
            "another process is working on the run {run_id}; wait for it to end, or stop it"
        )))
    }

    async fn wait_to_try_again(&self) -> Result<()> {
        let pause = tokio::time::sleep(BETWEEN_TRIES);
        let waited = self.cancel.run_until_cancelled(pause).await;
        Ok(waited.ok_or(Halt::Cancelled)?)
    }

    /// Waits until no other process is working on a run. Returns it with its lease, unless it has ended meanwhile.
    pub async fn wait_for_run(&self, run_id: &str) -> Result<Option<(Run, Lease)>> {
        loop {
            if let Some(lease) = self.store.lease_run(run_id).await? {
                let run = self.store.find_run(run_id).await?;
                let is_unfinished = matches!(run.status, RunStatus::Queued | RunStatus::Running);
                return Ok(is_unfinished.then_some((run, lease)));
            }
            self.wait_to_try_again().await?;
        }
    }

    /// Waits until no other command is triaging this file, so that its decisions are found in the store. A stream and
    /// a server's request have no lease.
    pub(crate) async fn wait_for_file(&self, input: &Input) -> Result<Option<Lease>> {
        let path = match input {
            Input::File(path) if path.is_file() && self.front == Front::Command => path,
            _ => return Ok(None),
        };
        let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
        let name = format!("triage {}", real_path.display());
        let mut has_told = false;
        loop {
            if let Some(lease) = self.store.lease(&name).await? {
                return Ok(Some(lease));
            }
            if !has_told {
                self.progress.warn(&format!(
                    "another process is triaging {input}, so this one waits for it"
                ));
                has_told = true;
            }
            self.wait_to_try_again().await?;
        }
    }
}
