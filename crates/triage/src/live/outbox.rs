//! Write-backs. Each is stored with its decision, and stays in the outbox until the webhook acknowledges it.

use std::time::Duration;

use futures::{StreamExt, stream};
use probative_core::{Result, Verdict};
use probative_net::{
    Access, CallError, Client, Failure, HeaderMap, Method, Secret, Url, with_retries,
};
use probative_runner::{CancellationToken, Progress};
use probative_store::Store;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::decision::{Action, Decision};

const SENT_AT_ONCE: usize = 8;
const REPLY_WITHIN: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(15);
/// How long a command that has nothing else to do waits for a webhook's next answer.
pub const WEBHOOK_PATIENCE: Duration = Duration::from_secs(10);

/// What the webhook is sent.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WriteBack<'a> {
    #[schemars(extend("const" = "write-back-v1"))]
    pub(super) schema_version: &'static str,
    /// Also sent as the `Idempotency-Key` header. The same write-back may arrive more than once.
    pub idempotency_key: String,
    pub decision_id: &'a str,
    pub finding_id: Option<&'a str>,
    pub action: Action,
    pub verdict: Option<Verdict>,
    /// `analyst` after an approval; else the tier: `cache`, `rule`, `agent` or `fallback`.
    pub decided_by: &'static str,
    pub confidence: Option<f64>,
    pub reasoning: Option<&'a str>,
    pub error: Option<&'a str>,
}

impl<'a> WriteBack<'a> {
    pub(super) fn of(decision: &'a Decision) -> Self {
        Self {
            schema_version: "write-back-v1",
            idempotency_key: decision.decision_id.clone(),
            decision_id: &decision.decision_id,
            finding_id: decision.finding_id.as_deref(),
            action: decision.action,
            verdict: decision.verdict,
            decided_by: decision.tier.name(),
            confidence: decision.confidence,
            reasoning: decision.reasoning.as_deref(),
            error: decision.error.as_deref(),
        }
    }

    /// Its idempotency key and its body, as the outbox keeps them.
    pub(super) fn into_row(self) -> Result<(String, String)> {
        Ok((self.idempotency_key.clone(), serde_json::to_string(&self)?))
    }
}

#[derive(Debug, Clone)]
pub struct WebhookSettings {
    pub url: Url,
    pub token_env: Option<String>,
    pub access: Access,
}

pub struct Webhook {
    client: Client,
    headers: HeaderMap,
    retries: u32,
    /// The signal that the outbox has a new write-back.
    new_write_back: Notify,
    /// The signal that the webhook has taken or refused a write-back.
    answered: Notify,
}

impl Webhook {
    pub fn connect(settings: &WebhookSettings, retries: u32) -> Result<Self> {
        let token = settings
            .token_env
            .as_deref()
            .map(|name| Secret::from_env(name, "the webhook's token"))
            .transpose()?;
        let mut headers = HeaderMap::new();
        if let Some(token) = &token {
            headers.insert("authorization", token.header("Bearer ")?);
        }
        let client = Client::new(&settings.url, &settings.access)?.scrubbing(token);
        Ok(Self {
            client,
            headers,
            retries,
            new_write_back: Notify::new(),
            answered: Notify::new(),
        })
    }

    pub(super) fn wake(&self) {
        self.new_write_back.notify_one();
    }

    /// Sends one write-back, and returns its key once the webhook has acknowledged it.
    async fn send(&self, key: String, body: String) -> Result<String, CallError> {
        let attempt = || {
            let post = self
                .client
                .request(Method::POST, self.client.base().clone())
                .headers(self.headers.clone())
                .header("content-type", "application/json")
                .header("idempotency-key", &key)
                .timeout(REPLY_WITHIN)
                .body(body.clone());
            self.client.send(post)
        };
        with_retries(self.retries, attempt).await?;
        Ok(key)
    }

    /// Sends what is waiting, oldest first. Returns the last failure; what failed stays for the next time.
    pub async fn deliver(&self, store: &Store) -> Result<Option<String>> {
        let mut after = Default::default();
        let mut failure = None;
        loop {
            let page = store.outbox(&after).await?;
            let Some((created_at, id, _)) = page.last() else {
                return Ok(failure);
            };
            after = (created_at.clone(), id.clone());
            let mut outcomes = stream::iter(page)
                .map(|(_, key, body)| self.send(key, body))
                .buffer_unordered(SENT_AT_ONCE)
                .ready_chunks(SENT_AT_ONCE);
            while let Some(ready) = outcomes.next().await {
                let acknowledged: Vec<String> = ready.iter().flatten().cloned().collect();
                store.acknowledge(&acknowledged).await?;
                for error in ready.into_iter().filter_map(Result::err) {
                    failure = Some(error.to_string());
                    // One refused write-back does not hold up the others, but a webhook that is down is left alone.
                    if error.failure != Failure::Permanent {
                        return Ok(failure);
                    }
                }
                self.answered.notify_one();
            }
        }
    }

    /// Returns a failure once the webhook has been silent for too long. One that keeps answering is waited for.
    async fn silence(&self) -> String {
        while timeout(WEBHOOK_PATIENCE, self.answered.notified())
            .await
            .is_ok()
        {}
        format!("it took nothing for {} seconds", WEBHOOK_PATIENCE.as_secs())
    }

    /// As [`Self::deliver`], but gives up on a webhook that hangs, since somebody is waiting.
    pub async fn deliver_promptly(&self, store: &Store) -> Result<Option<String>> {
        tokio::select! {
            outcome = self.deliver(store) => outcome,
            failure = self.silence() => Ok(Some(failure)),
        }
    }

    /// Delivers as write-backs come in. After `finished`, it goes on for as long as the webhook answers. Returns the
    /// last round's failure.
    pub async fn keep_delivering(
        &self,
        store: &Store,
        finished: &CancellationToken,
        progress: &dyn Progress,
    ) -> Result<Option<String>> {
        let silence_at_the_end = async {
            finished.cancelled().await;
            self.silence().await
        };
        tokio::select! {
            outcome = self.deliver_in_rounds(store, finished, progress) => outcome,
            failure = silence_at_the_end => Ok(Some(failure)),
        }
    }

    async fn deliver_in_rounds(
        &self,
        store: &Store,
        finished: &CancellationToken,
        progress: &dyn Progress,
    ) -> Result<Option<String>> {
        while !finished.is_cancelled() {
            let failure = self.deliver(store).await?;
            let next_round = async {
                if let Some(failure) = &failure {
                    progress.warn(&format!("the webhook failed: {failure}"));
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                } else {
                    self.new_write_back.notified().await;
                }
            };
            finished.run_until_cancelled(next_round).await;
        }
        self.deliver(store).await
    }
}
