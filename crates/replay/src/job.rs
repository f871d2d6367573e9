//! Takes one stored finding down the triage path, in shadow.

use std::sync::Arc;

use probative_core::Finding;
use probative_runner::{Halt, Performed, Performer};
use probative_store::TaskKey;
use probative_triage::{CountingWriter, Snapshot, Triage};

use crate::unit::Attempt;

pub struct ReplayJob {
    pub run_id: String,
    pub triage: Triage,
    pub snapshot: Arc<Snapshot>,
}

impl Performer for ReplayJob {
    type Unit = Finding;
    type Result = Attempt;

    async fn perform(&self, key: TaskKey, finding: Finding) -> Result<Performed<Attempt>, Halt> {
        let request_id = format!("{}-{}-{}-{}", self.run_id, key.unit, key.agent, key.repeat);
        let mut writer = CountingWriter::default();
        let decision = self
            .triage
            .decide(&request_id, &finding, &*self.snapshot, &mut writer)
            .await?;
        // A filter's block is the provider's answer, which asking again would not change.
        let is_failure = decision.error.is_some() && !decision.was_filtered();
        let attempt = Attempt {
            decision,
            writes: writer.0,
        };
        Ok(Performed {
            is_failure,
            asked: attempt.decision.asked(),
            result: attempt,
        })
    }
}
