//! One poll: the analysts' labels first, so that the guard knows them, then the open alerts, then the writes.

use jiff::{SignedDuration, Timestamp};
use probative_connectors::{Alert, Listing};
use probative_core::Result;
use tokio::sync::Mutex;

use super::Emit;
use super::book::Cursor;
use super::deciding::agent_is_down;
use super::watcher::{Tally, Watcher};

const FIRST_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Each poll reaches so far back before the last, for alerts that were indexed late and for clocks that differ.
const OVERLAP: SignedDuration = SignedDuration::from_mins(15);
const BETWEEN_SWEEPS: SignedDuration = SignedDuration::from_hours(1);
/// A sweep reads the closures of so long, since a new label does not change the close time in every SIEM.
const CLOSURES_SWEPT: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Watcher<'_> {
    fn readable(&self, page: Vec<Result<Alert>>) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for alert in page {
            match alert {
                Ok(alert) => alerts.push(alert),
                Err(error) => self.app.progress.warn(&format!(
                    "an alert could not be read, and is left to people: {error}"
                )),
            }
        }
        alerts
    }

    async fn read(
        &self,
        cursor: &Cursor,
        since: Timestamp,
        is_sweep: bool,
        emit: Emit<'_>,
        tally: &Mutex<Tally>,
    ) -> Result<()> {
        let recent = cursor.decided_until.map_or(since, |until| until - OVERLAP);
        if cursor.last_poll.is_some() {
            let swept = Timestamp::now() - CLOSURES_SWEPT;
            let closed = Listing::Closed(if is_sweep { recent.min(swept) } else { recent });
            let take = |page| async move {
                self.take_closed(self.readable(page), &mut *tally.lock().await)
                    .await
            };
            self.queue.list(closed, take).await?;
        }
        let open = Listing::Open(if is_sweep { since } else { recent.max(since) });
        let take = |page| async move {
            let mut alerts = self.readable(page);
            alerts.retain(|alert| {
                alert
                    .changed_at
                    .is_none_or(|changed_at| changed_at >= since)
            });
            self.take_open(alerts, is_sweep, emit, &mut *tally.lock().await)
                .await
        };
        self.queue.list(open, take).await
    }

    /// Moves the cursor only past what was read whole and decided. Nothing is written after a poll that failed.
    pub(super) async fn poll(
        &self,
        cursor: &mut Cursor,
        emit: Emit<'_>,
        tally: &mut Tally,
    ) -> Result<()> {
        let began = Timestamp::now();
        let since = self
            .request
            .since
            .or(cursor.since)
            .unwrap_or(began - FIRST_WINDOW);
        let is_due = cursor
            .last_sweep
            .is_none_or(|last| began.duration_since(last) >= BETWEEN_SWEEPS);
        let is_sweep = is_due || cursor.setting != self.setting;
        let before = cursor.clone();
        cursor.since = Some(since);
        cursor.last_poll = Some(began);
        cursor.deployment = Some(self.live.guard.ledger.deployment.id.clone());
        // The first window is kept even if this poll is killed.
        self.book.put_cursor(cursor).await?;

        self.app.progress.begin("polling", 0, None);
        let shared = Mutex::new(Tally::default());
        let read = self.read(&before, since, is_sweep, emit, &shared).await;
        *tally = shared.into_inner();
        read?;
        if tally.must_look_back && !tally.has_answered {
            return Err(agent_is_down(tally));
        }
        if !tally.must_look_back {
            cursor.decided_until = Some(began);
            cursor.setting.clone_from(&self.setting);
            cursor.last_sweep = if is_sweep {
                Some(began)
            } else {
                cursor.last_sweep
            };
        }
        self.app.progress.begin("writing", 0, None);
        self.write_all(tally).await?;
        if self.live.guard.with(|guard| guard.pause(began)).is_some()
            && (is_sweep || !tally.is_idle())
        {
            self.app.tell_of_pause(&self.live.guard.ledger).await?;
        }
        Ok(())
    }
}
