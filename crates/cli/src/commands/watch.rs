//! `probative watch`.

use std::time::Duration;

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use probative_app::{App, LiveRequest, Threshold, WatchRequest, WriteMode};
use probative_core::Result;
use probative_core::stats::Bootstrap;
use probative_triage::Decision;

use super::time;
use crate::Outcome;
use crate::flags::{CallFlags, duration, probability};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  probative watch --connector-id xdr --from-replay latest --threshold safe
  probative watch --connector-id xdr --from-replay march --threshold safe --write comment --once
  probative watch --connector-id xdr --from-replay march --threshold safe --write close --every 5m

`probative live status` shows how it is doing, and `probative live undo` reopens what it closed.";

#[derive(Clone, Copy, ValueEnum)]
pub enum Write {
    /// Change nothing in the SIEM
    None,
    /// Add the verdict and its reason
    Comment,
    /// Also close what the deployment allows. QRadar cannot reopen
    Close,
}

impl From<Write> for WriteMode {
    fn from(write: Write) -> Self {
        match write {
            Write::None => Self::None,
            Write::Comment => Self::Comment,
            Write::Close => Self::Close,
        }
    }
}

/// Triage a SIEM's open alerts, write the verdicts back, and learn the analysts' labels. Prints one decision a line
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Watch {
    /// The connector's name in the configuration
    #[arg(long, value_name = "NAME")]
    connector_id: String,
    /// Take the agent, and its view of an alert, from this replay
    #[arg(long, value_name = "RUN")]
    from_replay: String,
    /// Decide to close from this confidence, or from the replay's `safe` threshold. It is always guarded
    #[arg(long, value_name = "CONFIDENCE")]
    threshold: Option<Threshold>,
    /// The lowest share of what would be closed that is audited [default: 0.05]
    #[arg(long, value_name = "SHARE", value_parser = probability, requires = "threshold")]
    hold_out: Option<f64>,
    /// What it may change in the SIEM
    #[arg(long, value_enum, default_value = "none")]
    write: Write,
    /// The time between polls
    #[arg(long, value_name = "LENGTH", default_value = "1m", value_parser = duration)]
    every: Duration,
    /// Poll once and exit, as for cron
    #[arg(long, conflicts_with = "every")]
    once: bool,
    /// Leave alone the alerts that have not changed since this time [default: seven days before the first poll]
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Further closures wait
    #[arg(long, value_name = "N", default_value_t = WatchRequest::USUAL_MAX_CLOSURES)]
    max_closures_per_hour: u64,
    /// How long an audit may go unanswered before the guard pauses closing [default: 7d]
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    audit_within: Option<Duration>,
    /// Take no label from what this account closed; * stands for any text
    #[arg(long, value_name = "NAME")]
    automatic_closer: Vec<String>,
    /// The seed of the draw for audits
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().seed)]
    seed: u64,
    #[command(flatten)]
    calls: CallFlags,
}

fn print(decisions: &[Decision]) -> Result<()> {
    let mut output = Output::open(None)?;
    for decision in decisions {
        output.json_line(decision)?;
    }
    output.flush()
}

impl Watch {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let request = WatchRequest {
            connector: self.connector_id,
            from_replay: app.find_replay(&self.from_replay).await?.id,
            threshold: self.threshold,
            hold_out: self.hold_out,
            seed: self.seed,
            audit_within: self.audit_within.unwrap_or(LiveRequest::USUAL_AUDIT_WITHIN),
            write: self.write.into(),
            since: self.since,
            every: (!self.once).then_some(self.every),
            max_closures_per_hour: self.max_closures_per_hour,
            automatic_closers: self.automatic_closer,
            spending: self.calls.into(),
        };
        app.watch(&request, &print).await?;
        Ok(Outcome::Done)
    }
}
