//! `probative replay`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use probative_app::App;
use probative_app::request::{Calls, Repeats, ReplayLocal, ReplayRequest, ResumeRequest, Similar};
use probative_core::Result;

use crate::Outcome;
use crate::flags::{
    AgentFlags, GateFlags, ReadFlags, ReportFlags, RunCallFlags, ScoringFlags, VerifyFlags,
    ViewFlags, WindowFlags, ids_of, unless_default,
};
use crate::job::{Intent, JobCommand};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative replay history.csv
  probative replay history.csv --agent model:openai/gpt-4o --sample 300 --dry-run
  probative replay history.csv --agent model:openai/local --base-url http://127.0.0.1:8080/v1
  probative replay --connector-id xdr --agent ours --gate 'malicious_recall.lower>=0.8'
  probative replay history.csv --agent builtin:history --agent 'exec:python3 agent.py'
  probative replay --resume latest --retry-errors";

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
    #[arg(long, value_name = "RUN", group = "what", conflicts_with_all = ids_of::<NewRun>())]
    resume: Option<String>,
    /// With --resume, ask again where the agent failed
    #[arg(long, conflicts_with_all = ["file", "connector_id"])]
    retry_errors: bool,
    #[command(flatten)]
    new: NewRun,
    #[command(flatten)]
    calls: RunCallFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

// These are the flags that a run fixes when it starts.
#[derive(Args)]
struct NewRun {
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    /// Show the counts, the split, the cost and one request; call nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask about each finding N times, to see whether the agent contradicts itself
    #[arg(long, value_name = "N", default_value_t = Repeats::of(1))]
    repeats: Repeats,
    /// Ask about unlabeled findings too. They are stored and never scored
    #[arg(long)]
    include_unlabeled: bool,
    /// Answer the agent's tool calls from what this run recorded, with no server
    #[arg(long, value_name = "RUN")]
    tools_from: Option<String>,
    /// Give the agent the N most similar findings of the training window, with their labels
    #[arg(long, value_name = "N")]
    similar: Option<Similar>,
    /// Calibrate the agent's confidence on this replay of the training window
    #[arg(long, value_name = "RUN")]
    calibrate_on: Option<String>,
    /// Reuse what the same agent answered to the same question in earlier replays
    #[arg(long)]
    cache: bool,
    /// Ask only about the findings that this replay got wrong. No figure is estimated from them
    #[arg(long, value_name = "RUN")]
    only_wrong: Option<String>,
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
}

impl Replay {
    /// Turns the flags into what they ask for, wherever it is then carried out.
    pub fn into_job(self) -> Result<JobCommand<probative_app::Replay>> {
        self.report.check()?;
        refuse_overwriting(self.report.output.as_deref(), &self.file)?;
        let new = self.new;
        let calls = Calls::from(self.calls);
        let mut request = ReplayRequest {
            connector_id: self.connector_id,
            name: new.name,
            since: new.window.since,
            until: new.window.until,
            repeats: unless_default(new.repeats, Repeats::of(1)),
            include_unlabeled: new.include_unlabeled,
            tools_from: new.tools_from,
            verify_below: new.verify.verify_below,
            similar: new.similar,
            calibrate_on: new.calibrate_on,
            cache: new.cache,
            only_wrong: new.only_wrong,
            hide: new.view.hide,
            show: new.view.show,
            reading: new.read.into(),
            scoring: new.scoring.into(),
            calls,
            ..ReplayRequest::default()
        };
        let mut local = ReplayLocal {
            file: self.file,
            data: new.verify.data,
            ..ReplayLocal::default()
        };
        new.agents.fill(&mut request, &mut local);
        let intent = match self.resume {
            Some(run) => Intent::Resume(
                run,
                ResumeRequest {
                    retry_errors: self.retry_errors,
                    calls,
                },
            ),
            None if new.dry_run => Intent::Preview,
            None => Intent::Start,
        };
        Ok(JobCommand {
            intent,
            request,
            local,
            report: self.report,
            gates: self.gates,
        })
    }

    pub async fn run(self, app: &App) -> Result<Outcome> {
        let job = self.into_job()?;
        if matches!(job.intent, Intent::Preview) {
            return job.preview(app).await;
        }
        let mut finished = job.run(app).await?;
        job.gates.show_in(&mut finished.document);
        let written = job.report.write_run(app, &finished).await;
        written.and(job.gates.judge(&finished.document.data))
    }
}
