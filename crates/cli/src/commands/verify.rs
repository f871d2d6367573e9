//! `probative verify`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use probative_agent::{Price, ReasoningEffort};
use probative_app::request::{
    AgentAccess, AgentName, AtLeastOne, Calls, Probability, ResumeRequest, VerifyLocal,
    VerifyRequest,
};
use probative_app::{App, ProbeSources};
use probative_core::Result;
use probative_core::text::{inert_json, printable, shell_word};

use crate::Outcome;
use crate::flags::{GateFlags, ReportFlags, RunCallFlags, unless_default};
use crate::job::{Intent, JobCommand, refused_on_resume};
use crate::output::{print, refuse_overwriting};

const EXAMPLES: &str = "\
Examples:
  probative verify examples/incident/case.json --data examples/incident
  probative verify cases/ --below 0.7 --output report.html
  probative verify alertmanager.json
  probative verify incidents.jsonl --gate 'broken<=0.05' --gate 'right_at_end.lower>=0.6'
  probative verify case.json --planner model:openai/gpt-4o
  probative verify probe 'health object=payments from=2026-01-05T10:00:00Z to=2026-01-05T10:15:00Z' --data examples/incident

Live sources are named under `sources` in the configuration. It exits 0 whatever it concludes, unless a gate
fails. Gates are on the cases that carry their `truth`.";

const PLANNER: &str = "The planner";

#[derive(Args)]
struct SourceFlags {
    /// A snapshot: metrics.csv, logs.csv or logs.jsonl, spans.csv, changes.csv, dependencies.csv, traces as OTLP or Jaeger JSON, kubernetes.json, code/. Any may be absent
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// For a security alert: the replay whose frozen history the probes ask
    #[arg(long, value_name = "RUN")]
    history: Option<String>,
}

impl From<SourceFlags> for ProbeSources {
    fn from(SourceFlags { data, history }: SourceFlags) -> Self {
        Self { data, history }
    }
}

#[derive(Subcommand)]
enum ProbeCommand {
    /// Run a query that an artifact cites
    Probe {
        /// In quotes, or as separate words
        #[arg(required = true)]
        query: Vec<String>,
        /// text or json
        #[arg(long, default_value = "text", value_parser = ["text", "json"])]
        format: String,
        #[command(flatten)]
        sources: SourceFlags,
    },
}

/// The first release took these beside `--resume`, so they get a warning and not an error. The list never grows.
const IGNORED_ON_RESUME: [&str; 2] = ["max_tokens", "price"];

/// Audit a doubtful conclusion against fresh evidence, and uphold, revise or overturn it
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("what").required(true)))]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Verify {
    #[command(subcommand)]
    probe: Option<ProbeCommand>,
    /// A case or a pager's payload as JSON, JSON Lines of them, or a folder of them; - for standard input
    #[arg(group = "what")]
    cases: Option<PathBuf>,
    /// Go on with a run that was stopped: its id, its name or latest
    #[arg(long, value_name = "RUN", group = "what")]
    #[arg(conflicts_with_all = refused_on_resume::<NewRun>(&IGNORED_ON_RESUME))]
    resume: Option<String>,
    /// With --resume, ask again where the planner failed
    #[arg(long, conflicts_with = "cases")]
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
    /// Verify only the conclusions with a lower confidence, or with none
    #[arg(long, value_name = "CONFIDENCE")]
    below: Option<Probability>,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    sources: SourceFlags,
    /// builtin, which needs no model; model:PROVIDER/MODEL; or a model from the configuration
    #[arg(long, default_value = VerifyRequest::DEFAULT_PLANNER, help_heading = PLANNER)]
    planner: String,
    /// The address of the model's server. It gets no key unless --token-env names one
    #[arg(long, value_name = "URL", help_heading = PLANNER)]
    base_url: Option<String>,
    /// The environment variable that holds the model's key
    #[arg(long, value_name = "NAME", help_heading = PLANNER)]
    token_env: Option<String>,
    /// The most tokens that the model may write in one reply
    #[arg(long, value_name = "N", help_heading = PLANNER)]
    max_tokens: Option<AtLeastOne>,
    /// How long the model may reason: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "EFFORT", help_heading = PLANNER)]
    reasoning_effort: Option<ReasoningEffort>,
    /// The price of a million input and output tokens, as in 2.50,10
    #[arg(long, value_name = "INPUT,OUTPUT", help_heading = PLANNER)]
    price: Option<Price>,
}

impl ProbeCommand {
    async fn run(self, app: &App) -> Result<Outcome> {
        let Self::Probe {
            query,
            format,
            sources,
        } = self;
        let query = match &query[..] {
            [whole] => whole.clone(),
            words => words
                .iter()
                .map(|word| shell_word(word))
                .collect::<Vec<_>>()
                .join(" "),
        };
        let result = app.probe(&query.parse()?, &sources.into()).await?;
        let shown = if format == "json" {
            inert_json(serde_json::to_string_pretty(&result)?)
        } else {
            printable(&result.text())
        };
        print(&(shown + "\n"))?;
        Ok(Outcome::Done)
    }
}

impl Verify {
    pub fn is_probe(&self) -> bool {
        self.probe.is_some()
    }

    /// Turns the flags into what they ask for, wherever it is then carried out.
    pub fn into_job(self) -> Result<JobCommand<probative_app::Verify>> {
        self.report.check()?;
        refuse_overwriting(self.report.output.as_deref(), &self.cases)?;
        let new = self.new;
        let calls = Calls::from(self.calls);
        let mut request = VerifyRequest {
            below: new.below,
            max_tokens: new.max_tokens,
            reasoning_effort: new.reasoning_effort,
            history: new.sources.history,
            name: new.name,
            calls,
            ..VerifyRequest::default()
        };
        let access = AgentAccess {
            base_url: new.base_url,
            token_env: new.token_env,
            price: new.price,
            ..AgentAccess::default()
        };
        let mut local = VerifyLocal {
            cases: self.cases,
            data: new.sources.data,
            planner: None,
            access,
        };
        let planner = unless_default(new.planner, VerifyRequest::DEFAULT_PLANNER.to_owned());
        AgentName::sort(planner, &mut request.planner, &mut local.planner);
        let intent = match self.resume {
            Some(run) => Intent::Resume(
                run,
                ResumeRequest {
                    retry_errors: self.retry_errors,
                    calls,
                },
            ),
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
        if let Some(probe) = self.probe {
            return probe.run(app).await;
        }
        let job = self.into_job()?;
        let mut finished = job.run(app).await?;
        job.gates.show_in(&mut finished.document);
        job.report.write_run(app, &finished).await?;
        app.check_something_worked(&finished.run).await?;
        job.gates.judge(&finished.document.data)
    }
}
