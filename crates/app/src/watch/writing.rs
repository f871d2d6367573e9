//! Carries out the writes that wait. Each is noted before it is sent, and counts only once the SIEM shows it.

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use probative_connectors::{Alert, Comment, State};
use probative_core::text::quoted;
use probative_core::{Error, Result, message, option};
use probative_net::{CallError, Failure, StatusCode};
use probative_triage::Entries;

use super::book::{Stage, Watched};
use super::request::WriteMode;
use super::watcher::{Tally, Watcher};

const AT_ONCE: usize = 4;
const PAGE: u64 = 100;
const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_millis(250);

fn has_status(error: &CallError, statuses: &[StatusCode]) -> bool {
    error
        .status
        .is_some_and(|status| statuses.contains(&status))
}

/// Whether the SIEM answered that it did not make the write.
fn was_declined(error: &CallError) -> bool {
    error
        .status
        .is_some_and(|status| status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT)
}

impl Watcher<'_> {
    /// Finds out what became of writes that were sent and never confirmed.
    async fn settle(&self, watched: &mut Watched, alert: &Alert) -> Result<(), CallError> {
        if let Some(unconfirmed) = watched
            .comment
            .as_ref()
            .filter(|comment| comment.may_be_there)
        {
            let comment = Comment {
                id: &watched.decision_id,
                text: &unconfirmed.text,
            };
            if self.queue.has_comment(alert, &comment).await? {
                watched.comment = None;
                watched.commented = watched.verdict;
            }
        }
        if watched.stage == Stage::Closing {
            if self.queue.is_closed_as(alert, watched.disposition()) {
                watched.stage = Stage::Closed;
            } else {
                watched.stage = Stage::ToClose;
                watched.closed_at = None;
            }
        }
        Ok(())
    }

    fn is_still_ours(&self, watched: &Watched, alert: &Alert) -> bool {
        let is_doubted = || {
            self.live
                .guard
                .with(|guard| guard.why_doubted(&alert.outline))
                .is_some()
        };
        matches!(alert.state, State::Untouched)
            && alert.version == watched.version
            && watched.setting == self.setting
            && !(watched.stage == Stage::ToClose && is_doubted())
    }

    async fn comment(&self, watched: &mut Watched, alert: &Alert) -> Result<(), CallError> {
        let Some(unconfirmed) = &mut watched.comment else {
            return Ok(());
        };
        unconfirmed.may_be_there = true;
        let text = unconfirmed.text.clone();
        self.book.put(watched).await?;
        let comment = Comment {
            id: &watched.decision_id,
            text: &text,
        };
        self.queue.comment(alert, &comment).await?;
        watched.comment = None;
        watched.commented = watched.verdict;
        Ok(())
    }

    async fn close(&self, watched: &mut Watched, alert: &Alert) -> Result<(), CallError> {
        watched.stage = Stage::Closing;
        watched.closed_at = Some(Timestamp::now());
        self.book.put(watched).await?;
        let comment = Comment {
            id: &watched.decision_id,
            text: "",
        };
        let outcome = self
            .queue
            .close(alert, watched.disposition(), &comment)
            .await;
        if outcome.as_ref().is_err_and(was_declined) {
            watched.stage = Stage::ToClose;
            watched.closed_at = None;
        }
        outcome
    }

    /// Reads the alert and makes its next write, until it has none left. `may_close` is false while closing is held.
    async fn attempt(&self, watched: &mut Watched, may_close: bool) -> Result<(), CallError> {
        let mut has_closed = false;
        loop {
            let alert = self.queue.fetch(&watched.finding_id).await?;
            self.settle(watched, &alert).await?;
            let is_held = watched.stage == Stage::ToClose && !may_close;
            if watched.stage == Stage::Closed || is_held {
                return Ok(());
            }
            if !self.is_still_ours(watched, &alert) {
                watched.stage = Stage::Left;
                return Ok(());
            }
            if has_closed {
                // It may yet show, so it is neither sent again in this poll nor called made.
                watched.stage = Stage::Closing;
                watched.closed_at = Some(Timestamp::now());
                return Err(CallError::permanent(
                    "the SIEM answered success, and the alert is still open",
                ));
            }
            self.lease.check().await?;
            if watched.stage == Stage::ToClose && watched.comment.is_none() {
                self.close(watched, &alert).await?;
                has_closed = true;
                continue;
            }
            self.comment(watched, &alert).await?;
            if watched.stage == Stage::ToComment {
                watched.stage = Stage::Commented;
                return Ok(());
            }
        }
    }

    /// Takes one alert as far as it can go. An error means that it still waits.
    async fn carry_out(&self, watched: &mut Watched, may_close: bool) -> Result<(), CallError> {
        let conflicts = [StatusCode::CONFLICT, StatusCode::PRECONDITION_FAILED];
        let of_this_alert = [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY];
        for tried in 1.. {
            let Err(error) = self.attempt(watched, may_close).await else {
                break;
            };
            let may_pass = matches!(error.failure, Failure::Transient { .. })
                || has_status(&error, &conflicts);
            if may_pass && tried < TRIES {
                tokio::time::sleep(error.retry_after().unwrap_or(BETWEEN_TRIES * tried)).await;
            } else if has_status(&error, &[StatusCode::NOT_FOUND])
                || has_status(&error, &of_this_alert)
            {
                watched.stage = Stage::Refused;
                self.app.progress.warn(&format!(
                    "nothing more is written to {}: {error}",
                    quoted(&watched.finding_id)
                ));
                break;
            } else {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns the alert as it was and as it is, and why it still waits if it does.
    async fn write_one(
        &self,
        before: Watched,
        may_close: bool,
    ) -> Result<(Watched, Watched, Option<CallError>)> {
        let mut after = before.clone();
        let outcome = self.carry_out(&mut after, may_close).await;
        self.book.put(&after).await?;
        Ok((before, after, outcome.err()))
    }

    /// Whether closing is not paused, by the guard or by hand.
    async fn may_close(&self) -> Result<bool> {
        let now = Timestamp::now();
        self.live
            .guard
            .catch_up(&Entries::held_at(&self.app.store, now).await?)
            .await?;
        let pause = self.live.guard.with(|guard| guard.hold(now));
        Ok(self.request.write == WriteMode::Close && pause.is_none())
    }

    /// The closures that the cap still allows in this hour.
    async fn room(&self) -> Result<u64> {
        let hour_ago = Timestamp::now() - SignedDuration::from_hours(1);
        let sent = self
            .app
            .store
            .closures_since(&self.book.connector, hour_ago)
            .await?;
        Ok(self.request.max_closures_per_hour.saturating_sub(sent))
    }

    /// Goes through the alerts at a stage. It stops after a row of failures, and returns the last failure.
    async fn write_stage(&self, stage: Stage, tally: &mut Tally) -> Result<Option<CallError>> {
        let mut after = String::new();
        let mut failure = None;
        while !self.app.cancel.is_cancelled() && self.book.cursor().await?.1.is_none() {
            let may_close = self.may_close().await?;
            let limit = match stage {
                Stage::ToClose if !may_close => 0,
                Stage::ToClose => self.room().await?.min(PAGE),
                _ => PAGE,
            };
            let page = self.book.at(stage, &after, limit).await?;
            let Some(last) = page.last() else {
                break;
            };
            after.clone_from(&last.finding_id);
            let mut failures_in_a_row = 0;
            let writes: Vec<_> = page
                .into_iter()
                .map(|watched| self.write_one(watched, may_close))
                .collect();
            let stop = self.app.cancel.child_token();
            let mut written = stream::iter(writes)
                .take_until(stop.cancelled())
                .buffer_unordered(AT_ONCE)
                .boxed();
            while let Some(outcome) = written.next().await {
                let (was, is, error) = outcome?;
                tally.comments += u64::from(was.comment.is_some() && is.comment.is_none());
                tally.closures += u64::from(is.stage == Stage::Closed);
                tally.left += u64::from(is.stage == Stage::Left);
                self.app.progress.advance(1);
                failures_in_a_row = if error.is_some() {
                    failures_in_a_row + 1
                } else {
                    0
                };
                failure = error.or(failure);
                if failures_in_a_row >= AT_ONCE {
                    stop.cancel();
                }
            }
            if stop.is_cancelled() {
                break;
            }
        }
        Ok(failure)
    }

    pub(super) async fn write_all(&self, tally: &mut Tally) -> Result<()> {
        let stages: &[Stage] = match self.request.write {
            WriteMode::None => &[Stage::Closing],
            WriteMode::Comment => &[Stage::Closing, Stage::ToComment],
            WriteMode::Close => &[Stage::Closing, Stage::ToComment, Stage::ToClose],
        };
        let mut failure = None;
        for stage in stages {
            failure = self.write_stage(*stage, tally).await?.or(failure);
        }
        let is_capped = tally.closures > 0 && self.room().await? == 0;
        if is_capped {
            let cap = format!(
                "it has closed {} alerts within an hour, so the rest wait; see ",
                self.request.max_closures_per_hour
            );
            self.app
                .progress
                .warn(&message![cap, option("max_closures_per_hour")]);
        }
        match failure {
            Some(error) => Err(Error::unavailable(format!(
                "a write failed, and waits for the next poll: {error}"
            ))),
            None => Ok(()),
        }
    }
}
