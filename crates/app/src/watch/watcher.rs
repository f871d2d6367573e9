//! A watch that is set up: the triage path, the SIEM's queue, and the lease that makes it the only one.

use std::sync::Arc;

use jiff::Timestamp;
use probative_connectors::Queue;
use probative_core::text::{count, plural};
use probative_core::{Error, Result, digest, message, option};
use probative_store::Lease;
use probative_triage::guard::EventKind;
use probative_triage::live::{Ledger, Live};
use serde_json::json;

use super::book::Book;
use super::request::{WatchRequest, WriteMode};
use crate::App;

pub(super) struct Watcher<'a> {
    pub app: &'a App,
    pub request: &'a WatchRequest,
    pub lease: &'a Lease,
    pub book: Book,
    pub queue: Queue,
    pub live: Arc<Live>,
    /// A digest of all that decides what is done with an alert.
    pub setting: String,
    refitted_at: Option<Timestamp>,
}

/// What one poll did.
#[derive(Default)]
pub(super) struct Tally {
    pub decided: u64,
    pub failed: u64,
    pub last_failure: Option<String>,
    /// Whether the agent failed on an alert that the next poll must ask about again.
    pub must_look_back: bool,
    /// Whether the agent gave any answer.
    pub has_answered: bool,
    pub is_out_of_budget: bool,
    pub labels: u64,
    pub comments: u64,
    pub closures: u64,
    pub left: u64,
}

impl Tally {
    pub fn is_idle(&self) -> bool {
        self.decided + self.failed + self.labels + self.comments + self.closures + self.left == 0
    }

    pub fn describe(&self) -> String {
        format!(
            "decided {}, failed on {} and took {}; the SIEM confirmed {} and {}; {} left to people",
            plural(self.decided, "alert"),
            count(self.failed),
            plural(self.labels, "label"),
            plural(self.comments, "comment"),
            plural(self.closures, "closure"),
            count(self.left)
        )
    }
}

async fn refitted_at(ledger: &Ledger) -> Result<Option<Timestamp>> {
    let events = ledger.events().await?;
    Ok(events
        .iter()
        .rfind(|event| event.kind == EventKind::Refitted)
        .map(|event| event.at))
}

impl<'a> Watcher<'a> {
    pub async fn set_up(app: &'a App, request: &'a WatchRequest, lease: &'a Lease) -> Result<Self> {
        let settings = app.config.connector(&request.connector)?;
        let mut asked = request.live();
        let mut live = app.set_up_live(&mut asked, request.spending).await?;
        // A decision that `triage` made without the guard must not be taken for one of ours.
        live.agent_identity += "watch";
        let at_connector = |error: Error| error.at(format!("the connector {}", request.connector));
        let read = app.with_profiles(asked.read);
        let queue =
            Queue::connect(settings, &read, live.triage.caller.retries()).map_err(at_connector)?;
        if let Some(reason) = queue
            .why_no_writes()
            .filter(|_| request.write != WriteMode::None)
        {
            return Err(at_connector(Error::input(reason)));
        }
        if let Some(reason) = queue
            .why_no_reopening()
            .filter(|_| request.write == WriteMode::Close)
        {
            app.progress.warn(&message![
                reason,
                ". ",
                option("write"),
                " comment changes no status"
            ]);
        }
        let setting = json!([
            live.agent_identity,
            live.triage.policy,
            request.write,
            request.since
        ]);
        Ok(Self {
            app,
            request,
            lease,
            book: Book {
                store: app.store.clone(),
                connector: request.connector.clone(),
            },
            queue,
            setting: digest(&[&setting.to_string()]),
            refitted_at: refitted_at(&live.guard.ledger).await?,
            live: Arc::new(live),
        })
    }

    /// Whether a refit has taken over since it was set up.
    pub async fn is_outdated(&self) -> Result<bool> {
        Ok(refitted_at(&self.live.guard.ledger).await? != self.refitted_at)
    }
}
