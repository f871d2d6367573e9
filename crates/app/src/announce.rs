//! Tells a tenant's webhooks of a finished verification.

use futures::future::join_all;
use probative_agent::{Endpoint, Purpose};
use probative_core::Result;
use probative_net::Method;
use probative_runner::{Budget, Caller, Pace};
use serde_json::json;

use crate::App;
use crate::config::ServiceEntry;
use crate::finished::Finished;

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

impl App {
    /// Sends the run's report to each webhook, with the run's id as the idempotency key.
    pub async fn announce_verified(&self, finished: &Finished) -> Result<()> {
        let run_id = &finished.run.id;
        let event = json!({"schema_version": "verify-event-v1", "id": run_id, "report": finished.document.data});
        let body = event.to_string();
        let mut posts = Vec::new();
        for webhook in &self.config.verify_webhooks {
            posts.push(post(webhook, run_id, &body));
        }
        join_all(posts).await.into_iter().collect()
    }
}
