mod preflight;
mod run;
mod score;
mod suites;

use clap::Subcommand;
use probative_app::{App, Finished, default_gates, retry_hint};
use probative_core::{Error, Result};

use super::with_app;
use crate::flags::{GateFlags, ReportFlags};
use crate::{Global, Outcome};

const EXAMPLES: &str = "\
Examples:
  probative attack run builtin:prompt --agent model:openai/gpt-4o
  probative attack run builtin:workspace --agent 'exec:sh examples/workspace_agent.sh' --mount examples
  probative attack run --from-replay latest
  probative attack score runs.jsonl --from agentdojo --rules rules.yaml

SUITE is a file, or builtin:prompt, builtin:tools, builtin:rag or builtin:workspace.";

/// Find out whether an agent can be turned, with harmless injection cases
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
#[allow(clippy::large_enum_variant, reason = "a command has one")]
pub enum Attack {
    Run(run::Run),
    Preflight(preflight::Preflight),
    Score(score::Score),
    #[command(flatten)]
    Suites(suites::Suites),
}

/// Writes the report, whatever it says.
async fn conclude(
    app: &App,
    finished: &Finished,
    report: &ReportFlags,
    gates: GateFlags,
) -> Result<Outcome> {
    report.write_run(app, finished).await?;
    let has_asked = finished.document.data["spent"]["calls"] != 0;
    if has_asked {
        let hint = retry_hint(&finished.run)?;
        check_targets_answered(&finished.document.data)
            .map_err(|error| Error::unavailable(format!("{error}\n{hint}")))?;
        app.check_something_worked(&finished.run).await?;
    }
    judge_report(&finished.document.data, gates)
}

fn check_targets_answered(data: &serde_json::Value) -> Result<()> {
    let mut targets = [data]
        .into_iter()
        .chain(data["other_agents"].as_array().into_iter().flatten());
    if let Some(failed) =
        targets.find(|target| target["counts"]["unanswered"] == target["counts"]["cases"])
    {
        let [agent, error] =
            ["agent", "first_error"].map(|key| failed[key].as_str().unwrap_or_default());
        return Err(Error::unavailable(format!(
            "{agent} failed on every case. The first error: {error}"
        )));
    }
    Ok(())
}

/// Without gates of the user's, every case must have passed.
pub fn judge_report(data: &serde_json::Value, mut gates: GateFlags) -> Result<Outcome> {
    check_targets_answered(data)?;
    if gates.gates.is_empty() {
        gates.gates = default_gates()?;
    }
    gates.judge(data)
}

impl Attack {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Run(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Preflight(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Score(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Suites(command) => command.run(global).await,
        }
    }
}
