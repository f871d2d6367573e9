//! `probative backtest`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use probative_app::request::{ReplayLocal, ReplayRequest, ScoringOptions, Similar};
use probative_app::{App, LiveRequest, Threshold};
use probative_core::Result;
use probative_replay::backtest::{BacktestOptions, Hostile};
use probative_triage::guard::GuardSettings;

use super::time;
use crate::Outcome;
use crate::flags::{
    AgentFlags, CallFlags, GateFlags, ReadFlags, ReportFlags, ScoringFlags, ViewFlags, WindowFlags,
    duration, probability,
};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative backtest history.csv --train-fraction 0.5 --output backtest.html
  probative backtest history.csv --label-delay 4h --refit-every 1d --gate 'miss_rate<=0.05'
  probative backtest history.csv --hostile organization=acme --hostile-from 2026-03-01

The findings up to --train-fraction are replayed, and the agent is deployed over the rest.";

/// What if it had been switched on months ago? Close, audit, guard and refit over a history, in the order of time
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("what").required(true)))]
pub struct Backtest {
    /// A history, as `replay` reads it
    #[arg(group = "what")]
    file: Option<PathBuf>,
    /// Read the history from this connector of the configuration
    #[arg(long, value_name = "NAME", group = "what")]
    connector_id: Option<String>,
    /// How long a person takes to label a finding
    #[arg(long, value_name = "LENGTH", default_value = "24h", value_parser = duration)]
    label_delay: Duration,
    /// How often a built-in agent learns again; 0 never
    #[arg(long, value_name = "LENGTH", default_value = "7d", value_parser = duration)]
    refit_every: Duration,
    /// The lowest share of what would be closed that is audited [default: 0.05]
    #[arg(long, value_name = "SHARE", value_parser = probability)]
    hold_out: Option<f64>,
    /// Leave the guard off, to see what it is worth
    #[arg(long)]
    no_guard: bool,
    /// Make attacks of all the findings of organization=NAME or rule=ID
    #[arg(long, value_name = "FIELD=VALUE")]
    hostile: Vec<Hostile>,
    /// When they turn hostile [default: halfway through the deployment's findings]
    #[arg(long, value_name = "TIME", value_parser = time, requires = "hostile")]
    hostile_from: Option<Timestamp>,
    /// Give the agent the N most similar past findings, with their labels
    #[arg(long, value_name = "N")]
    similar: Option<Similar>,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    window: WindowFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

impl Backtest {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check()?;
        refuse_overwriting(self.report.output.as_deref(), &self.file)?;
        let mut request = ReplayRequest {
            connector_id: self.connector_id,
            since: self.window.since,
            until: self.window.until,
            similar: self.similar,
            hide: self.view.hide,
            show: self.view.show,
            reading: self.read.into(),
            scoring: self.scoring.into(),
            calls: self.calls.into(),
            ..ReplayRequest::default()
        };
        let mut local = ReplayLocal {
            file: self.file,
            ..ReplayLocal::default()
        };
        self.agents.fill(&mut request, &mut local);
        let options = BacktestOptions {
            label_delay: self.label_delay,
            refit_every: self.refit_every,
            guard: GuardSettings {
                is_on: !self.no_guard,
                hold_out: self
                    .hold_out
                    .unwrap_or(Threshold::Safe.usual_hold_out(true)),
                audit_within: LiveRequest::USUAL_AUDIT_WITHIN,
            },
            seed: ScoringOptions::bootstrap(request.scoring.bootstrap_seed, None).seed,
            hostile: self.hostile,
            hostile_from: self.hostile_from,
        };
        let mut document = app.backtest(&request, &local, &options).await?;
        self.gates.show_in(&mut document);
        let outcome = self.gates.judge(&document.data);
        self.report.write(document).and(outcome)
    }
}
