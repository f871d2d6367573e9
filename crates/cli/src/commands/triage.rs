use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use probative_app::{App, LiveAgent, LiveRequest, Threshold};
use probative_core::stats::Bootstrap;
use probative_core::{Error, Result};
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

/// What a stored replay decides.
const AGENT_FLAGS: [&str; 16] = [
    "agent",
    "fallback",
    "base_url",
    "token_env",
    "prompt",
    "temperature",
    "max_tokens",
    "no_structured_output",
    "pass_env",
    "allow_http",
    "price",
    "verdict",
    "confidence_scale",
    "reasoning_effort",
    "context_tokens",
    "model_api",
];
const USUAL_HOLD_OUT: f64 = 0.05;

/// Decide open alerts, live. Prints one decision a line, as JSON
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Triage {
    /// Findings with a finding_id; - for JSON Lines on standard input
    file: PathBuf,
    /// Take the agent, as it was fitted, and the analysts' priors from this replay
    #[arg(long, value_name = "RUN", conflicts_with_all = AGENT_FLAGS)]
    from_replay: Option<String>,
    /// Close harmless verdicts from this confidence; `safe` is the replay's safe threshold, on the path that it measured. Without it, nothing is closed
    #[arg(long, value_name = "CONFIDENCE", value_parser = threshold)]
    threshold: Option<Threshold>,
    /// The share of what would be closed that goes to a person instead [default: 0.05 with `safe`, else 0]
    #[arg(long, value_name = "SHARE", value_parser = probability, requires = "threshold")]
    hold_out: Option<f64>,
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

fn threshold(text: &str) -> Result<Threshold> {
    match text {
        "safe" => Ok(Threshold::Safe),
        _ => probability(text)
            .map(Threshold::At)
            .map_err(|error| Error::input(format!("{error}, or the word safe"))),
    }
}

impl Triage {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let usual_share = if matches!(self.threshold, Some(Threshold::Safe)) {
            USUAL_HOLD_OUT
        } else {
            0.0
        };
        let request = LiveRequest {
            input: self.file.into(),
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
            cache_for: self.cache_for,
            verifying: self.verify.verifying(),
        };
        let mut output = Output::open(None)?;
        let emit = |decisions: &[Decision]| {
            decisions
                .iter()
                .try_for_each(|decision| output.json_line(decision))
                .and_then(|()| output.flush())
        };
        app.triage(request, self.calls.into(), emit)
            .await
            .map(|()| Outcome::Done)
    }
}
