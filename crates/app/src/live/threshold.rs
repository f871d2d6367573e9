//! Settles the confidence from which live triage closes a finding.

use probative_core::text::quoted;
use probative_core::{Error, Message, Result, message, option};
use probative_replay::safe_policy_of;
use probative_report::words::absence;
use probative_store::Run;
use probative_triage::{Policy, SliceThresholds};

use super::agents::ChosenAgents;
use super::request::{LiveAgent, LiveRequest, Threshold};
use crate::App;

fn measured_on_another_path(run: &Run, changes: Vec<Message>) -> Error {
    let mut reason = Message::from(format!(
        "the safe threshold of the run {} was measured on another path: ",
        run.id
    ));
    for (position, change) in changes.into_iter().enumerate() {
        if position > 0 {
            reason = reason.and("; ");
        }
        reason = reason.and(change);
    }
    Error::input(reason).and(". Replay with the same settings, or give the threshold as a number")
}

impl App {
    /// Makes the request's policy. `changes` are the ways in which the live path differs from the replay's.
    pub(super) async fn live_policy(
        &self,
        request: &LiveRequest,
        chosen: &ChosenAgents,
        changes: &[Message],
    ) -> Result<Policy> {
        match request.threshold {
            None => Ok(Policy::default()),
            Some(Threshold::At(threshold)) => Ok(Policy {
                threshold: Some(threshold),
                slices: self.slice_thresholds(request, chosen).await?,
                ..Policy::default()
            }),
            Some(Threshold::Safe) => self.safe_policy(request, chosen, changes).await,
        }
    }

    /// The limits of the replay that is followed hold under any threshold.
    async fn slice_thresholds(
        &self,
        request: &LiveRequest,
        chosen: &ChosenAgents,
    ) -> Result<SliceThresholds> {
        match (&request.agent, &chosen.replay) {
            (LiveAgent::FromReplay { .. }, Some(replay))
                if !replay.plan.slice_limits.is_empty() =>
            {
                let finished = self.finished(replay.run.clone()).await?;
                Ok(safe_policy_of(&finished.document, 0)?.policy.slices)
            }
            _ => Ok(SliceThresholds::default()),
        }
    }

    async fn safe_policy(
        &self,
        request: &LiveRequest,
        chosen: &ChosenAgents,
        changes: &[Message],
    ) -> Result<Policy> {
        let (LiveAgent::FromReplay { named, .. }, Some(replay)) = (&request.agent, &chosen.replay)
        else {
            return Err(Error::input(message![
                option("threshold"),
                " safe needs ",
                option("from_replay"),
                " RUN, the run that found it"
            ]));
        };
        let mut changes = changes.to_vec();
        if let Some(named) = named
            && *named != chosen.agent.name
        {
            let own = &chosen.agent.name;
            changes.push(format!("the replay's agent is {own}, not {}", quoted(named)).into());
        }
        if !changes.is_empty() {
            return Err(measured_on_another_path(&replay.run, changes));
        }
        let finished = self.finished(replay.run.clone()).await?;
        let safe = safe_policy_of(&finished.document, 0)?;
        if safe.policy.threshold.is_none() {
            return Err(Error::input(format!(
                "the run {} found no safe threshold: {}",
                replay.run.id,
                absence(&safe.threshold)
            )));
        }
        Ok(safe.policy)
    }
}
