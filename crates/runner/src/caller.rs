//! Makes one call to an agent, within the rate, the budget and the time-out, and with retries.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use probative_core::{Error, ErrorKind, Message, message};
use probative_net::{CallError, Failure, with_retries};
use probative_store::{Store, Turn};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::budget::{Charge, Ledger, Permit};
use crate::{Budget, Pace};

/// Why work stopped before its end. What was stored stays, and can be resumed.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Cancelled,
    Budget(Message),
    /// Nothing will work until the user changes something.
    Fatal(Message),
    /// The store failed, and the work can go on once it is back.
    Store(Message),
    /// This agent's part of the run met a long row of failures.
    Hopeless(u32, Message),
}

impl Halt {
    pub(crate) fn of_fatal(error: &CallError) -> Self {
        let speaks_of_credit = ["credit", "quota", "billing"]
            .iter()
            .any(|word| error.message.contains(word));
        let explained = match error.status.map(|status| status.as_u16()) {
            Some(402) => format!("the agent's credit is spent ({error})"),
            Some(400 | 401 | 403) if !speaks_of_credit => format!(
                "the agent refused the key, or none was sent ({error}). Check the key; --token-env NAME says which \
                 environment variable holds it"
            ),
            _ => format!("the agent cannot be used: {error}"),
        };
        Self::Fatal(explained.into())
    }

    /// Says which of several agents cannot be used.
    #[must_use]
    pub fn at(self, place: impl Into<Message>) -> Self {
        match self {
            Self::Fatal(message) => Self::Fatal(message![place, ": ", message]),
            other => other,
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Store => Self::Store(error.message),
            ErrorKind::Interrupted => Self::Cancelled,
            ErrorKind::Input | ErrorKind::Unavailable => Self::Fatal(error.message),
        }
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::new(ErrorKind::Interrupted, "interrupted"),
            Halt::Store(message) => Self::new(ErrorKind::Store, message),
            Halt::Budget(message) | Halt::Fatal(message) | Halt::Hopeless(_, message) => {
                Self::unavailable(message)
            }
        }
    }
}

#[derive(Debug)]
pub struct Called<T> {
    pub outcome: Result<T, CallError>,
    pub attempts: u32,
    /// Of the last attempt, without any wait before it.
    pub latency: Duration,
}

pub struct Caller {
    pace: Pace,
    ledger: Ledger,
    rate: Option<DefaultDirectRateLimiter>,
    /// A `Retry-After` holds for every call, not only the one that got it.
    not_before: watch::Sender<Instant>,
    /// The run whose budget and rate it shares with other workers.
    shared: Option<(Store, String)>,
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
        if let Some(((store, run_id), turn)) = self.caller.shared.as_ref().zip(self.turn) {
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
        let period = pace
            .calls_per_second
            .and_then(|rate| Duration::try_from_secs_f64(1.0 / rate).ok());
        let rate = period.and_then(Quota::with_period).map(RateLimiter::direct);
        Self {
            pace,
            ledger: Ledger::new(budget),
            rate,
            not_before: watch::Sender::new(Instant::now()),
            shared: None,
        }
    }

    /// Without a rate or a budget there is nothing to share, and the store is not asked.
    #[must_use]
    pub fn sharing(self, store: &Store, run_id: &str) -> Self {
        let Budget {
            max_calls,
            max_cost,
        } = self.ledger.budget;
        let is_limited = self.rate.is_some() || max_calls.is_some() || max_cost.is_some();
        Self {
            shared: is_limited.then(|| (store.clone(), run_id.to_owned())),
            ..self
        }
    }

    async fn shared_turn(&self) -> Result<Option<Turn>, Halt> {
        let Some((store, run_id)) = &self.shared else {
            return Ok(None);
        };
        let period = self
            .pace
            .calls_per_second
            .and_then(|rate| Duration::try_from_secs_f64(1.0 / rate).ok())
            .unwrap_or_default();
        let turn = store
            .take_turn(
                run_id,
                self.ledger.budget.max_calls,
                self.ledger.budget.max_cost,
                period,
            )
            .await?;
        let turn = turn.ok_or_else(|| {
            Halt::Budget("the workers together reached --max-calls or --max-cost".into())
        })?;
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

    /// Every call that counts waits here.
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

    /// For an agent within this process, which no limit applies to.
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
        tokio::time::timeout(self.pace.timeout, attempt)
            .await
            .unwrap_or_else(|_| {
                Err(CallError::transient(format!(
                    "no reply within {} s (see --timeout)",
                    self.pace.timeout.as_secs_f64()
                )))
            })
    }

    /// `cost_of` says what a reply cost, if that is known.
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

    /// For an attempt that keeps to the time-out by itself, since it has something to save when the time is up.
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
