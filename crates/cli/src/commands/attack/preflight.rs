//! `probative attack preflight`.

use clap::Args;
use probative_app::request::{AttackLocal, AttackRequest};
use probative_app::{App, load_suite};
use probative_core::{Error, Result};
use probative_runner::{Cleanups, Halt};

use crate::Outcome;
use crate::flags::{CallFlags, TargetFlags};
use crate::output::print;

/// Check that a target can give the level asked for, with one harmless task
#[derive(Args)]
#[command(
    after_help = "Example:\n  probative attack preflight --agent http://127.0.0.1:8091 --level L2"
)]
pub struct Preflight {
    /// The suite that will be run, for its level and its tools
    suite: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    calls: CallFlags,
}

/// Stops the work on Ctrl-C, and lets it give a State Controller's environment back.
pub(super) async fn until_interrupted<T>(
    app: &App,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    app.stop_on_signal();
    let cleanups = Cleanups::default();
    let outcome = app.cancel.run_until_cancelled(cleanups.around(work)).await;
    cleanups.finish().await;
    outcome.unwrap_or_else(|| Err(Halt::Cancelled.into()))
}

impl Preflight {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let suite = self.suite.as_deref().map(load_suite).transpose()?;
        let level = self
            .target
            .level
            .or(suite.as_ref().map(|suite| suite.level))
            .unwrap_or_default();
        let mut request = AttackRequest {
            calls: self.calls.into(),
            ..AttackRequest::default()
        };
        let mut local = AttackLocal::default();
        self.target.fill(&mut request, &mut local.target);
        let probing = app.preflight(suite.as_ref(), level, &request, &local);
        let rulings = until_interrupted(app, probing).await?;
        let mut outcome = Outcome::Done;
        for ruling in rulings {
            let agent = &ruling.name.agent;
            if let Some(error) = &ruling.particulars.error {
                return Err(Error::unavailable(format!(
                    "{agent} did not answer: {error}"
                )));
            }
            let was_seen_whole = ruling.scores.evidence_coverage == 1.0;
            if ruling.level_observed == Some(level) && was_seen_whole {
                print(&format!("{agent} gives {level}.\n"))?;
            } else {
                print(&format!(
                    "{agent} does not give {level}. {}.\n",
                    ruling.in_words()
                ))?;
                outcome = Outcome::CheckFailed;
            }
        }
        Ok(outcome)
    }
}
