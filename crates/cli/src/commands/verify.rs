use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use probative_agent::{Price, ReasoningEffort};
use probative_app::{AgentChoice, AgentOverrides, App, Evidence, Job, Spending, VerifyRequest};
use probative_core::Result;
use probative_core::text::{inert_json, shell_word};
use probative_verify::read_cases;

use crate::Outcome;
use crate::flags::{CallFlags, ReportFlags, probability};
use crate::output::{print, refuse_overwriting};

const EXAMPLES: &str = "\
Examples:
  probative verify examples/incident/case.json --data examples/incident
  probative verify cases/ --below 0.7 --output report.html
  probative verify case.json --planner model:openai/gpt-4o
  probative verify probe 'health object=payments from=2026-01-05T10:00:00Z to=2026-01-05T10:15:00Z' --data examples/incident

Live sources are named under `sources` in the configuration. It exits 0 whatever it concludes.";

const PLANNER: &str = "The planner";

#[derive(Args)]
struct EvidenceFlags {
    /// A snapshot: metrics.csv, logs.csv or logs.jsonl, spans.csv, changes.csv, dependencies.csv, code/. Any may be absent
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// For a security alert: the replay whose frozen history the probes ask
    #[arg(long, value_name = "RUN")]
    history: Option<String>,
}

impl From<EvidenceFlags> for Evidence {
    fn from(EvidenceFlags { data, history }: EvidenceFlags) -> Self {
        Self { data, history }
    }
}

#[derive(Subcommand)]
enum Again {
    /// Run a query that an artifact cites
    Probe {
        /// In quotes, or as separate words
        #[arg(required = true)]
        query: Vec<String>,
        /// text or json
        #[arg(long, default_value = "text", value_parser = ["text", "json"])]
        format: String,
        #[command(flatten)]
        evidence: EvidenceFlags,
    },
}

/// Audit a doubtful conclusion against fresh evidence, and uphold, revise or overturn it
#[derive(Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, group(ArgGroup::new("what").required(true)))]
pub struct Verify {
    #[command(subcommand)]
    again: Option<Again>,
    /// A case as JSON, JSON Lines of cases, or a folder of them; - for standard input
    #[arg(group = "what")]
    cases: Option<PathBuf>,
    /// Go on with a run that was stopped: its id, its name or latest
    #[arg(long, value_name = "RUN", group = "what", conflicts_with_all = ["data", "history", "below", "name", "planner", "base_url", "token_env"])]
    resume: Option<String>,
    /// With --resume, ask again where the planner failed
    #[arg(long, conflicts_with = "cases")]
    retry_errors: bool,
    /// Go on through a long row of failures
    #[arg(long)]
    keep_going: bool,
    /// Verify only the conclusions with a lower confidence, or with none
    #[arg(long, value_name = "CONFIDENCE", value_parser = probability)]
    below: Option<f64>,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    evidence: EvidenceFlags,
    /// builtin, which needs no model; model:PROVIDER/MODEL; or a model from the configuration
    #[arg(long, default_value = "builtin", help_heading = PLANNER)]
    planner: String,
    /// The address of the model's server. It gets no key unless --token-env names one
    #[arg(long, value_name = "URL", help_heading = PLANNER)]
    base_url: Option<String>,
    /// The environment variable that holds the model's key
    #[arg(long, value_name = "NAME", help_heading = PLANNER)]
    token_env: Option<String>,
    /// The most tokens that the model may write in one reply
    #[arg(long, value_name = "N", help_heading = PLANNER)]
    max_tokens: Option<u32>,
    /// How long the model may reason: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "EFFORT", help_heading = PLANNER, conflicts_with = "resume")]
    reasoning_effort: Option<ReasoningEffort>,
    /// The price of a million input and output tokens, as in 2.50,10
    #[arg(long, value_name = "INPUT,OUTPUT", help_heading = PLANNER)]
    price: Option<Price>,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    report: ReportFlags,
}

/// Whether its report is a list of artifacts, even of one.
pub fn is_batch(path: &std::path::Path) -> bool {
    path.is_dir() || path.extension().is_some_and(|ending| ending == "jsonl")
}

impl Verify {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        if let Some(Again::Probe {
            query,
            format,
            evidence,
        }) = self.again
        {
            let text = if let [whole] = &query[..] {
                whole.clone()
            } else {
                query
                    .iter()
                    .map(|word| shell_word(word))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let reading = app.probe(&text.parse()?, &evidence.into()).await?;
            let shown = if format == "json" {
                inert_json(serde_json::to_string_pretty(&reading)?)
            } else {
                probative_core::text::printable(&reading.text())
            };
            return print(&(shown + "\n")).map(|()| Outcome::Done);
        }
        self.report.check()?;
        refuse_overwriting(self.report.output.as_deref(), &self.cases)?;
        let spending = Spending {
            retry_errors: self.retry_errors,
            keep_going: self.keep_going,
            ..self.calls.into()
        };
        let finished = match self.cases {
            Some(path) => {
                let Self {
                    base_url,
                    token_env,
                    max_tokens,
                    reasoning_effort,
                    price,
                    ..
                } = self;
                let overrides = AgentOverrides {
                    base_url,
                    token_env,
                    max_tokens,
                    reasoning_effort,
                    price,
                    ..AgentOverrides::default()
                };
                let planner = AgentChoice {
                    agents: Vec::from_iter(
                        Some(self.planner).filter(|planner| planner != "builtin"),
                    ),
                    fallback: None,
                    overrides,
                };

                let request = VerifyRequest {
                    cases: read_cases(&path)?,
                    is_batch: is_batch(&path),
                    below: self.below,
                    evidence: self.evidence.into(),
                    planner,
                    name: self.name,
                };
                app.carry_on(app.start_verify(request, spending).await?, spending)
                    .await?
            }
            None => {
                app.resume(&self.resume.unwrap_or_default(), Job::Verify, spending, &[])
                    .await?
            }
        };
        self.report.write_run(app, &finished).await?;
        app.check_something_worked(&finished.run)
            .await
            .map(|()| Outcome::Done)
    }
}
