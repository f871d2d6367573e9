//! Counts live decisions, for the closing summary and the exit status.

use probative_core::text::{count, plural};
use probative_core::{Error, Result};
use probative_runner::LONG_ROW;
use probative_triage::{Action, Decision};

#[derive(Default)]
pub(super) struct Tally {
    closed: u64,
    queued: u64,
    escalated: u64,
    stopped: u64,
    errors: u64,
    last_error: Option<String>,
    failures_in_a_row: usize,
}

impl Tally {
    fn decisions(&self) -> u64 {
        self.closed + self.queued + self.escalated
    }

    pub fn agent_is_down(&self) -> bool {
        self.failures_in_a_row >= LONG_ROW
    }

    pub fn add(&mut self, decision: &Decision) {
        let asked_an_agent = !decision.replayed && !decision.asked().is_empty();
        if asked_an_agent {
            if decision.error.is_some() && !decision.was_filtered() {
                self.failures_in_a_row += 1;
            } else {
                self.failures_in_a_row = 0;
            }
        }
        self.stopped += u64::from(decision.guard.is_some());
        match decision.action {
            Action::Close => self.closed += 1,
            Action::QueueForApproval => self.queued += 1,
            Action::Escalate => self.escalated += 1,
        }
        if let Some(error) = &decision.error {
            self.errors += 1;
            self.last_error = Some(error.clone());
        }
    }

    pub fn describe(&self) -> String {
        let decisions = format!(
            "{}: {} closed, {} queued for approval, {} escalated ({} for an error)",
            plural(self.decisions(), "decision"),
            count(self.closed),
            count(self.queued),
            count(self.escalated),
            count(self.errors)
        );
        if self.stopped == 0 {
            return decisions;
        }
        format!(
            "{decisions}; the guard kept {} from being closed",
            count(self.stopped)
        )
    }

    /// Fails if every finding did, or if the agent was still down at the end.
    pub fn check(&self) -> Result<()> {
        let Some(last_error) = &self.last_error else {
            return Ok(());
        };
        if self.errors == self.decisions() {
            return Err(Error::unavailable(format!(
                "every finding failed. The last error: {last_error}"
            )));
        }
        if self.agent_is_down() {
            return Err(Error::unavailable(format!(
                "the agent failed on its last {} findings, which were escalated. \
                 Give the same findings again to ask about them. The last error: {last_error}",
                count(self.failures_in_a_row as u64)
            )));
        }
        Ok(())
    }
}
