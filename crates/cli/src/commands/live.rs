//! `probative live`.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use probative_app::request::Positive;
use probative_app::{App, LiveReport};
use probative_core::text::{printable, quoted};
use probative_core::{Error, Result};
use probative_report::Unit;
use probative_report::words::figure;
use probative_triage::guard::{Record, Route};
use probative_triage::live::Ledger;

use super::time;
use super::undo::Undo;
use crate::Outcome;
use crate::flags::{GateFlags, PersonFlags, ReportFlags};
use crate::output::{Output, print};

const EXAMPLES: &str = "\
Examples:
  probative live status --gate 'miss_rate.upper<=0.05'
  probative live decisions --only audited --unlabelled
  probative live pause --note 'An incident is going on'
  probative live refit";

#[derive(Args)]
pub struct Which {
    /// The deployment's id [default: the one that was used last]
    deployment: Option<String>,
}

/// Follow and steer a deployment: a replay's agent with a threshold, as live triage uses it
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Live {
    /// Report whether the promise is shown, what was closed, and what the guard stopped
    Status {
        #[command(flatten)]
        which: Which,
        /// The minutes that a finding takes an analyst, for the hours saved
        #[arg(long, value_name = "MINUTES")]
        minutes_per_finding: Option<Positive>,
        #[command(flatten)]
        report: ReportFlags,
        #[command(flatten)]
        gates: GateFlags,
    },
    /// Print what was done with each finding, and its label, as JSON Lines
    Decisions {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        filter: Filter,
    },
    /// Close nothing until it is resumed
    Pause {
        #[command(flatten)]
        which: Which,
        /// Why, for the record
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        person: PersonFlags,
    },
    /// Let it close again, and accept the misses that are known
    Resume {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        person: PersonFlags,
    },
    Undo(Undo),
    /// Let a watch go on that was paused through the API
    ResumeWatch {
        /// Its connector
        name: String,
    },
    /// Let a built-in agent learn from the whole history and the feedback. Exits 1 unless it passes on the newest labels and takes over
    Refit {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        person: PersonFlags,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Closed,
    Audited,
    /// Kept from being closed by the guard
    Stopped,
    /// Called harmless enough to close, and overruled by a person
    Missed,
}

#[derive(Args)]
pub struct Filter {
    /// Only these findings
    #[arg(long, value_enum)]
    only: Option<Only>,
    /// Only findings without a label
    #[arg(long)]
    unlabelled: bool,
    /// Only this organization's findings
    #[arg(long, value_name = "NAME")]
    organization: Option<String>,
    /// Only findings decided at or after this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
}

impl Filter {
    fn admits(&self, record: &Record) -> bool {
        let entry = &record.entry;
        let is_of_kind = match self.only {
            None => true,
            Some(Only::Closed) => entry.route() == Route::Closed,
            Some(Only::Audited) => entry.route() == Route::Audited,
            Some(Only::Stopped) => entry.stopped_by.is_some(),
            Some(Only::Missed) => record.missed_at().is_some(),
        };
        is_of_kind
            && (!self.unlabelled || record.label.is_none())
            && (self.organization.is_none() || self.organization == entry.organization)
            && self.since.is_none_or(|since| since <= entry.decided_at)
    }
}

async fn print_decisions(ledger: &Ledger, filter: &Filter) -> Result<()> {
    let mut output = Output::open(None)?;
    let print = |record: Record| {
        if filter.admits(&record) {
            output.json_line(&record)?;
        }
        Ok(())
    };
    ledger.for_each(print).await?;
    output.flush()
}

async fn refit(app: &App, which: &Which, person: &PersonFlags) -> Result<Outcome> {
    let passed = match app
        .refit(which.deployment.as_deref(), &person.name())
        .await?
    {
        Ok(passed) => passed,
        Err(reason) => {
            print(&format!(
                "The refit does not take over: {}.\n",
                printable(&reason)
            ))?;
            return Ok(Outcome::CheckFailed);
        }
    };
    let policy = &passed.policy;
    print(&format!(
        "The refit takes over from the next command on, and closes {}.\n\
         On the newest labels that closes {}, and misses {}.\n",
        policy.measure.describe(policy.threshold.unwrap_or(1.0)),
        figure(&passed.share_closed, Unit::Percent),
        figure(&passed.miss_rate, Unit::Percent)
    ))?;
    Ok(Outcome::Done)
}

impl Live {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::Status {
                which,
                minutes_per_finding,
                report,
                gates,
            } => {
                report.check()?;
                let ledger = Ledger::open(&app.store, which.deployment.as_deref()).await?;
                let minutes = minutes_per_finding.map(Positive::get);
                let mut document = LiveReport::of(&ledger, minutes).await?.document()?;
                gates.show_in(&mut document);
                let outcome = gates.judge(&document.data);
                return report.write(document).and(outcome);
            }
            Self::Decisions { which, filter } => {
                let ledger = Ledger::open(&app.store, which.deployment.as_deref()).await?;
                print_decisions(&ledger, &filter).await?;
            }
            Self::Pause {
                which,
                note,
                person,
            } => {
                app.pause(which.deployment.as_deref(), &person.name(), note.as_deref())
                    .await?;
            }
            Self::Undo(command) => return command.run(app).await,
            Self::ResumeWatch { name } => {
                if !app.store.pause_watch(&name, None).await? {
                    return Err(Error::input(format!(
                        "the connector {} is not watched",
                        quoted(&name)
                    )));
                }
            }
            Self::Refit { which, person } => return refit(app, &which, &person).await,
            Self::Resume { which, person } => {
                let (id, pause) = app
                    .resume_closing(which.deployment.as_deref(), &person.name())
                    .await?;
                match pause {
                    Some(pause) => app
                        .progress
                        .warn(&format!("{id} still closes nothing: {}", pause.reason)),
                    None => app.progress.note(&format!("{id} may close again")),
                }
            }
        }
        Ok(Outcome::Done)
    }
}
