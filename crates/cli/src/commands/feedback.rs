//! `probative feedback`.

use std::path::PathBuf;

use clap::Args;
use probative_app::App;
use probative_core::Result;
use probative_core::text::{count, plural};

use crate::Outcome;
use crate::flags::{PersonFlags, ReadFlags};

const EXAMPLES: &str = "\
Examples:
  probative feedback closed-today.csv
  probative feedback closed-today.csv --automatic-closer 'svc-*'

The file is read as a history is, and needs only an id and a label.";

/// Give analysts' labels to live findings, so that the guard acts on them and the miss rate is known
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Feedback {
    /// Closed alerts; - for standard input
    file: PathBuf,
    #[command(flatten)]
    person: PersonFlags,
    #[command(flatten)]
    read: ReadFlags,
}

impl Feedback {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let by = self.person.name();
        let tally = app
            .feedback_from(self.file.into(), self.read.options(), &by)
            .await?;
        app.progress.note(&format!(
            "stored {}, {} of them corrections; {} were known already; settled {}",
            plural(tally.stored, "label"),
            count(tally.corrected),
            count(tally.unchanged),
            plural(tally.approvals_settled, "approval")
        ));
        if tally.own_closures > 0 {
            let findings = plural(tally.own_closures, "finding");
            app.progress.note(&format!(
                "left out {findings} that live triage closed itself"
            ));
        }
        if tally.unknown > 0 {
            let findings = plural(tally.unknown, "finding");
            app.progress.warn(&format!(
                "left out {findings} that live triage has no record of"
            ));
        }
        if tally.misses > 0 {
            let attacks = plural(tally.misses, "attack");
            app.progress.warn(&format!(
                "the agent called {attacks} harmless enough to close; see `probative live status`"
            ));
        }
        Ok(Outcome::Done)
    }
}
