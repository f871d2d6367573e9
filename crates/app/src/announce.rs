//! Tells a tenant's webhooks of a finished verification, through the outbox.

use std::collections::HashSet;

use probative_agent::{Endpoint, Purpose};
use probative_core::{ErrorKind, Result};
use probative_net::Method;
use probative_runner::{Budget, Caller, Pace};
use probative_store::{OwedEvent, RunStatus};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::App;
use crate::config::ServiceEntry;

pub(crate) async fn post(webhook: &ServiceEntry, key: &str, body: &str) -> Result<()> {
    let endpoint = Endpoint::connect(&webhook.settings()?, Purpose::Ask)?;
    let attempt = || {
        let request = endpoint.request(Method::POST, endpoint.client.base().clone());
        endpoint
            .client
            .send(request.header("idempotency-key", key).body(body.to_owned()))
    };
    let caller = Caller::new(Pace::default(), Budget::default());
    caller.call(attempt, |_| None).await?.outcome?;
    Ok(())
}

/// What stands for a webhook in the outbox. Its address may hold a secret, so that is not stored.
fn mark_of(webhook: &ServiceEntry) -> Result<String> {
    let digest = Sha256::digest(webhook.settings()?.url.as_str());
    Ok(hex::encode(&digest[..8]))
}

impl App {
    /// Puts a run's events in the outbox. This comes before the run, so that no crash after it can lose them.
    pub async fn owe_verify_events(&self, run_id: &str) -> Result<()> {
        for webhook in &self.config.verify_webhooks {
            self.store.owe_event(run_id, &mark_of(webhook)?).await?;
        }
        Ok(())
    }

    /// Sends the report of each completed run that a webhook is owed, or only of the run `only`.
    ///
    /// The run's id is the idempotency key. What a webhook does not take stays for the next time.
    pub async fn deliver_verify_events(&self, only: Option<&str>) -> Result<()> {
        let mut owed = self.store.owed_events().await?;
        owed.retain(|event| only.is_none_or(|run_id| run_id == event.run_id));
        let mut failing = HashSet::new();
        for event in owed {
            if failing.contains(&event.webhook) {
                continue;
            }
            match self.deliver(&event).await {
                Ok(true) => self.store.acknowledge(&[event.id]).await?,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(
                        "a webhook did not take the run {}, and will be tried again: {error}",
                        event.run_id
                    );
                    failing.insert(event.webhook);
                }
            }
        }
        Ok(())
    }

    /// Returns whether the event is done with: sent, or of a run or a webhook that is gone.
    async fn deliver(&self, event: &OwedEvent) -> Result<bool> {
        let is_its =
            |webhook: &&ServiceEntry| mark_of(webhook).is_ok_and(|mark| mark == event.webhook);
        let Some(webhook) = self.config.verify_webhooks.iter().find(is_its) else {
            return Ok(true);
        };
        let run = match self.store.find_run(&event.run_id).await {
            Err(error) if error.kind == ErrorKind::Input => return Ok(true),
            found => found?,
        };
        match run.status {
            RunStatus::Queued | RunStatus::Running => return Ok(false),
            // A run that is resumed owes its events anew.
            RunStatus::Failed | RunStatus::Cancelled => return Ok(true),
            RunStatus::Completed => {}
        }
        let report = self.finished(run).await?.document.data;
        let body =
            json!({"schema_version": "verify-event-v1", "id": event.run_id, "report": report});
        post(webhook, &event.run_id, &body.to_string()).await?;
        Ok(true)
    }
}
