//! `probative runs`.

use std::path::PathBuf;

use clap::Subcommand;
use probative_app::{App, JobKind};
use probative_core::text::{count, plural, quoted};
use probative_core::{Error, Result};
use probative_replay::{ExportedDecision, Plan, ReviewSheet, for_each_decision};
use probative_report::{Format, Style};
use probative_store::Run;

use crate::Outcome;
use crate::browser::open_page;
use crate::flags::{ListFlags, ReportFlags, probability};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  probative runs list
  probative runs open
  probative runs export latest --output report.json --exclude-latency
  probative runs decisions latest > decisions.jsonl
  probative runs decisions latest --disagreements --output review.csv

RUN is a run's id, its name or latest.";

const OPEN_EXAMPLES: &str = "\
Examples:
  probative runs open
  BROWSER=firefox probative runs open old-prompt
  probative runs open latest --server https://probative.example

The report is written to a temporary file that only you can read, and its path is printed.";

/// List, open, export and delete stored runs
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Runs {
    /// List the runs, newest first
    List(ListFlags),
    /// Open a completed run's report in your browser
    #[command(after_help = OPEN_EXAMPLES)]
    Open {
        /// A run's id, its name or latest
        #[arg(default_value = "latest")]
        run: String,
    },
    /// Write a completed run's report
    Export {
        run: String,
        #[command(flatten)]
        report: ReportFlags,
    },
    /// Write a run's decisions as JSON Lines, with the labels and what the agent was given; or an attack's cases with their events
    Decisions {
        run: String,
        /// Write a CSV sheet of the confident disagreements, to be corrected and given to `score --labels`
        #[arg(long)]
        disagreements: bool,
        /// The confidence from which a disagreement is listed. One without a confidence always is
        #[arg(long, value_name = "CONFIDENCE", default_value_t = 0.8, value_parser = probability, requires = "disagreements")]
        min_confidence: f64,
        /// Only this agent's first answers, as `score` needs them from a run with several agents or repeats
        #[arg(long)]
        agent: Option<String>,
        /// Write to this file, not to standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete a run with its decisions and reports
    Delete { run: String },
}

const COLUMNS: [&str; 7] = ["ID", "NAME", "KIND", "STATUS", "STARTED", "TASKS", "AGENT"];

fn row(run: &Run) -> [String; 7] {
    [
        run.id.clone(),
        run.name.clone().unwrap_or_default(),
        run.kind.clone(),
        run.status.name().to_owned(),
        format!("{:.0}", run.created_at),
        count(run.tasks),
        run.subject.clone(),
    ]
}

/// Writes the records of an attack or a verification.
async fn write_records(
    app: &App,
    run: &Run,
    agent: Option<&str>,
    output: &mut Output,
) -> Result<()> {
    let write = |record: serde_json::Value| {
        if agent.is_none_or(|agent| record["agent"] == agent) {
            output.json_line(&record)?;
        }
        Ok(())
    };
    app.for_each_record(run, 0..u32::MAX, write).await?;
    Ok(())
}

/// The names of a replay's agents. It fails if `named` is not among them.
async fn agents_including(app: &App, run: &Run, named: Option<&str>) -> Result<Vec<String>> {
    let agents = Plan::load(&app.store, &run.id).await?.agent_names();
    if let Some(named) = named
        && !agents.iter().any(|agent| agent == named)
    {
        return Err(Error::input(format!(
            "the run has no agent {}; it has {}",
            quoted(named),
            agents.join(", ")
        )));
    }
    Ok(agents)
}

/// With an agent named, only its first answers are wanted. Otherwise every decision is.
fn is_wanted(decision: &ExportedDecision, only_agent: Option<&str>) -> bool {
    only_agent.is_none_or(|agent| decision.agent == agent && decision.repeat == 0)
}

async fn write_decisions(
    app: &App,
    run: &Run,
    agent: Option<&str>,
    output: &mut Output,
) -> Result<()> {
    agents_including(app, run, agent).await?;
    let write = |decision: ExportedDecision| {
        if is_wanted(&decision, agent) {
            output.json_line(&decision)?;
        }
        Ok(())
    };
    for_each_decision(&app.store, &run.id, write).await
}

/// Writes the sheet of one agent's confident disagreements. It is the run's first agent unless another is named.
async fn write_disagreements(
    app: &App,
    run: &Run,
    agent: Option<&str>,
    min_confidence: f64,
    output: &mut Output,
) -> Result<()> {
    let agents = agents_including(app, run, agent).await?;
    let agent = agent.or(agents.first().map(String::as_str));
    let mut sheet = ReviewSheet::new(output.writer())?;
    let mut listed = 0;
    let list = |decision: ExportedDecision| {
        let is_confident = decision
            .confidence
            .is_none_or(|confidence| confidence >= min_confidence);
        if is_wanted(&decision, agent) && decision.disagrees() && is_confident {
            listed += 1;
            sheet.add(&decision)?;
        }
        Ok(())
    };
    for_each_decision(&app.store, &run.id, list).await?;
    sheet.finish()?;
    app.progress.note(&format!(
        "{}; correct the disposition column where the agent was right",
        plural(listed, "disagreement")
    ));
    Ok(())
}

async fn open_report(app: &App, reference: &str) -> Result<()> {
    let run = app.store.find_run(reference).await?;
    let finished = app.finished(run).await?;
    let style = Style {
        format: Format::Html,
        exclude_latency: false,
        fonts: Vec::new(),
    };
    let page = app.rendering(&finished, &style).await?;
    open_page(&page.bytes, &*app.progress)
}

impl Runs {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        app.store.fail_abandoned_runs().await?;
        match self {
            Self::List(list) => list.print(&app.store.runs().await?, COLUMNS, row)?,
            Self::Open { run } => open_report(app, &run).await?,
            Self::Export { run, report } => {
                report.check_with_cases()?;
                let run = app.store.find_run(&run).await?;
                let finished = app.finished(run).await?;
                report.export_run(app, &finished).await?;
            }
            Self::Decisions {
                run,
                disagreements,
                min_confidence,
                agent,
                output,
            } => {
                let run = app.store.find_run(&run).await?;
                let agent = agent.as_deref();
                let mut output = Output::open(output.as_deref())?;
                let is_replay = JobKind::of(&run)? == JobKind::Replay;
                if disagreements {
                    write_disagreements(app, &run, agent, min_confidence, &mut output).await?;
                } else if is_replay {
                    write_decisions(app, &run, agent, &mut output).await?;
                } else {
                    write_records(app, &run, agent, &mut output).await?;
                }
                output.finish()?;
            }
            Self::Delete { run } => {
                let run = app.store.find_run(&run).await?;
                let _lease = app.lease_run(&run.id).await?;
                app.store.delete_run(&run.id).await?;
                app.progress.note(&format!("deleted the run {}", run.id));
            }
        }
        Ok(Outcome::Done)
    }
}
