//! Pauses and resumes closing, and tells people when it is paused.

use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Error, Result};
use probative_triage::guard::{Event, EventKind, Stop, StopKind};
use probative_triage::live::{Ledger, WEBHOOK_PATIENCE};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::App;
use crate::announce::post;
use crate::config::ServiceEntry;

/// The form in which a webhook is told of a pause.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoticeFormat {
    #[default]
    Json,
    Slack,
    Teams,
}

impl NoticeFormat {
    fn body(self, deployment: &str, cause: &Stop) -> Value {
        let text = format!(
            "Probative has paused closing in the deployment {deployment}: {}.",
            cause.reason
        );
        match self {
            Self::Json => {
                json!({"schema_version": "guard-event-v1", "deployment": deployment, "kind": cause.kind, "text": text})
            }
            // The reason may quote an agent or a person, so neither form lets it be read as markup.
            Self::Slack => json!({
                "text": "Probative has paused closing.",
                "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text}}],
            }),
            Self::Teams => json!({
                "type": "message",
                "attachments": [{
                    "contentType": "application/vnd.microsoft.card.adaptive",
                    "content": {
                        "type": "AdaptiveCard",
                        "version": "1.2",
                        "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}],
                    },
                }],
            }),
        }
    }
}

impl App {
    /// Stops a deployment from closing anything until it is resumed. Returns its id.
    pub async fn pause(
        &self,
        deployment: Option<&str>,
        by: &str,
        note: Option<&str>,
    ) -> Result<String> {
        let ledger = Ledger::open(&self.store, deployment).await?;
        let mut cause = Stop::from(StopKind::PausedByHand);
        cause.reason += &format!(", by {}", excerpt(by, 100));
        if let Some(note) = note {
            cause.reason += &format!(": {}", excerpt(note, 500));
        }
        let event = Event {
            kind: EventKind::Paused,
            at: Timestamp::now(),
            by: Some(by.to_owned()),
            cause: Some(cause),
        };
        ledger.add_event(&event).await?;
        if self.calls_webhooks_itself() {
            self.tell_of_pause(&ledger).await?;
        }
        Ok(ledger.deployment.id)
    }

    /// Ends a pause. Returns the deployment's id, and why it is still paused if it is.
    pub async fn resume_closing(
        &self,
        deployment: Option<&str>,
        by: &str,
    ) -> Result<(String, Option<Stop>)> {
        let ledger = Ledger::open(&self.store, deployment).await?;
        let event = Event {
            kind: EventKind::Resumed,
            at: Timestamp::now(),
            by: Some(by.to_owned()),
            cause: None,
        };
        ledger.add_event(&event).await?;
        let pause = ledger.guard(0).await?.pause(event.at);
        Ok((ledger.deployment.id, pause))
    }

    /// A command gives up on a webhook that hangs, since somebody is waiting for it to end.
    async fn post_notice(&self, webhook: &ServiceEntry, key: &str, body: &str) -> Result<()> {
        let posting = post(webhook, key, body);
        if !self.calls_webhooks_itself() {
            return posting.await;
        }
        let Ok(outcome) = tokio::time::timeout(WEBHOOK_PATIENCE, posting).await else {
            let seconds = WEBHOOK_PATIENCE.as_secs();
            return Err(Error::unavailable(format!(
                "it took nothing for {seconds} seconds"
            )));
        };
        outcome
    }

    /// Warns that closing is paused, if it is. The webhooks are told once for each cause.
    pub(crate) async fn tell_of_pause(&self, ledger: &Ledger) -> Result<()> {
        let now = Timestamp::now();
        let id = &ledger.deployment.id;
        let Some(cause) = ledger.guard(0).await?.pause(now) else {
            return Ok(());
        };
        self.progress.warn(&format!(
            "the deployment {id} closes nothing: {}. See `probative live status`",
            cause.reason
        ));
        let events = ledger.events().await?;
        let is_told = |event: &Event| {
            event.kind == EventKind::Announced && event.cause.as_ref() == Some(&cause)
        };
        if events.last().is_some_and(is_told) {
            return Ok(());
        }
        let key = format!("{id}-{}", events.len());
        let webhooks: Vec<_> = self.config.own_guard_webhooks().collect();
        for webhook in webhooks {
            let body = webhook
                .format
                .unwrap_or_default()
                .body(id, &cause)
                .to_string();
            if let Err(error) = self.post_notice(webhook, &key, &body).await {
                self.progress.warn(&format!(
                    "a guard webhook failed, and will be tried by the next command: {error}"
                ));
                return Ok(());
            }
        }
        ledger
            .add_event(&Event {
                kind: EventKind::Announced,
                at: now,
                by: None,
                cause: Some(cause),
            })
            .await
    }

    /// The same for each deployment that is guarded, which labels may have paused, or whose pause is not yet told.
    pub async fn tell_of_pauses(&self) -> Result<()> {
        for id in self.store.deployment_ids().await? {
            let ledger = Ledger::open(&self.store, Some(&id)).await?;
            let last_event = ledger.events().await?.pop();
            let is_untold = last_event.is_some_and(|event| event.kind == EventKind::Paused);
            if ledger.deployment.guard.is_on || is_untold {
                self.tell_of_pause(&ledger).await?;
            }
        }
        Ok(())
    }
}
