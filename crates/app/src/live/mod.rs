//! Live triage: from a file or a stream of findings to stored decisions and write-backs.

mod agents;
mod deployment;
mod feedback;
mod pausing;
mod refit;
mod request;
mod review;
mod setup;
mod status;
mod tally;
mod threshold;

use std::sync::Arc;

use probative_core::text::plural;
use probative_core::{Error, Result};
use probative_history::{Input, LiveItem, ReadOptions, read_live};
use probative_runner::{CancellationToken, Halt, Pace, Progress};
use probative_triage::Decision;
use probative_triage::live::{Arrival, Live};
use tokio::sync::{mpsc, oneshot};

pub(crate) use pausing::NoticeFormat;
pub use request::{LiveAgent, LiveRequest, Threshold};
pub use review::{ReviewDetail, ReviewHistories};
pub use status::{DeploymentOverview, LiveReport};

use self::setup::READ_AHEAD;
use self::tally::Tally;
use crate::spending::Spending;
use crate::{App, Front};

const HOW_TO_GO_ON: &str =
    "\nTo go on, give the same findings again; what was decided is not asked twice.";

/// Reads findings on a thread of its own, since standard input may block for ever.
struct Reader {
    arrivals: mpsc::Receiver<Arrival>,
    /// The outcome of the reading, once it has ended.
    outcome: oneshot::Receiver<Result<()>>,
}

impl Reader {
    fn start(input: Input, read: ReadOptions, progress: Arc<dyn Progress>) -> Self {
        let (arrival_sender, arrivals) = mpsc::channel(READ_AHEAD);
        let (outcome_sender, outcome) = oneshot::channel();
        std::thread::spawn(move || {
            let send = |arrival| {
                arrival_sender
                    .blocking_send(arrival)
                    .map_err(|_| Error::unavailable("triage has stopped"))
            };
            let outcome = read_live(&input, &read, &mut |item| match item {
                LiveItem::Finding(finding) => send(Ok(*finding)),
                LiveItem::Unreadable(message) => send(Err(message)),
                LiveItem::Remark(remark) => {
                    progress.note(&remark);
                    Ok(())
                }
            });
            // Nobody waits for the outcome if triage has stopped already.
            let _ = outcome_sender.send(outcome);
        });
        Self { arrivals, outcome }
    }

    async fn finish(self) -> Result<()> {
        match self.outcome.await {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::unavailable("the reader crashed")),
        }
    }
}

impl App {
    /// A command calls the webhooks before it ends. A server has that done in the background, and answers at once.
    fn calls_webhooks_itself(&self) -> bool {
        self.front != Front::Server
    }

    /// Decides each finding of the request, and hands the decisions to `emit` as soon as they are stored.
    pub async fn triage(
        &self,
        input: Input,
        mut request: LiveRequest,
        spending: Spending,
        emit: impl FnMut(&[Decision]) -> Result<()> + Send,
    ) -> Result<()> {
        let _lease = self.wait_for_file(&input).await?;
        let mut live = self.set_up_live(&mut request, spending).await?;
        live.webhook = self.connect_webhook(live.triage.caller.retries())?;
        live.in_order = matches!(input, Input::File(_));
        let live = Arc::new(live);
        self.stop_on_signal();
        let read = self.with_profiles(request.read);
        read.profiles.chosen()?;
        let mut reader = Reader::start(input, read, self.progress.clone());
        let mut tally = Tally::default();
        let all_decided = CancellationToken::new();
        let deciding = async {
            let _tell_the_webhook = all_decided.drop_guard_ref();
            self.decide_arrivals(live.clone(), &mut reader, &mut tally, emit)
                .await
        };
        let delivering = self.deliver_until(&all_decided, &live);
        let (halt, webhook_failure) = tokio::join!(deciding, delivering);

        self.warn_of_outbox(webhook_failure?).await?;
        if self.calls_webhooks_itself() {
            self.tell_of_pause(&live.guard.ledger).await?;
        }
        if let Some(halt) = halt? {
            return Err(Error::from(halt).and(HOW_TO_GO_ON));
        }
        reader.finish().await?;
        self.progress.note(&tally.describe());
        tally.check()
    }

    async fn decide_arrivals(
        &self,
        live: Arc<Live>,
        reader: &mut Reader,
        tally: &mut Tally,
        mut emit: impl FnMut(&[Decision]) -> Result<()> + Send,
    ) -> Result<Option<Halt>> {
        let arrivals = futures::stream::poll_fn(|context| reader.arrivals.poll_recv(context));
        let count_and_emit = |decisions: &[Decision]| {
            let was_down = tally.agent_is_down();
            for decision in decisions {
                tally.add(decision);
            }
            if tally.agent_is_down() && !was_down {
                self.progress
                    .warn("the agent keeps failing; its findings are escalated until it answers");
            }
            emit(decisions)
        };
        live.run(arrivals, &self.cancel, &*self.progress, count_and_emit)
            .await
    }

    /// Sends write-backs as they are stored. Returns the failure of the last round, if it had one.
    async fn deliver_until(
        &self,
        all_decided: &CancellationToken,
        live: &Live,
    ) -> Result<Option<String>> {
        let Some(webhook) = live
            .webhook
            .as_ref()
            .filter(|_| self.calls_webhooks_itself())
        else {
            return Ok(None);
        };
        let delivering = webhook.keep_delivering(&self.store, all_decided, &*self.progress);
        let outcome = self.cancel.run_until_cancelled(delivering).await;
        outcome.unwrap_or(Ok(None))
    }

    /// Sends the write-backs that are waiting, if there is a webhook.
    pub async fn deliver_outbox(&self) -> Result<()> {
        let Some(webhook) = self.connect_webhook(Pace::default().retries)? else {
            return Ok(());
        };
        let failure = if self.calls_webhooks_itself() {
            webhook.deliver_promptly(&self.store).await?
        } else {
            webhook.deliver(&self.store).await?
        };
        self.warn_of_outbox(failure).await
    }

    async fn warn_of_outbox(&self, failure: Option<String>) -> Result<()> {
        if let Some(failure) = failure {
            let waiting = plural(self.store.outbox_size().await?, "write-back");
            self.progress.warn(&format!(
                "the webhook failed ({failure}). \
                 {waiting} will be sent from the outbox by the next `probative triage`"
            ));
        }
        Ok(())
    }
}
