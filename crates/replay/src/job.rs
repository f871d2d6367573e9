//! Takes one stored finding down the triage path, in shadow.

use std::sync::Arc;

use probative_core::{Error, Finding};
use probative_runner::{Halt, Job};
use probative_store::TaskKey;
use probative_triage::{CountingWriter, Snapshot, Triage};

use crate::unit::Attempt;

pub struct ReplayJob {
    pub run_id: String,
    pub triage: Triage,
    pub snapshot: Arc<Snapshot>,
}

impl Job for ReplayJob {
    async fn perform(&self, key: TaskKey, input: &str) -> Result<(String, Option<String>), Halt> {
        let finding: Finding = serde_json::from_str(input).map_err(Error::from)?;
        let request_id = format!("{}-{}-{}-{}", self.run_id, key.unit, key.agent, key.repeat);
        let mut writer = CountingWriter::default();
        let decision = self.triage.decide(&request_id, &finding, &*self.snapshot, &mut writer).await?;
        // A filter's block is the provider's answer, which asking again would not change.
        let failure = decision.error.clone().filter(|_| !decision.was_filtered());
        let attempt = Attempt { decision, writes: writer.0 };
        Ok((serde_json::to_string(&attempt).map_err(Error::from)?, failure))
    }
}
