//! Makes one call to an agent, within the rate, the budget and the time-out, and with retries.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use probative_core::{message, option};
use probative_net::{CallError, Failure, with_retries};
use probative_store::{Store, Turn};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::budget::{Budget, Charge, Ledger, Permit};
use crate::halt::Halt;
use crate::pace::Pace;

/// What came of a call and its retries.
#[derive(Debug)]
pub struct Called<T> {
    pub outcome: Result<T, CallError>,
    pub attempts: u32,
    /// The time that the last attempt took, without any wait before it.
    pub latency: Duration,
}

/// Makes calls within a [`Pace`] and a [`Budget`].
pub struct Caller {
    pace: Pace,
    ledger: Ledger,
    rate: Option<DefaultDirectRateLimiter>,
    /// A `Retry-After` holds for every call, not only the one that got it.
    not_before: watch::Sender<Instant>,
    /// The run whose budget and rate it shares with other workers.
    shared: Option<SharedRun>,
}

struct SharedRun {
    store: Store,
    run_id: String,
}

/// One call that the budget and the rate have let through.
pub(crate) struct Admission<'a> {
    caller: &'a Caller,
    permit: Permit<'a>,
    turn: Option<Turn>,
}

impl Admission<'_> {
    /// Books the call. If the server asked for a wait, every later call keeps to it.
    pub async fn settle(mut self, charge: Charge, hold_back: Option<Duration>) {
        self.permit.charge = charge;
        if let Some(wait) = hold_back {
            self.caller
                .not_before
                .send_modify(|at| *at = (*at).max(Instant::now() + wait));
        }
        if let Some(SharedRun { store, run_id }) = &self.caller.shared
            && let Some(turn) = self.turn
        {
            let cost = match charge {
                Charge::Nothing => Some(0.0),
                Charge::Priced(cost) => Some(cost),
                Charge::Unpriced | Charge::Abandoned => None,
            };
            // If this fails, what was set aside stays spent, which errs on the safe side.
            let _ = store
                .settle_turn(run_id, turn, cost, hold_back.unwrap_or_default())
                .await;
        }
    }
}

impl Caller {
    pub fn new(pace: Pace, budget: Budget) -> Self {
        let rate = pace
            .period()
            .and_then(Quota::with_period)
            .map(RateLimiter::direct);
        Self {
            pace,
            ledger: Ledger::new(budget),
            rate,
            not_before: watch::Sender::new(Instant::now()),
            shared: None,
        }
    }

    /// Shares the rate and the budget with the run's other workers, through the store. Without
    /// either there is nothing to share, and the store is not asked.
    #[must_use]
    pub fn sharing(self, store: &Store, run_id: &str) -> Self {
        let budget = self.ledger.budget;
        let is_limited =
            self.rate.is_some() || budget.max_calls.is_some() || budget.max_cost.is_some();
        let shared = is_limited.then(|| SharedRun {
            store: store.clone(),
            run_id: run_id.to_owned(),
        });
        Self { shared, ..self }
    }

    async fn shared_turn(&self) -> Result<Option<Turn>, Halt> {
        let Some(SharedRun { store, run_id }) = &self.shared else {
            return Ok(None);
        };
        let budget = self.ledger.budget;
        let period = self.pace.period().unwrap_or_default();
        let turn = store
            .take_turn(run_id, budget.max_calls, budget.max_cost, period)
            .await?;
        let Some(turn) = turn else {
            return Err(Halt::Budget(message![
                "the workers together reached ",
                option("max_calls"),
                " or ",
                option("max_cost"),
            ]));
        };
        tokio::time::sleep(turn.wait).await;
        Ok(Some(turn))
    }

    async fn wait_for_turn(&self) {
        loop {
            if let Some(rate) = &self.rate {
                rate.until_ready().await;
            }
            let not_before = *self.not_before.borrow();
            if not_before <= Instant::now() {
                return;
            }
            tokio::time::sleep_until(not_before).await;
        }
    }

    /// Waits until the budget and the rate let one more call through.
    pub(crate) async fn admit(&self) -> Result<Admission<'_>, Halt> {
        let permit = self.ledger.permit().await?;
        self.wait_for_turn().await;
        let turn = self.shared_turn().await?;
        Ok(Admission {
            caller: self,
            permit,
            turn,
        })
    }

    /// Calls an agent within this process, which no limit applies to.
    pub async fn call_freely<T>(attempt: impl Future<Output = Result<T, CallError>>) -> Called<T> {
        let started = Instant::now();
        let outcome = attempt.await;
        Called {
            outcome,
            attempts: 0,
            latency: started.elapsed(),
        }
    }

    pub fn retries(&self) -> u32 {
        self.pace.retries
    }

    pub fn concurrency(&self) -> usize {
        self.pace.concurrency
    }

    pub fn timeout(&self) -> Duration {
        self.pace.timeout
    }

    /// Gives up on an attempt at the time-out.
    pub async fn in_time<T>(
        &self,
        attempt: impl Future<Output = Result<T, CallError>>,
    ) -> Result<T, CallError> {
        match tokio::time::timeout(self.pace.timeout, attempt).await {
            Ok(outcome) => outcome,
            Err(_) => Err(CallError::transient(message![
                format!(
                    "no reply within {} s (see ",
                    self.pace.timeout.as_secs_f64()
                ),
                option("timeout"),
                ")",
            ])),
        }
    }

    /// Makes a call with its retries. `cost_of` says what a reply cost, if that is known.
    pub async fn call<T, F>(
        &self,
        attempt: impl Fn() -> F,
        cost_of: impl Fn(&T) -> Option<f64>,
    ) -> Result<Called<T>, Halt>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        self.call_self_timed(|| self.in_time(attempt()), cost_of)
            .await
    }

    /// Makes a call whose attempt keeps to the time-out by itself, because it has something to save
    /// when the time is up.
    pub async fn call_self_timed<T, F>(
        &self,
        attempt: impl Fn() -> F,
        cost_of: impl Fn(&T) -> Option<f64>,
    ) -> Result<Called<T>, Halt>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let attempts = AtomicU32::new(0);
        let latency = watch::Sender::new(Duration::ZERO);
        let governed = || async {
            let admission = match self.admit().await {
                Ok(admission) => admission,
                Err(halt) => return Ok(Err(halt)),
            };
            attempts.fetch_add(1, Ordering::Relaxed);
            let started = Instant::now();
            let outcome = attempt().await;
            latency.send_replace(started.elapsed());
            let charge = outcome
                .as_ref()
                .map_or(Charge::Nothing, |reply| Charge::of_reply(cost_of(reply)));
            let hold_back = outcome.as_ref().err().and_then(CallError::retry_after);
            admission.settle(charge, hold_back).await;
            outcome.map(Ok)
        };
        let outcome = match with_retries(self.pace.retries, governed).await {
            Ok(reply) => Ok(reply?),
            Err(error) if error.failure == Failure::Fatal => return Err(Halt::of_fatal(&error)),
            Err(error) => Err(error),
        };
        let latency = *latency.borrow();
        Ok(Called {
            outcome,
            attempts: attempts.load(Ordering::Relaxed),
            latency,
        })
    }
}
