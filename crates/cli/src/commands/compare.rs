//! `probative compare`.

use clap::Args;
use probative_app::App;
use probative_core::Result;

use crate::Outcome;
use crate::flags::{BootstrapFlags, GateFlags, ReadFlags, ReportFlags, VerdictFlags};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative compare old-prompt new-prompt
  probative compare baseline.jsonl latest --gate 'malicious_recall.lower>=-0.02'

Differences, and gates on them, are the second less the first.";

/// Compare two runs, or two files of verdicts, on the findings that they share
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compare {
    /// A run's id, its name or latest; or a file, as `runs decisions` writes or `score` reads
    first: String,
    /// The same, for what is compared with it
    second: String,
    #[command(flatten)]
    words: VerdictFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    bootstrap: BootstrapFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

impl Compare {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check()?;
        let references = [self.first.as_str(), self.second.as_str()];
        refuse_overwriting(self.report.output.as_deref(), references)?;
        let read = self.read.options();
        let verdicts = self.words.map();
        let bootstrap = self.bootstrap.into();
        let mut document = app.compare(references, &read, &verdicts, bootstrap).await?;
        let gates = probative_app::judge(&self.gates.gates, &document.data)?;
        document.gates.clone_from(&gates);
        let written = self.report.write_comparison(document);
        written.and(Ok(GateFlags::announce(&gates)))
    }
}
