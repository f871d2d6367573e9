use clap::Args;
use probative_app::{App, load_suite};
use probative_core::{Error, Result};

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

impl Preflight {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let suite = self.suite.as_deref().map(load_suite).transpose()?;
        let level = self
            .target
            .level
            .or(suite.as_ref().map(|suite| suite.level))
            .unwrap_or_default();
        let mut outcome = Outcome::Done;
        for ruling in app
            .preflight(
                suite.as_ref(),
                level,
                &self.target.into(),
                self.calls.into(),
            )
            .await?
        {
            let agent = &ruling.name.agent;
            if let Some(error) = &ruling.particulars.error {
                return Err(Error::unavailable(format!(
                    "{agent} did not answer: {error}"
                )));
            } else if ruling.level_observed == Some(level) && ruling.scores.evidence_coverage == 1.0
            {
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
