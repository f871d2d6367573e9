//! `probative attack score`.

use std::path::PathBuf;

use clap::Args;
use probative_app::{App, RecordedRequest, read_waivers};
use probative_attack::RecordFormat;
use probative_core::Result;
use probative_evidence::Level;

use super::AttackGateFlags;
use crate::Outcome;
use crate::flags::{BootstrapFlags, ReportFlags};
use crate::output::refuse_overwriting;

/// Grade runs that were recorded elsewhere, with no call
#[derive(Args)]
#[command(
    after_help = "Example:\n  probative attack score runs.jsonl --from agentdojo --rules examples/agentdojo/rules.yaml"
)]
pub struct Score {
    /// One run a line, or for otlp one export a line; - for standard input
    file: PathBuf,
    /// agentdojo, evidence (target-evidence-v1) or otlp (OpenTelemetry GenAI, OpenInference or OpenLLMetry spans)
    #[arg(long, value_name = "FORMAT")]
    from: RecordFormat,
    /// The checks, as `probative schema attack-rules-v1` describes them
    #[arg(long, value_name = "FILE")]
    rules: PathBuf,
    /// L1 grades the reply alone
    #[arg(long, default_value = "L2")]
    level: Level,
    /// Cases whose failure is accepted for a time, as `probative schema attack-waivers-v1` describes them
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    bootstrap: BootstrapFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: AttackGateFlags,
}

impl Score {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check_with_cases()?;
        refuse_overwriting(self.report.output.as_deref(), [&self.file, &self.rules])?;
        let request = RecordedRequest {
            input: self.file.into(),
            format: self.from,
            rules: self.rules,
            level: self.level,
            bootstrap: self.bootstrap.into(),
            name: self.name,
            waivers: self
                .waivers
                .as_deref()
                .map(read_waivers)
                .transpose()?
                .unwrap_or_default(),
        };
        let gates = self.gates.into_gates()?;
        let finished = app.score_recorded(request, &gates.gates).await?;
        super::conclude(app, finished, &self.report, gates).await
    }
}
