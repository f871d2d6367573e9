//! Takes one stored finding down the triage path, in shadow.

use std::sync::Arc;

use probative_core::{Error, Finding};
use probative_runner::{Halt, Job, Performed};
use probative_store::TaskKey;
use probative_triage::{CountingWriter, Snapshot, Triage};

use crate::unit::Attempt;

pub struct ReplayJob {
    pub run_id: String,
    pub triage: Triage,
    pub snapshot: Arc<Snapshot>,
}

impl Job for ReplayJob {
    async fn perform(&self, key: TaskKey, input: &str) -> Result<Performed, Halt> {
        let finding: Finding = serde_json::from_str(input).map_err(Error::from)?;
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
        let body = serde_json::to_string(&attempt).map_err(Error::from)?;
        Ok(Performed {
            body,
            is_failure,
            asked: attempt.decision.asked(),
        })
    }
}
