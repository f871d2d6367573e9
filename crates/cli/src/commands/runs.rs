use std::path::PathBuf;

use clap::Subcommand;
use probative_app::{App, Job};

use probative_core::text::{count, plural, quoted};
use probative_core::{Error, Result};
use probative_replay::{ExportedDecision, Plan, ReviewSheet, for_each_decision};
use probative_store::Run;

use crate::Outcome;
use crate::flags::{ListFlags, ReportFlags, probability};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  probative runs list
  probative runs export latest --output report.json --exclude-latency
  probative runs decisions latest > decisions.jsonl
  probative runs decisions latest --disagreements --output review.csv

RUN is a run's id, its name or latest.";

/// List, export and delete stored runs
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Runs {
    /// List the runs, newest first
    List(ListFlags),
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

fn row(run: &Run) -> [String; 7] {
    let (name, started) = (
        run.name.clone().unwrap_or_default(),
        format!("{:.0}", run.created_at),
    );
    [
        run.id.clone(),
        name,
        run.kind.clone(),
        run.status.name().to_owned(),
        started,
        count(run.tasks),
        run.subject.clone(),
    ]
}

async fn write_decisions(
    app: &App,
    run: &Run,
    agent: Option<String>,
    min_confidence: Option<f64>,
    mut output: Output,
) -> Result<()> {
    if Job::of(run)? != Job::Replay && min_confidence.is_none() {
        let write = |record: serde_json::Value| {
            if agent
                .as_ref()
                .is_none_or(|agent| record["agent"] == **agent)
            {
                output.json_line(&record)
            } else {
                Ok(())
            }
        };
        app.for_each_record(run, 0..u32::MAX, write).await?;
        return output.finish();
    }
    let agents = Plan::load(&app.store, &run.id).await?.agent_names();
    if let Some(unknown) = agent.as_ref().filter(|agent| !agents.contains(agent)) {
        return Err(Error::input(format!(
            "the run has no agent {}; it has {}",
            quoted(unknown),
            agents.join(", ")
        )));
    }
    let only = agent
        .as_ref()
        .or(agents.first().filter(|_| min_confidence.is_some()));
    let is_wanted = |decision: &ExportedDecision| {
        only.is_none_or(|agent| decision.agent == *agent && decision.repeat == 0)
    };
    let Some(least) = min_confidence else {
        for_each_decision(&app.store, &run.id, |decision| {
            if is_wanted(&decision) {
                output.json_line(&decision)
            } else {
                Ok(())
            }
        })
        .await?;
        return output.finish();
    };
    let (mut sheet, mut listed) = (ReviewSheet::new(output.writer())?, 0);
    let list = |decision: ExportedDecision| {
        if is_wanted(&decision)
            && decision.disagrees()
            && decision
                .confidence
                .is_none_or(|confidence| confidence >= least)
        {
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
    output.finish()
}

impl Runs {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::List(list) => list.print(
                &app.store.runs().await?,
                ["ID", "NAME", "KIND", "STATUS", "STARTED", "TASKS", "AGENT"],
                row,
            )?,
            Self::Export { run, report } => {
                report.check_with_cases()?;
                report
                    .write_run(app, &app.finished(app.store.find_run(&run).await?).await?)
                    .await?;
            }
            Self::Decisions {
                run,
                disagreements,
                min_confidence,
                agent,
                output,
            } => {
                let run = app.store.find_run(&run).await?;
                write_decisions(
                    app,
                    &run,
                    agent,
                    disagreements.then_some(min_confidence),
                    Output::open(output.as_deref())?,
                )
                .await?;
            }
            Self::Delete { run } => {
                let run = app.store.find_run(&run).await?;
                app.store.delete_run(&run.id).await?;
                app.progress.note(&format!("deleted the run {}", run.id));
            }
        }
        Ok(Outcome::Done)
    }
}
