//! The path with the store behind both of its ports.

mod approvals;
mod measured;
mod outbox;
mod ticket;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use probative_agent::Mode;
use probative_core::{Error, ErrorKind, Finding, Result, digest};
use probative_runner::{CancellationToken, Halt, Progress};
use probative_store::{LiveWrites, Store};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

pub use approvals::{Approval, ApprovalStatus, Resolution, list_approvals, resolve_approval};
pub use measured::MeasuredContext;
pub use outbox::{Webhook, WebhookSettings, WriteBack};

use self::ticket::{Desk, Ticket};
use crate::{Decision, Snapshot, Tier, Triage};

/// Findings that are ready together share their reads, and decisions that are ready together share a commit.
const BATCH: usize = 4096;

/// A finding, or the message for a line that could not be read.
pub type Arrival = std::result::Result<Finding, String>;

/// A live decision as the store keeps it.
#[derive(Serialize, Deserialize)]
struct Record<D, F> {
    decision: D,
    finding: F,
}

pub struct Live {
    pub store: Store,
    pub triage: Triage,
    /// Changes when the agent does, so that no agent's verdict is served as another's.
    pub agent_identity: String,
    /// The analysts' priors from a replay's training window.
    pub history: Option<Snapshot>,
    /// With a safe threshold, no finding is decided under another context.
    pub measured: Option<MeasuredContext>,
    pub cache_for: Duration,
    pub webhook: Option<Webhook>,
    pub concurrency: usize,
    /// Gives decisions in the order of the findings, at the price of waiting for a slow one.
    pub in_order: bool,
}

/// A decision with its writes, and its ticket, which must live until they are committed.
type Decided = (Decision, LiveWrites, Option<Ticket>);

impl Live {
    /// Decides each arrival. `emit` gets decisions once they are stored. Returns why it stopped early, if it did.
    pub async fn run(
        self: Arc<Self>,
        arrivals: impl Stream<Item = Arrival> + Send,
        cancel: &CancellationToken,
        progress: &dyn Progress,
        mut emit: impl FnMut(&[Decision]) -> Result<()>,
    ) -> Result<Option<Halt>> {
        let desk = Desk::new(self.clone());
        let stop = cancel.child_token();
        // A halt keeps only an error's message, and a refusal must still end as the user's to mend.
        let refusal = OnceLock::new();
        let keep_refusal = |error: &Error| {
            if error.kind == ErrorKind::Input {
                refusal.get_or_init(|| error.clone());
            }
        };
        let tickets = arrivals
            .ready_chunks(BATCH)
            .then(|batch| desk.admit(batch, progress))
            .inspect_err(keep_refusal);
        let tasks = (tickets
            .map_ok(|batch| stream::iter(batch).map(Ok))
            .try_flatten()
            .take_until(stop.cancelled()))
        .map(|ticket: Result<_>| AbortOnDropHandle::new(tokio::spawn(Self::decide(ticket))));
        let outcomes = match self.in_order {
            true => tasks.buffered(self.concurrency).boxed(),
            false => tasks.buffer_unordered(self.concurrency).boxed(),
        };
        // Deciding goes on during a commit, but only so far ahead: what is not committed is lost in a crash.
        let (decided, mut uncommitted) = mpsc::channel(self.concurrency);
        let deciding = async move {
            let mut outcomes = std::pin::pin!(outcomes.take_until(cancel.cancelled()));
            while let Some(outcome) = outcomes.next().await {
                let _ =
                    decided
                        .send(outcome.map_err(|error| {
                            Error::unavailable(format!("a task crashed: {error}"))
                        })?)
                        .await;
            }
            Ok(())
        };
        let committing = async {
            let (mut ready, mut halt) = (Vec::new(), None);
            while uncommitted.recv_many(&mut ready, BATCH).await > 0 {
                halt = halt.or(ready
                    .iter()
                    .find_map(|outcome| outcome.as_ref().err().cloned()));
                if halt.is_some() {
                    stop.cancel();
                }
                emit(&self.commit(ready.drain(..).flatten()).await?)?;
            }
            Ok::<_, Error>(halt)
        };
        let ((), halt) = tokio::try_join!(deciding, committing)?;
        self.store.drop_expired_cache(Timestamp::now()).await?;
        if let Some(refusal) = refusal.get() {
            return Err(refusal.clone());
        }
        Ok(halt.or(cancel.is_cancelled().then_some(Halt::Cancelled)))
    }

    async fn commit(&self, decided: impl Iterator<Item = Decided>) -> Result<Vec<Decision>> {
        let (mut decisions, mut writes, mut tickets) =
            (Vec::new(), LiveWrites::default(), Vec::new());
        for (decision, own_writes, ticket) in decided {
            decisions.push(decision);
            writes.absorb(own_writes);
            tickets.push(ticket);
        }
        self.store.commit_live(&writes).await?;
        if let Some(webhook) = &self.webhook {
            webhook.wake();
        }
        Ok(decisions)
    }

    async fn decide(ticket: Result<std::result::Result<Ticket, String>>) -> Result<Decided, Halt> {
        match ticket? {
            Ok(ticket) => ticket
                .decide()
                .await
                .map(|(decision, writes)| (decision, writes, Some(ticket))),
            Err(message) => {
                let decision = Decision::new(
                    digest(&[&message]),
                    None,
                    Mode::Live,
                    Tier::Input,
                    Err(message),
                );
                Ok((decision, LiveWrites::default(), None))
            }
        }
    }
}
