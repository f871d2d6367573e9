use clap::{Args, value_parser};
use probative_core::stats::Bootstrap;
use probative_core::{Gate, Result};
use probative_replay::{ReplayOptions, Scoring};
use serde_json::Value;

use super::{fraction, probability};
use crate::Outcome;
use crate::progress::say;

const HEADING: &str = "Scoring";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct BootstrapFlags {
    /// The seed of the bootstrap and of --sample
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().seed)]
    seed: u64,
    /// The number of bootstrap resamples
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().resamples, value_parser = value_parser!(u32).range(10..=100_000))]
    resamples: u32,
}

impl From<BootstrapFlags> for Bootstrap {
    fn from(BootstrapFlags { seed, resamples }: BootstrapFlags) -> Self {
        Self { seed, resamples }
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ScoringFlags {
    /// The earliest share of the history, by close time, is learned from and not graded
    #[arg(long, value_name = "FRACTION", default_value_t = 0.7, value_parser = fraction)]
    train_fraction: f64,
    /// Grade only the first N labelled findings of the test window
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Grade a seeded sample of N, rich in attacks, and weight the figures back to the whole window
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// The share of attacks that the safe threshold may close
    #[arg(long, value_name = "RATE", default_value_t = Scoring::default().max_miss_rate, value_parser = fraction)]
    max_miss_rate: f64,
    /// Grade closing harmless verdicts from this confidence, in place of the safe threshold
    #[arg(long, value_name = "CONFIDENCE", value_parser = probability)]
    threshold: Option<f64>,
    #[command(flatten)]
    bootstrap: BootstrapFlags,
}

impl From<ScoringFlags> for ReplayOptions {
    fn from(flags: ScoringFlags) -> Self {
        Self {
            train_fraction: flags.train_fraction,
            limit: flags.limit.map(|limit| limit as usize),
            sample: flags.sample,
            include_unlabeled: false,
            scoring: Scoring {
                bootstrap: flags.bootstrap.into(),
                threshold: flags.threshold.unwrap_or(Scoring::default().threshold),
                is_threshold_given: flags.threshold.is_some(),
                max_miss_rate: flags.max_miss_rate,
            },
        }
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
    pub fn judge(&self, report: &Value) -> Result<Outcome> {
        let outcomes = probative_app::judge(&self.gates, report)?;
        outcomes.iter().for_each(|outcome| say(&outcome.message));
        Ok(if outcomes.iter().all(|outcome| outcome.held) {
            Outcome::Done
        } else {
            Outcome::CheckFailed
        })
    }
}
