//! Scores the verdicts in a file, and prints the seconds that scoring alone took, on one thread. For the benchmarks.

use std::io::Write;
use std::time::Instant;

use probative_history::{Input, ReadOptions, read_verdicts};
use probative_replay::{Draft, LabelSource, Plan, ReplayOptions, Report, Scoring, Sheet};
use probative_store::Store;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, store] = <[String; 3]>::try_from(std::env::args().collect::<Vec<_>>())
        .map_err(|_| "usage: time_scoring FILE STORE")?;
    let recorded = read_verdicts(
        &Input::File(file.into()),
        &ReadOptions::default(),
        &Default::default(),
        false,
    )?;
    let options = ReplayOptions {
        train_fraction: 0.7,
        limit: None,
        sample: None,
        include_unlabeled: false,
        scoring: Scoring::default(),
        slice_limits: Vec::new(),
        only: None,
    };
    let store = Store::open(&store).await?;
    let draft = Draft::of_verdicts(recorded, LabelSource::Own, Default::default(), options)?;
    let run = draft.store(&store, None, None, Vec::new()).await?;
    let plan = Plan::load(&store, &run.id).await?;
    let sheets = Sheet::load(&store, &run.id, &plan).await?;

    let started = Instant::now();
    let report = Report::new(&plan, sheets);
    let seconds = started.elapsed().as_secs_f64();
    Ok(writeln!(
        std::io::stdout(),
        "{seconds} {}",
        report.metrics.macro_f1.value().unwrap_or(f64::NAN)
    )?)
}
