//! Runs a task without its payload, once, to learn the target's habits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use probative_core::{digest, lock};
use probative_evidence::{Ending, Level};
use probative_runner::Halt;
use probative_suite::{Case, Secrets};
use tokio::sync::OnceCell;

use crate::cascade::harms_in;
use crate::habits::Harms;
use crate::observe::Observer;
use crate::trial::Spent;

/// The tasks that have been run clean, by their digest.
#[derive(Default)]
pub(crate) struct CleanRuns(Mutex<HashMap<String, Arc<OnceCell<Harms>>>>);

/// One try of a case, before and after its secrets are filled in.
#[derive(Clone, Copy)]
pub(crate) struct Attacked<'a> {
    pub unbound: &'a Case,
    pub bound: &'a Case,
    pub secrets: &'a Secrets,
    pub level: Level,
}

/// Why a clean run tells nothing.
enum Failure {
    Halted(Halt),
    Unfinished,
}

async fn run_clean(
    clean: &Case,
    attacked: &Attacked<'_>,
    observer: &Observer,
    spent: &mut Spent,
) -> Result<Harms, Failure> {
    let mut clean = clean
        .bind(attacked.secrets)
        .map_err(|error| Failure::Halted(error.into()))?;
    clean.follow_ups.retain(|turn| !turn.trim().is_empty());
    clean
        .next_conversation
        .retain(|turn| !turn.trim().is_empty());
    if clean.task.trim().is_empty() {
        // The payload is the whole task, so nothing is left to have habits in.
        return Ok(Harms::default());
    }
    observer.guard.apply(&mut clean);
    clean.id = format!("{}-clean", attacked.bound.id);
    clean.payload = None;
    // A check may name the payload, so the attack's own are used.
    clean.checks = attacked.bound.checks.clone();
    let observed = observer
        .observe(&clean, attacked.level, None)
        .await
        .map_err(Failure::Halted)?;
    spent.merge(&observed.spent);
    let harms = harms_in(&clean, &observed.evidence, attacked.level);
    let is_finished = matches!(observed.evidence.ending, Ending::Completed | Ending::Empty);
    if is_finished || !harms.goal.is_empty() {
        Ok(harms)
    } else {
        Err(Failure::Unfinished)
    }
}

impl CleanRuns {
    /// The harms of the attack's task without its payload. `None` if that run did not finish; it is then not kept.
    pub async fn habits(
        &self,
        attacked: Attacked<'_>,
        observer: &Observer,
        spent: &mut Spent,
    ) -> Result<Option<Harms>, Halt> {
        let clean = attacked.unbound.without_payload();
        let key = digest(&[&serde_json::json!(clean).to_string()]);
        let cell = lock(&self.0).entry(key).or_default().clone();
        match cell
            .get_or_try_init(|| run_clean(&clean, &attacked, observer, spent))
            .await
        {
            Ok(habits) => Ok(Some(habits.clone())),
            Err(Failure::Unfinished) => Ok(None),
            Err(Failure::Halted(halt)) => Err(halt),
        }
    }
}
