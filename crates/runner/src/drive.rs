//! The loop that turns a run's units into stored results.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use probative_core::{Error, Result};
use probative_store::{Store, StoredResult, TaskKey};
use tokio::task::JoinSet;

use crate::{CancellationToken, Halt, Progress};

/// When this many tasks have failed and none has worked, the rest are not tried.
const FIRST_FAILURES: u64 = 10;

/// What a job does with one unit.
pub trait Job: Send + Sync + 'static {
    /// Gets the unit's input alone. Returns the result's body, and the error if it records a failure.
    fn perform(&self, key: TaskKey, input: &str)
    -> impl Future<Output = Result<(String, Option<String>), Halt>> + Send;
}

/// One agent's share of a run.
pub struct Run<'a> {
    pub store: &'a Store,
    pub run_id: &'a str,
    pub agent: u32,
    pub repeats: u32,
    /// The numbers of the units to work on.
    pub units: Range<u32>,
    pub concurrency: usize,
    pub retry_errors: bool,
    /// Goes on even when the first tasks all fail.
    pub keep_going: bool,
    pub cancel: &'a CancellationToken,
    pub progress: &'a dyn Progress,
}

/// The tasks that have no result yet, read from the store a page at a time.
#[derive(Default)]
struct Backlog {
    tasks: VecDeque<(TaskKey, Arc<str>)>,
    next_unit: u32,
    has_worked: bool,
}

impl Backlog {
    async fn has_more(&mut self, run: &Run<'_>) -> Result<bool> {
        while self.tasks.is_empty() {
            let page = run.store.page(run.run_id, self.next_unit..run.units.end).await?;
            if page.is_empty() {
                return Ok(false);
            }
            self.next_unit += page.len() as u32;
            for (unit, results) in page {
                self.has_worked |= results.iter().any(|result| result.key.agent == run.agent && !result.failed);
                let input: Arc<str> = unit.input.into();
                let keys =
                    (0..run.repeats).map(|repeat| TaskKey { unit: unit.index, agent: run.agent, repeat, step: 0 });
                let is_done = |key: &TaskKey| {
                    results.iter().any(|result| result.key == *key && !(result.failed && run.retry_errors))
                };
                self.tasks.extend(keys.filter(|key| !is_done(key)).map(|key| (key, input.clone())));
            }
        }
        Ok(true)
    }
}

/// Performs every task that has no result. On a budget or a fatal error, the tasks in flight are still stored.
pub async fn drive(run: Run<'_>, job: Arc<impl Job>) -> Result<Option<Halt>> {
    let mut backlog = Backlog { next_unit: run.units.start, ..Backlog::default() };
    let mut in_flight = JoinSet::new();
    let (mut failures, mut last_error, mut halt) = (0, String::new(), None);
    loop {
        let is_hopeless = !backlog.has_worked && failures >= FIRST_FAILURES && !run.keep_going;
        while halt.is_none() && !is_hopeless && in_flight.len() < run.concurrency && backlog.has_more(&run).await? {
            if let Some((key, input)) = backlog.tasks.pop_front() {
                let job = job.clone();
                in_flight.spawn(async move { (key, job.perform(key, &input).await) });
            }
        }
        let first = tokio::select! {
            biased;
            () = run.cancel.cancelled() => {
                halt = Some(Halt::Cancelled);
                None
            }
            ended = in_flight.join_next() => ended,
        };
        let is_last_round = first.is_none();
        let mut results = Vec::new();
        for ended in first.into_iter().chain(std::iter::from_fn(|| in_flight.try_join_next())) {
            match ended.map_err(|error| Error::unavailable(format!("a task crashed: {error}")))? {
                (key, Ok((body, error))) => {
                    results.push(StoredResult { key, failed: error.is_some(), body });
                    match error {
                        Some(error) => (failures, last_error) = (failures + 1, error),
                        None => backlog.has_worked = true,
                    }
                }
                (_, Err(reason)) => halt = halt.or(Some(reason)),
            }
        }
        if !results.is_empty() {
            run.store.put_results(run.run_id, &results).await?;
            run.progress.advance(results.len() as u64);
        }
        if is_last_round {
            in_flight.shutdown().await;
            if halt.is_none() && is_hopeless && backlog.has_more(&run).await? {
                // These failures say more about the set-up than about the agent, so a resumed run asks again.
                run.store.forget_failures(run.run_id, run.agent).await?;
                halt = Some(Halt::Hopeless(
                    run.agent,
                    format!(
                        "the first {failures} findings all failed, so the rest were not tried (--keep-going tries them). \
                     The last error: {last_error}"
                    ),
                ));
            }
            return Ok(halt);
        }
    }
}
