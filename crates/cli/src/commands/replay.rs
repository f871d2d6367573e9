use std::path::PathBuf;

use clap::{ArgGroup, Args, value_parser};
use probative_app::{App, Job, ReplayRequest, Source, Spending};
use probative_core::text::inert_json;
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_replay::ReplayOptions;

use crate::Outcome;
use crate::flags::{
    AgentFlags, CallFlags, GateFlags, ReadFlags, ReportFlags, ScoringFlags, VerifyFlags, ViewFlags,
    WindowFlags,
};
use crate::output::{print, refuse_overwriting};

const EXAMPLES: &str = "\
Examples:
  probative replay history.csv
  probative replay history.csv --agent model:openai/gpt-4o --sample 300 --dry-run
  probative replay history.csv --agent model:openai/local --base-url http://127.0.0.1:8080/v1
  probative replay --connector-id xdr --agent ours --gate 'malicious_recall.lower>=0.8'
  probative replay history.csv --agent builtin:history --agent 'exec:python3 agent.py'
  probative replay --resume latest --retry-errors";

/// What a run fixes when it starts.
const FIXED_AT_START: [&str; 39] = [
    "name",
    "dry_run",
    "repeats",
    "include_unlabeled",
    "tools_from",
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
    "map",
    "label",
    "time_format",
    "timezone",
    "encoding",
    "sheet",
    "hide",
    "show",
    "since",
    "until",
    "train_fraction",
    "limit",
    "sample",
    "max_miss_rate",
    "threshold",
    "seed",
    "resamples",
    "verify_below",
    "reasoning_effort",
    "context_tokens",
    "model_api",
];

/// Send closed alerts through an agent in shadow mode, and score it against what the analysts decided
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("what").required(true)))]
pub struct Replay {
    /// A history: CSV, TSV, xlsx, JSON or JSON Lines; - for standard input
    #[arg(group = "what")]
    file: Option<PathBuf>,
    /// Read the history from this connector of the configuration
    #[arg(long, value_name = "NAME", group = "what")]
    connector_id: Option<String>,
    /// Go on with a run that was stopped: its id, its name or latest
    #[arg(long, value_name = "RUN", group = "what", conflicts_with_all = FIXED_AT_START)]
    resume: Option<String>,
    /// With --resume, ask again where the agent failed
    #[arg(long, conflicts_with_all = ["file", "connector_id"])]
    retry_errors: bool,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    /// Show the counts, the split and one request; call nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask about each finding N times, to see whether the agent contradicts itself
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// Ask about unlabeled findings too. They are stored and never scored
    #[arg(long, conflicts_with = "sample")]
    include_unlabeled: bool,
    /// Answer the agent's tool calls from what this run recorded, with no server
    #[arg(long, value_name = "RUN")]
    tools_from: Option<String>,
    /// Go on through a long row of failures
    #[arg(long)]
    keep_going: bool,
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
    verify: VerifyFlags,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

impl Replay {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check()?;
        refuse_overwriting(self.report.output.as_deref(), &self.file)?;
        let spending = Spending {
            retry_errors: self.retry_errors,
            keep_going: self.keep_going,
            ..self.calls.into()
        };
        let source = self
            .file
            .map(|path| Source::File(path.into()))
            .or(self.connector_id.map(Source::Connector));
        let finished = match (source, self.resume) {
            (None, None) => return Err(Error::input("name a history, --connector-id or --resume")),
            (None, Some(run)) => {
                app.resume(&run, Job::Replay, spending, &self.gates.gates)
                    .await?
            }
            (Some(source), _) => {
                let request = ReplayRequest {
                    source,
                    read: self.window.on(ReadOptions {
                        view: self.view.into(),
                        ..self.read.options()
                    })?,
                    agents: self.agents.into(),
                    options: ReplayOptions {
                        include_unlabeled: self.include_unlabeled,
                        ..self.scoring.into()
                    },
                    repeats: self.repeats,
                    tools_from: self.tools_from,
                    verifying: self.verify.verifying(),
                    name: self.name,
                };
                if self.dry_run {
                    return print(&inert_json(
                        app.dry_run(request, spending, &self.gates.gates).await?,
                    ))
                    .map(|()| Outcome::Done);
                }
                app.carry_on(
                    app.start_replay(request, spending, &self.gates.gates)
                        .await?,
                    spending,
                )
                .await?
            }
        };
        let outcome = self.gates.judge(&finished.document.data);
        self.report.write_run(app, &finished).await.and(outcome)
    }
}
