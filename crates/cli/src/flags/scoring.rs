//! The flags that say which findings are graded and how, and the gates on the result.

use clap::Args;
use probative_app::request::{
    AtLeastOne, Fraction, Parsed, Probability, Resamples, ScoringOptions,
};
use probative_core::stats::Bootstrap;
use probative_core::{Gate, GateOutcome, Result};
use probative_replay::ReplayOptions;
use probative_report::Document;
use probative_triage::SliceLimit;
use serde_json::Value;

use super::unless_default;
use crate::Outcome;
use crate::progress::say;

const HEADING: &str = "Scoring";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct BootstrapFlags {
    /// The seed of the bootstrap and of every draw
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().seed)]
    seed: u64,
    /// The number of bootstrap resamples
    #[arg(long, value_name = "N", default_value_t = ScoringOptions::default_resamples())]
    resamples: Resamples,
}

impl From<BootstrapFlags> for Bootstrap {
    fn from(flags: BootstrapFlags) -> Self {
        Self {
            seed: flags.seed,
            resamples: flags.resamples.get(),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ScoringFlags {
    /// The earliest share of the history, by close time, is learned from and not graded
    #[arg(long, value_name = "FRACTION", default_value_t = ScoringOptions::DEFAULT_TRAIN_FRACTION)]
    train_fraction: Fraction,
    /// Grade only the first N labelled findings of the test window
    #[arg(long, value_name = "N")]
    limit: Option<AtLeastOne>,
    /// Grade a seeded sample of N, rich in attacks, and weight the figures back to the whole window
    #[arg(long, value_name = "N")]
    sample: Option<AtLeastOne>,
    /// The share of attacks that the safe threshold may close
    #[arg(long, value_name = "RATE", default_value_t = ScoringOptions::default_max_miss_rate())]
    max_miss_rate: Fraction,
    /// Grade closing harmless verdicts from this confidence, in place of the safe threshold
    #[arg(long, value_name = "CONFIDENCE")]
    threshold: Option<Probability>,
    /// A limit on the miss rate within an organization or a severity; 0 never closes, * is each, as in severity=critical:0
    #[arg(long, value_name = "FIELD=VALUE:RATE")]
    slice_limit: Vec<Parsed<SliceLimit>>,
    /// The column that names a campaign or an incident. Its findings count as one group, and agents do not see it
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    #[command(flatten)]
    bootstrap: BootstrapFlags,
}

impl From<ScoringFlags> for ScoringOptions {
    fn from(flags: ScoringFlags) -> Self {
        Self {
            train_fraction: unless_default(flags.train_fraction, Self::DEFAULT_TRAIN_FRACTION),
            limit: flags.limit,
            sample: flags.sample,
            max_miss_rate: unless_default(flags.max_miss_rate, Self::default_max_miss_rate()),
            threshold: flags.threshold,
            slice_limit: flags.slice_limit,
            group: flags.group,
            bootstrap_seed: unless_default(flags.bootstrap.seed, Bootstrap::default().seed),
            bootstrap_resamples: unless_default(
                flags.bootstrap.resamples,
                Self::default_resamples(),
            ),
        }
    }
}

impl From<ScoringFlags> for ReplayOptions {
    fn from(flags: ScoringFlags) -> Self {
        ScoringOptions::from(flags).into()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct GateFlags {
    /// Exit 1 unless this holds, as in 'malicious_recall.lower>=0.8'
    #[arg(long = "gate", value_name = "EXPR")]
    pub gates: Vec<Gate>,
}

impl GateFlags {
    /// Gives a report each gate's result to show. A gate that cannot be judged is left for [`Self::judge`] to refuse.
    pub fn show_in(&self, document: &mut Document) {
        document.gates = probative_app::judge(&self.gates, &document.data).unwrap_or_default();
    }

    pub fn judge(&self, report: &Value) -> Result<Outcome> {
        let outcomes = probative_app::judge(&self.gates, report)?;
        Ok(Self::announce(&outcomes))
    }

    /// Says each gate's result, and gives the command's.
    pub fn announce(outcomes: &[GateOutcome]) -> Outcome {
        for outcome in outcomes {
            say(&outcome.to_string());
        }
        if outcomes.iter().all(|outcome| outcome.held) {
            Outcome::Done
        } else {
            Outcome::CheckFailed
        }
    }
}
