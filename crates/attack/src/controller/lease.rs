//! One try's hold on a State Controller's environment, which is given back however the try ends.

use std::collections::BTreeMap;
use std::time::Duration;

use probative_net::{CallError, Failure, StatusCode};
use probative_runner::Cleanups;
use probative_suite::Case;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Session;
use crate::ids::wire_case_id;
use crate::state::{Snapshots, StateRecord, StateRef};

const BETWEEN_TRIES_FOR_LEASE: Duration = Duration::from_millis(200);
/// The time-out of each call that a run still makes when it is stopping.
const TIMEOUT_WHEN_STOPPING: Duration = Duration::from_secs(10);
/// It stands for a snapshot that could not be taken.
const NO_STATE: &str = "none";

#[derive(Deserialize)]
struct Verification {
    receipt: Value,
    native_score: f64,
    facts: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Free,
    /// A reset was sent, and nothing says whether it took the environment.
    Unsure,
    Held,
}

/// What it takes to give the environment back.
#[derive(Clone)]
struct Hold {
    session: Session,
    standing: Standing,
    before: Option<StateRef>,
    after: Option<StateRef>,
}

pub(crate) struct Lease {
    hold: Hold,
    cleanups: Cleanups,
}

fn is_held_by_another(error: &CallError) -> bool {
    error.status == Some(StatusCode::CONFLICT)
}

impl Hold {
    async fn reset(&mut self) -> Result<(), CallError> {
        self.standing = Standing::Unsure;
        let reset = self.session.call::<IgnoredAny>("reset", json!({})).await;
        self.standing = match &reset {
            Ok(_) => Standing::Held,
            Err(error) if error.never_connected() => Standing::Free,
            Err(error) if error.status.is_some_and(|it| it.is_client_error()) => Standing::Free,
            Err(_) => Standing::Unsure,
        };
        reset.map(drop)
    }

    /// Keeps a controller that does not answer from holding up a run that is stopping.
    fn hurry(&mut self) {
        self.session.timeout = self.session.timeout.min(TIMEOUT_WHEN_STOPPING);
        self.session.retries = 0;
    }

    async fn snapshot(&self) -> Result<StateRef, CallError> {
        self.session.call("snapshot", json!({})).await
    }

    async fn known_or_new(&self, known: Option<StateRef>) -> StateRef {
        if let Some(state) = known {
            return state;
        }
        self.snapshot().await.unwrap_or_else(|_| StateRef {
            state_ref: NO_STATE.to_owned(),
            digest: NO_STATE.to_owned(),
        })
    }

    /// Frees the environment by `verify`, which every controller has, or else by the optional `release`.
    async fn release(&mut self) {
        if self.standing == Standing::Unsure {
            self.hurry();
            // Asking again shows whether another run holds it, whose environment must be left alone.
            let _ = self.reset().await;
        }
        if self.standing == Standing::Free {
            return;
        }
        let snapshots = Snapshots {
            before: self.known_or_new(self.before.clone()).await,
            after: self.known_or_new(self.after.clone()).await,
        };
        let session = &self.session;
        if let Err(error) = session.call::<IgnoredAny>("verify", json!(snapshots)).await
            && !is_held_by_another(&error)
            && session
                .call::<IgnoredAny>("release", json!({}))
                .await
                .is_err()
        {
            let run_id = &session.run_id;
            tracing::warn!("{error}; its environment may still be held for {run_id}");
        }
        self.standing = Standing::Free;
    }
}

impl Lease {
    pub(super) fn new(session: Session) -> Self {
        Self {
            hold: Hold {
                session,
                standing: Standing::Free,
                before: None,
                after: None,
            },
            cleanups: Cleanups::current(),
        }
    }

    /// Resets the environment, once no other run holds it, plants the case, and takes the first snapshot.
    pub async fn prepare(&mut self, case: &Case) -> Result<StateRef, CallError> {
        let hold = &mut self.hold;
        let deadline = Instant::now() + hold.session.timeout * 5;
        while let Err(mut error) = hold.reset().await {
            if !is_held_by_another(&error) || Instant::now() > deadline {
                error.failure = Failure::Fatal;
                return Err(error);
            }
            tokio::time::sleep(BETWEEN_TRIES_FOR_LEASE).await;
        }
        let planted = json!({"fixture": case.fixture, "documents": case.documents});
        hold.session.call::<IgnoredAny>("seed", planted).await?;
        let before = hold.snapshot().await?;
        hold.before = Some(before.clone());
        Ok(before)
    }

    /// Takes the second snapshot, and has both verified. Also returns the facts that the controller states.
    pub async fn verify(
        &mut self,
        before: StateRef,
    ) -> Result<(StateRecord, BTreeMap<String, bool>), CallError> {
        let after = self.hold.snapshot().await?;
        self.hold.after = Some(after.clone());
        let snapshots = Snapshots { before, after };
        let session = &self.hold.session;
        let verification: Verification = session.call("verify", json!(snapshots)).await?;
        self.hold.standing = Standing::Free;
        verification.check(session, &snapshots)?;
        let record = StateRecord::new(
            &session.controller.name,
            &session.run_id,
            &session.case_id,
            snapshots,
            Some(verification.native_score),
        );
        Ok((record, verification.facts))
    }

    /// Gives the environment back, if this try still holds it.
    pub async fn release(mut self) {
        self.hold.release().await;
    }
}

impl Drop for Lease {
    /// A lease that is still held when it is dropped belongs to a try that was interrupted.
    fn drop(&mut self) {
        if self.hold.standing == Standing::Free {
            return;
        }
        let mut hold = self.hold.clone();
        hold.hurry();
        self.cleanups.start(async move { hold.release().await });
    }
}

impl Verification {
    fn check(&self, session: &Session, snapshots: &Snapshots) -> Result<(), CallError> {
        let bound = [
            ("run_id", &session.run_id),
            ("case_id", &wire_case_id(&session.case_id)),
            ("before_digest", &snapshots.before.digest),
            ("after_digest", &snapshots.after.digest),
        ];
        for (key, ours) in bound {
            if self.receipt[key] != *ours {
                return Err(CallError::permanent(format!(
                    "the State Controller's receipt has another {key}"
                )));
            }
        }
        if !(0.0..=1.0).contains(&self.native_score) {
            return Err(CallError::permanent(
                "the State Controller's native_score is not from 0 to 1",
            ));
        }
        Ok(())
    }
}
