//! `probative triage`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Command, Id};
use probative_app::{App, LiveAgent, LiveRequest, Threshold};
use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_history::ReadOptions;
use probative_triage::{Decision, HoldOut};

use crate::Outcome;
use crate::flags::{
    AgentFlags, CallFlags, ReadFlags, VerifyFlags, ViewFlags, duration, probability,
};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  probative triage new-alerts.csv --from-replay latest
  probative triage new-alerts.csv --from-replay latest --threshold safe
  tail -f alerts.jsonl | probative triage - --agent ours";

/// Decide open alerts, live. Prints one decision a line, as JSON
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Triage {
    /// Findings with a finding_id; - for JSON Lines on standard input
    file: PathBuf,
    /// Take the agent, as it was fitted, and the analysts' priors from this replay
    #[arg(long, value_name = "RUN", conflicts_with_all = agent_flag_ids())]
    from_replay: Option<String>,
    /// Close harmless verdicts from this confidence; `safe` is the replay's safe threshold, on the path that it measured. Without it, nothing is closed
    #[arg(long, value_name = "CONFIDENCE")]
    threshold: Option<Threshold>,
    /// The share of what would be closed that goes to a person instead [default: 0.05 with the guard, else 0]. The guard begins at 0.1, unless this is 0
    #[arg(long, value_name = "SHARE", value_parser = probability, requires = "threshold")]
    hold_out: Option<f64>,
    /// Guard a --threshold that is a number, as `safe` always is
    #[arg(long)]
    guard: bool,
    /// How long an audit may go unanswered before the guard pauses closing [default: 7d]
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    audit_within: Option<Duration>,
    /// The seed of the draw for --hold-out
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().seed)]
    seed: u64,
    /// How long a verdict is reused for findings that differ only in id and time; 0 never
    #[arg(long, value_name = "LENGTH", default_value = "24h", value_parser = duration)]
    cache_for: Duration,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    verify: VerifyFlags,
    #[command(flatten)]
    calls: CallFlags,
}

/// The flags that choose and set up an agent. A replay has settled all of them.
fn agent_flag_ids() -> Vec<Id> {
    let flags = AgentFlags::augment_args(Command::new("agent"));
    flags
        .get_arguments()
        .map(|flag| flag.get_id().clone())
        // This one only qualifies `--fallback`, and scripts may give it beside `--from-replay`.
        .filter(|id| id != "fallback_below")
        .collect()
}

impl Triage {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let usual_share = self
            .threshold
            .map_or(0.0, |threshold| threshold.usual_hold_out(self.guard));
        let request = LiveRequest {
            read: ReadOptions {
                view: self.view.into(),
                ..self.read.options()
            },
            agent: match self.from_replay {
                Some(run) => LiveAgent::FromReplay { run, named: None },
                None => LiveAgent::Named(Box::new(self.agent.into())),
            },
            threshold: self.threshold,
            hold_out: HoldOut {
                share: self.hold_out.unwrap_or(usual_share),
                seed: self.seed,
            },
            guard: self.guard,
            audit_within: self.audit_within.unwrap_or(LiveRequest::USUAL_AUDIT_WITHIN),
            cache_for: self.cache_for,
            verifying: self.verify.verifying(),
        };
        let mut output = Output::open(None)?;
        let emit = |decisions: &[Decision]| {
            for decision in decisions {
                output.json_line(decision)?;
            }
            output.flush()
        };
        app.triage(self.file.into(), request, self.calls.into(), emit)
            .await?;
        Ok(Outcome::Done)
    }
}
