//! Finds a run on the server, and follows it to its end.

use std::time::Duration;

use probative_core::{Error, Result};
use probative_net::Method;
use probative_runner::Progress;
use probative_store::RunStatus;
use serde::Deserialize;

use super::api::Api;
use crate::progress::Terminal;

pub(super) const EVALUATIONS: &str = "api/v1/evaluations";
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Remote {
    pub api: Api,
    /// The address as the user gave it.
    pub address: String,
    pub progress: Terminal,
}

/// A run, as the server describes it.
#[derive(Deserialize)]
pub(super) struct RemoteRun {
    pub id: String,
    pub name: Option<String>,
    pub job: String,
    pub agent: String,
    pub status: RunStatus,
    pub created_at: String,
    reason: Option<String>,
    stage: Option<String>,
    done: Option<u64>,
    tasks: u64,
}

impl RemoteRun {
    /// The path of its job's routes.
    pub fn routes(&self) -> String {
        format!("{EVALUATIONS}/{}", self.job)
    }
}

impl Remote {
    pub async fn find(&self, reference: &str) -> Result<RemoteRun> {
        self.api
            .json(Method::GET, &["api/v1/runs", reference], &[], None)
            .await
    }

    pub async fn report(&self, run: &RemoteRun, query: &[(&str, String)]) -> Result<Vec<u8>> {
        self.api
            .bytes(
                Method::GET,
                &[&run.routes(), &run.id, "export"],
                query,
                None,
            )
            .await
    }

    /// Shows the run's progress until it ends. Only a completed run is returned.
    pub async fn wait(&self, mut run: RemoteRun) -> Result<RemoteRun> {
        self.progress.note(&format!("run {}", run.id));
        let mut pause = FIRST_PAUSE;
        let mut shown_stage = String::new();
        let mut shown_done = 0;
        while matches!(run.status, RunStatus::Queued | RunStatus::Running) {
            let stage = run.stage.as_deref().unwrap_or("queued");
            let done = run.done.unwrap_or(shown_done);
            if stage == shown_stage {
                self.progress.advance(done.saturating_sub(shown_done));
            } else {
                self.progress
                    .begin(stage, done, (stage == "asking").then_some(run.tasks));
            }
            shown_stage = stage.to_owned();
            shown_done = done;
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            let advice = format!(
                "\nThe run goes on; get its report with `probative runs export {}`",
                run.id
            );
            run = self
                .find(&run.id)
                .await
                .map_err(|error| Error::unavailable(error.message.and(advice)))?;
        }
        self.progress.end();
        if run.status == RunStatus::Completed {
            return Ok(run);
        }
        let reason = run.reason.unwrap_or_default();
        Err(Error::unavailable(format!(
            "the run is {}: {reason}\nTo go on, give the same subcommand --resume {} and --server",
            run.status.name(),
            run.id
        )))
    }
}
