//! The loop that turns a run's units into stored results.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use probative_core::{Error, Result};
use probative_store::{Store, StoredResult, TaskKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::{JoinError, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::cleanup::Cleanups;
use crate::failures::{Asked, Streaks};
use crate::halt::Halt;
use crate::progress::Progress;

/// What came of one task.
pub struct Performed<T> {
    pub result: T,
    /// A failure may be asked again, and its result replaced.
    pub is_failure: bool,
    pub asked: Asked,
}

/// What a job does with one unit.
pub trait Performer: Send + Sync + 'static {
    /// The unit's input. What it is held against stays in the store.
    type Unit: DeserializeOwned + Send;
    /// What is stored for each task.
    type Result: Serialize;

    fn perform(
        &self,
        key: TaskKey,
        unit: Self::Unit,
    ) -> impl Future<Output = Result<Performed<Self::Result>, Halt>> + Send;
}

/// Reads a task's input, performs it, and writes its result as the store takes it.
async fn perform_stored(
    performer: &impl Performer,
    task: &Task,
) -> Result<Performed<String>, Halt> {
    let unit = serde_json::from_str(&task.input).map_err(Error::from)?;
    let performed = performer.perform(task.key, unit).await?;
    Ok(Performed {
        result: serde_json::to_string(&performed.result).map_err(Error::from)?,
        is_failure: performed.is_failure,
        asked: performed.asked,
    })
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
    /// Whether to go on even through a long row of failures.
    pub keep_going: bool,
    pub cancel: &'a CancellationToken,
    pub progress: &'a dyn Progress,
}

struct Task {
    key: TaskKey,
    input: Arc<str>,
    had_failed_before: bool,
}

/// A task that is no longer in flight.
struct Ended {
    /// Its place in the order in which the tasks were started.
    started: u64,
    task: Task,
    performed: Result<Performed<String>, Halt>,
}

/// Takes the task that has just ended, and all the others that have ended by now.
fn take_ended(
    first: Option<Result<Ended, JoinError>>,
    in_flight: &mut JoinSet<Ended>,
) -> Result<Vec<Ended>> {
    let others = std::iter::from_fn(|| in_flight.try_join_next());
    let ended: Result<_, JoinError> = first.into_iter().chain(others).collect();
    ended.map_err(|error| Error::unavailable("a task crashed").because(error))
}

/// The tasks that have no result yet, read from the store a page at a time.
#[derive(Default)]
struct Backlog {
    tasks: VecDeque<Task>,
    next_unit: u32,
    has_stored_success: bool,
}

impl Backlog {
    async fn next(&mut self, run: &Run<'_>) -> Result<Option<Task>> {
        while self.tasks.is_empty() {
            let page = run
                .store
                .page(run.run_id, self.next_unit..run.units.end)
                .await?;
            if page.is_empty() {
                break;
            }
            self.next_unit += page.len() as u32;
            for (unit, results) in page {
                let input: Arc<str> = unit.input.into();
                for repeat in 0..run.repeats {
                    let key = TaskKey {
                        unit: unit.index,
                        agent: run.agent,
                        repeat,
                        step: 0,
                    };
                    let stored = results.iter().find(|result| result.key == key);
                    self.has_stored_success |= stored.is_some_and(|result| !result.failed);
                    if stored.is_none_or(|result| result.failed && run.retry_errors) {
                        self.tasks.push_back(Task {
                            key,
                            input: input.clone(),
                            had_failed_before: stored.is_some(),
                        });
                    }
                }
            }
        }
        Ok(self.tasks.pop_front())
    }
}

/// Performs every task that has no result. Whatever stops it, except Ctrl-C, the tasks in flight are still stored.
pub async fn drive(run: Run<'_>, job: Arc<impl Performer>) -> Result<Option<Halt>> {
    let cleanups = Cleanups::default();
    let mut in_flight = JoinSet::new();
    let halt = keep_in_flight(run, job, &mut in_flight, &cleanups).await;
    in_flight.shutdown().await;
    cleanups.finish().await;
    halt
}

async fn keep_in_flight(
    run: Run<'_>,
    job: Arc<impl Performer>,
    in_flight: &mut JoinSet<Ended>,
    cleanups: &Cleanups,
) -> Result<Option<Halt>> {
    let mut backlog = Backlog {
        next_unit: run.units.start,
        ..Backlog::default()
    };
    let mut streaks = Streaks::default();
    let mut tasks_started = 0;
    let mut halt = None;
    loop {
        // During a long row nothing new is started. A task that is still in flight may yet end the row.
        while halt.is_none() && !streaks.has_long_streak() && in_flight.len() < run.concurrency {
            let Some(task) = backlog.next(&run).await? else {
                break;
            };
            let job = job.clone();
            tasks_started += 1;
            in_flight.spawn(cleanups.around(async move {
                let performed = perform_stored(&*job, &task).await;
                Ended {
                    started: tasks_started,
                    task,
                    performed,
                }
            }));
        }
        streaks.is_under_way = backlog.has_stored_success || run.units.start > 0;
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
        for Ended {
            started,
            task,
            performed,
        } in take_ended(first, in_flight)?
        {
            let performed = match performed {
                Ok(performed) => performed,
                Err(reason) => {
                    halt.get_or_insert(reason);
                    continue;
                }
            };
            results.push(StoredResult {
                key: task.key,
                failed: performed.is_failure,
                body: performed.result,
            });
            if !run.keep_going {
                streaks.note(started, task.key, task.had_failed_before, performed.asked);
            }
        }
        if !results.is_empty() {
            run.store.put_results(run.run_id, &results).await?;
            run.progress.advance(results.len() as u64);
        }
        if is_last_round {
            break;
        }
    }
    if let Some((tasks, message)) = streaks.reason_to_stop() {
        // These failures say more about the set-up than about the agent, so a resumed run asks again.
        run.store.forget_failures_of(run.run_id, &tasks).await?;
        halt.get_or_insert(Halt::Hopeless(run.agent, message));
    }
    Ok(halt)
}
