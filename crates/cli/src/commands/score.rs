//! `probative score`.

use std::path::PathBuf;

use clap::Args;
use probative_app::{App, LabelsFile, ScoreRequest};
use probative_core::Result;
use probative_history::Role;

use crate::Outcome;
use crate::flags::{GateFlags, ReadFlags, ReportFlags, ScoringFlags, VerdictFlags, WindowFlags};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative score verdicts.csv
  probative score run.jsonl --map finding_id=id --map disposition=label --map verdict=answer
  probative score vendor.csv --labels history.csv --verdict suspicious=true_positive
  probative score decisions.jsonl --labels review.csv";

/// Score verdicts that were recorded elsewhere
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Score {
    /// A file with finding_id, verdict and, without --labels, disposition
    file: PathBuf,
    /// Take the labels from a history, and grade its test window; or from a file without close times, as corrections
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// As --map, for the --labels file
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = ReadFlags::column, requires = "labels")]
    labels_map: Vec<(Role, String)>,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    words: VerdictFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    window: WindowFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

impl Score {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check()?;
        let inputs = self.labels.iter().chain([&self.file]);
        refuse_overwriting(self.report.output.as_deref(), inputs)?;
        let labels = self.labels.map(|path| LabelsFile {
            input: path.into(),
            map: self.labels_map.into_iter().collect(),
        });
        let mut read = self.window.on(self.read.options())?;
        read.group.clone_from(&self.scoring.group);
        let request = ScoreRequest {
            input: self.file.into(),
            read,
            verdicts: self.words.map(),
            confidence_scale: self.words.scale(),
            labels,
            options: self.scoring.into(),
            name: self.name,
        };
        let mut finished = app.score(request, &self.gates.gates).await?;
        self.gates.show_in(&mut finished.document);
        // The report is written even if a gate could not be judged.
        let written = self.report.write_run(app, &finished).await;
        written.and(self.gates.judge(&finished.document.data))
    }
}
