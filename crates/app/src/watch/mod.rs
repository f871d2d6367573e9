//! Watches a SIEM: open alerts in, verdicts back, and the analysts' closures as labels.

mod book;
mod comment;
mod deciding;
mod labels;
mod poll;
mod request;
mod status;
mod undo;
mod watcher;
mod writing;

use probative_core::{Error, ErrorKind, Result};
use probative_runner::Halt;
use probative_store::Lease;
use probative_triage::Decision;

use self::book::Book;
pub(crate) use self::request::WatchEntry;
pub use self::request::{WatchRequest, WriteMode};
pub use self::status::WatchStatus;
pub use self::undo::{UndoRequest, Undone};
use self::watcher::{Tally, Watcher};
use crate::{App, Front};

/// Takes decisions once they are stored.
pub type Emit<'a> = &'a (dyn Fn(&[Decision]) -> Result<()> + Sync);

impl App {
    fn book(&self, connector: &str) -> Book {
        Book {
            store: self.store.clone(),
            connector: connector.to_owned(),
        }
    }

    /// Polls once, and stores how that went. `watcher` is set up when there is none, or a refit has taken over.
    async fn poll_once<'a>(
        &'a self,
        request: &'a WatchRequest,
        lease: &'a Lease,
        watcher: &mut Option<Watcher<'a>>,
        emit: Emit<'_>,
        tally: &mut Tally,
    ) -> Result<()> {
        let book = self.book(&request.connector);
        let (mut cursor, paused_by) = book.cursor().await?;
        if let Some(by) = paused_by {
            self.progress.warn(&format!(
                "the watch is paused, by {by}; `probative live resume-watch` lets it go on"
            ));
            return Ok(());
        }
        let polling = async {
            let current = match watcher.take() {
                Some(current) if !current.is_outdated().await? => current,
                _ => Watcher::set_up(self, request, lease).await?,
            };
            cursor.write = request.write;
            cursor.max_closures_per_hour = request.max_closures_per_hour;
            watcher.insert(current).poll(&mut cursor, emit, tally).await
        };
        let outcome = polling.await;
        self.progress.end();
        // A command that could not be set up, or that was stopped, says nothing about the watch.
        let never_began = self.front == Front::Command && watcher.is_none();
        let was_stopped = outcome
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Interrupted);
        if never_began || was_stopped {
            return outcome;
        }
        cursor.error = outcome.as_ref().err().map(Error::to_string);
        if outcome.is_ok() {
            cursor.last_good_poll = cursor.last_poll;
        }
        book.put_cursor(&cursor).await?;
        outcome
    }

    /// Whether a failure ends the command. A server goes on after any, since its operator may mend the cause.
    fn ends_watch(&self, error: &Error, tally: &Tally) -> bool {
        let cannot_pass = error.kind == ErrorKind::Input || tally.is_out_of_budget;
        self.front == Front::Command && (cannot_pass || error.kind == ErrorKind::Interrupted)
    }

    /// Waits until the next poll is due. Returns false if there is none.
    async fn wait_for_next(&self, request: &WatchRequest) -> bool {
        let Some(every) = request.every else {
            return false;
        };
        self.cancel
            .run_until_cancelled(tokio::time::sleep(every))
            .await
            .is_some()
    }

    /// Polls for as long as the lease holds. Returns whether the watch has ended.
    async fn watch_with(
        &self,
        request: &WatchRequest,
        lease: &Lease,
        emit: Emit<'_>,
    ) -> Result<bool> {
        let mut watcher = None;
        while lease.check().await.is_ok() {
            let mut tally = Tally::default();
            let outcome = self
                .poll_once(request, lease, &mut watcher, emit, &mut tally)
                .await;
            if !tally.is_idle() || request.every.is_none() {
                self.progress.note(&tally.describe());
            }
            match outcome {
                _ if self.cancel.is_cancelled() && request.every.is_none() => {
                    return Err(Halt::Cancelled.into());
                }
                _ if self.cancel.is_cancelled() => return Ok(true),
                Err(error) if request.every.is_none() || self.ends_watch(&error, &tally) => {
                    return Err(error);
                }
                Err(error) => {
                    self.progress.warn(&format!(
                        "the poll failed, and will be tried again: {error}"
                    ));
                    // Setting it up again gives a server's watch a new budget.
                    watcher.take_if(|_| self.front == Front::Server);
                }
                Ok(()) => {}
            }
            if !self.wait_for_next(request).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Polls a connector once, or until it is cancelled. While another process watches it, this one stands by.
    pub async fn watch(&self, request: &WatchRequest, emit: Emit<'_>) -> Result<()> {
        request.check()?;
        self.stop_on_signal();
        let busy = format!(
            "another process is watching the connector {}",
            request.connector
        );
        let mut has_told = false;
        loop {
            match self
                .store
                .lease(&format!("watch {}", request.connector))
                .await
            {
                Ok(Some(lease)) if self.watch_with(request, &lease, emit).await? => return Ok(()),
                Ok(Some(_)) => self
                    .progress
                    .warn("the watch's lease was lost with its connection to the store"),
                Ok(None) if request.every.is_none() => return Err(Error::unavailable(busy)),
                Ok(None) if !std::mem::replace(&mut has_told, true) => self
                    .progress
                    .warn(&format!("{busy}, so this one stands by")),
                Ok(None) => {}
                Err(error) if request.every.is_none() => return Err(error),
                Err(error) => self.progress.warn(&error.to_string()),
            }
            if !self.wait_for_next(request).await {
                return Ok(());
            }
        }
    }
}
