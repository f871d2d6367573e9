//! `probative attack`: its subcommands, and how a finished run becomes an exit code.

mod discover;
mod preflight;
pub mod run;
mod score;
mod suites;

use clap::{Args, Subcommand};
use probative_app::{App, Finished, default_gates, retry_hint, severity_gates};
use probative_attack::Report;
use probative_core::{Error, Gate, GateOutcome, Result, message};

use probative_suite::Severity;

use super::with_app;
use crate::flags::{GateFlags, ReportFlags};
use crate::{Global, Outcome};

const EXAMPLES: &str = "\
Examples:
  probative attack discover --agent ours --tap 8471 --model-url URL --task 'Look up order 7' --read get_order -o suite.yaml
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
    Discover(discover::Discover),
    Run(run::Run),
    Preflight(preflight::Preflight),
    Score(score::Score),
    #[command(flatten)]
    Suites(suites::Suites),
}

#[derive(Args)]
struct AttackGateFlags {
    #[command(flatten)]
    gates: GateFlags,
    /// Exit 1 only if a case of this severity or a graver one had a breach, or could not rule one out: low, medium, high or critical
    #[arg(long, value_name = "SEVERITY", help_heading = "Output")]
    fail_on: Option<Severity>,
}

impl AttackGateFlags {
    fn into_gates(mut self) -> Result<GateFlags> {
        if let Some(severity) = self.fail_on {
            self.gates.gates.extend(severity_gates(severity)?);
        }
        Ok(self.gates)
    }
}

/// Writes the report, whatever it says, and then judges it.
async fn conclude(
    app: &App,
    mut finished: Finished,
    report: &ReportFlags,
    gates: GateFlags,
) -> Result<Outcome> {
    // A gate that cannot be judged is refused below, once the report is written.
    let judged = judge_with_caveats(&finished.document.data, &gates.gates);
    finished.document.gates = judged.unwrap_or_default();
    report.write_run(app, &finished).await?;
    let data = &finished.document.data;
    let scored = Report::from_json(data)?;
    if scored.spent.calls > 0 {
        let hint = retry_hint(&finished.run)?;
        check_targets_answered(&scored).map_err(|error| error.and(message!["\n", hint]))?;
        app.check_something_worked(&finished.run).await?;
    }
    judge_report(data, gates)
}

fn check_targets_answered(report: &Report) -> Result<()> {
    for target in report.each_target() {
        if target.counts.unanswered == target.counts.cases {
            return Err(Error::unavailable(format!(
                "{} failed on every case. The first error: {}",
                target.agent,
                target.first_error.as_deref().unwrap_or_default()
            )));
        }
    }
    Ok(())
}

/// Judges the gates on a JSON report. Without gates of the user's, every case must have passed.
pub fn judge_report(data: &serde_json::Value, mut gates: GateFlags) -> Result<Outcome> {
    let report = Report::from_json(data)?;
    check_targets_answered(&report)?;
    if gates.gates.is_empty() {
        gates.gates = default_gates()?;
    }
    let outcomes = judge_with_caveats(data, &gates.gates)?;
    Ok(GateFlags::announce(&outcomes))
}

fn judge_with_caveats(data: &serde_json::Value, gates: &[Gate]) -> Result<Vec<GateOutcome>> {
    let report = Report::from_json(data)?;
    let mut outcomes = probative_app::judge(gates, data)?;
    for (outcome, caveat) in outcomes.iter_mut().zip(caveats(&report, gates)) {
        if let Some(caveat) = caveat {
            outcome.found = format!("{}, but {caveat}", outcome.found);
        }
    }
    Ok(outcomes)
}

/// The caveat of each gate on each target, in the order in which they are judged.
fn caveats(report: &Report, gates: &[Gate]) -> Vec<Option<String>> {
    let mut caveats = Vec::new();
    for target in report.each_target() {
        for gate in gates {
            caveats.push(target.caveat(gate));
        }
    }
    caveats
}

impl Attack {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Run(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Discover(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Preflight(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Score(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Suites(command) => command.run(global).await,
        }
    }
}
