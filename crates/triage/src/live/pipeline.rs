//! Takes a stream of findings through three stages: admitting, deciding and committing.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use probative_agent::Mode;
use probative_core::{Error, Result, digest};
use probative_runner::{CancellationToken, Halt, Progress};
use probative_store::LiveWrites;
use tokio::sync::mpsc;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

use super::admission::{Admission, Admitted, Arrival};
use super::settings::Live;
use super::ticket::Ticket;
use crate::decision::{Decision, Tier};

/// The most findings that share their reads, and the most decisions that share a commit.
const BATCH: usize = 4096;

/// A decision that is not committed yet.
struct Decided {
    decision: Decision,
    writes: LiveWrites,
    /// The finding's ticket, which must live until the writes are committed.
    ticket: Option<Ticket>,
}

/// How one arrival's task ended.
type TaskOutcome = Result<Decided, Halt>;

async fn decide(admitted: Result<Admitted>) -> TaskOutcome {
    match admitted? {
        Ok(ticket) => {
            let (decision, writes) = ticket.decide().await?;
            Ok(Decided {
                decision,
                writes,
                ticket: Some(ticket),
            })
        }
        Err(message) => {
            let id = digest(&[&message]);
            Ok(Decided {
                decision: Decision::new(id, None, Mode::Live, Tier::Input, Err(message)),
                writes: LiveWrites::default(),
                ticket: None,
            })
        }
    }
}

/// Admits the arrivals in batches.
fn admit_all<'a>(
    arrivals: impl Stream<Item = Arrival> + Send + 'a,
    admission: &'a Admission,
    progress: &'a dyn Progress,
) -> BoxStream<'a, Result<Admitted>> {
    arrivals
        .ready_chunks(BATCH)
        .then(move |batch| admission.admit(batch, progress))
        .map_ok(|batch| stream::iter(batch).map(Ok))
        .try_flatten()
        .boxed()
}

/// Passes each task's outcome on to be committed, until the work is cancelled.
async fn forward(
    mut tasks: BoxStream<'_, Result<TaskOutcome, JoinError>>,
    uncommitted: mpsc::Sender<TaskOutcome>,
    cancel: &CancellationToken,
) -> Result<()> {
    while let Some(Some(joined)) = cancel.run_until_cancelled(tasks.next()).await {
        let outcome =
            joined.map_err(|error| Error::unavailable("a task crashed").because(error))?;
        // The channel closes only when a commit has failed, and that error ends the run.
        let _ = uncommitted.send(outcome).await;
    }
    Ok(())
}

impl Live {
    /// Decides each arrival. `emit` gets decisions once they are stored. Returns why it stopped early, if it did.
    pub async fn run(
        self: Arc<Self>,
        arrivals: impl Stream<Item = Arrival> + Send,
        cancel: &CancellationToken,
        progress: &dyn Progress,
        emit: impl FnMut(&[Decision]) -> Result<()> + Send,
    ) -> Result<Option<Halt>> {
        let admission = Admission::new(self.clone());
        let stop_admitting = cancel.child_token();
        let admitted = admit_all(arrivals, &admission, progress);
        let tasks = self.spawn_tasks(admitted, &stop_admitting);
        // Deciding goes on during a commit, but only so far ahead: what is not committed is lost in a crash.
        let (sender, uncommitted) = mpsc::channel(self.concurrency);
        let deciding = forward(tasks, sender, cancel);
        let committing = self.commit_all(uncommitted, &stop_admitting, emit);
        let ((), halt) = tokio::try_join!(deciding, committing)?;

        self.store.drop_expired_cache(Timestamp::now()).await?;
        if halt.is_none() && cancel.is_cancelled() {
            return Ok(Some(Halt::Cancelled));
        }
        Ok(halt)
    }

    /// Decides each admitted finding on a task of its own, a bounded number at a time.
    fn spawn_tasks<'a>(
        &self,
        admitted: BoxStream<'a, Result<Admitted>>,
        stop_admitting: &'a CancellationToken,
    ) -> BoxStream<'a, Result<TaskOutcome, JoinError>> {
        let tasks = admitted
            .take_until(stop_admitting.cancelled())
            .map(|admitted| AbortOnDropHandle::new(tokio::spawn(decide(admitted))));
        if self.in_order {
            tasks.buffered(self.concurrency).boxed()
        } else {
            tasks.buffer_unordered(self.concurrency).boxed()
        }
    }

    /// Commits decisions as they come. The first halt stops admission, and is returned once the rest are committed.
    async fn commit_all(
        &self,
        mut uncommitted: mpsc::Receiver<TaskOutcome>,
        stop_admitting: &CancellationToken,
        mut emit: impl FnMut(&[Decision]) -> Result<()> + Send,
    ) -> Result<Option<Halt>> {
        let mut first_halt = None;
        let mut ready = Vec::new();
        while uncommitted.recv_many(&mut ready, BATCH).await > 0 {
            let mut batch = Vec::with_capacity(ready.len());
            for outcome in ready.drain(..) {
                match outcome {
                    Ok(decided) => batch.push(decided),
                    Err(halt) => {
                        first_halt.get_or_insert(halt);
                        stop_admitting.cancel();
                    }
                }
            }
            let decisions = self.commit(batch).await?;
            emit(&decisions)?;
        }
        Ok(first_halt)
    }

    async fn commit(&self, batch: Vec<Decided>) -> Result<Vec<Decision>> {
        let mut decisions = Vec::new();
        let mut writes = LiveWrites::default();
        let mut tickets = Vec::new();
        for decided in batch {
            decisions.push(decided.decision);
            writes.absorb(decided.writes);
            tickets.push(decided.ticket);
        }
        self.store.commit_live(&writes).await?;
        drop(tickets);
        if let Some(webhook) = &self.webhook {
            webhook.wake();
        }
        Ok(decisions)
    }
}
