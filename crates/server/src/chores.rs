//! The work that a request leaves to the background, so that no answer waits for a webhook.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use probative_app::App;
use probative_core::{Result, lock};
use probative_store::{Lease, Store};
use probative_triage::live::review::settle_labels;

use crate::Server;
use crate::visitor::Visitor;

const BETWEEN_TRIES_FOR_A_LEASE: Duration = Duration::from_secs(1);

/// Each has its own task for each tenant, so a webhook that hangs holds up nothing else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Chore {
    SettleLabels,
    SendWriteBacks,
    TellOfPauses,
    SendVerifyEvents,
}

/// A tenant's chore.
type Key = (String, Chore);

/// The chores that have a task, each with whether it was asked for since that task last began it.
#[derive(Default)]
pub(crate) struct Chores(Mutex<HashMap<Key, bool>>);

impl Chores {
    /// Returns whether the chore needs a task.
    fn ask_for(&self, key: &Key) -> bool {
        lock(&self.0).insert(key.clone(), true).is_none()
    }

    /// Returns whether the chore's task has another round to do. If not, it must end.
    fn begin_round(&self, key: &Key) -> bool {
        let mut chores = lock(&self.0);
        let is_asked_for = chores.remove(key) == Some(true);
        if is_asked_for {
            chores.insert(key.clone(), false);
        }
        is_asked_for
    }
}

/// Waits until no other server on this store is doing the chore.
async fn lease_for(store: &Store, chore: Chore) -> Result<Lease> {
    loop {
        if let Some(lease) = store.lease(&chore.to_string()).await? {
            return Ok(lease);
        }
        tokio::time::sleep(BETWEEN_TRIES_FOR_A_LEASE).await;
    }
}

async fn send_write_backs(app: &App) -> Result<()> {
    if app.store.outbox_size().await? == 0 {
        return Ok(());
    }
    let _lease = lease_for(&app.store, Chore::SendWriteBacks).await?;
    app.deliver_outbox().await?;
    let waiting = app.store.outbox_size().await?;
    if waiting > 0 {
        let tenant = app.store.tenant();
        tracing::warn!("{waiting} write-backs of {tenant} wait for its webhook");
    }
    Ok(())
}

async fn tell_of_pauses(app: &App) -> Result<()> {
    if app.store.deployment_ids().await?.is_empty() {
        return Ok(());
    }
    let _lease = lease_for(&app.store, Chore::TellOfPauses).await?;
    app.tell_of_pauses().await
}

impl Server {
    /// Has a chore done soon. If it is being done now, it is done once more afterwards.
    pub(crate) fn wake(self: &Arc<Self>, tenant: &str, chore: Chore) {
        let key = (tenant.to_owned(), chore);
        if self.chores.ask_for(&key) {
            let stopping = self.app.cancel.clone();
            tokio::spawn(stopping.run_until_cancelled_owned(self.clone().do_rounds(key)));
        }
    }

    /// Has all that follows from new decisions or labels sent.
    pub(crate) fn wake_webhooks(self: &Arc<Self>, tenant: &str) {
        self.wake(tenant, Chore::SendWriteBacks);
        self.wake(tenant, Chore::TellOfPauses);
    }

    async fn do_rounds(self: Arc<Self>, key: Key) {
        let (tenant, chore) = &key;
        while self.chores.begin_round(&key) {
            if let Err(error) = self.do_chore(tenant, *chore).await {
                tracing::warn!("the chore {chore} of {tenant} failed: {error}");
            }
        }
    }

    async fn do_chore(self: &Arc<Self>, tenant: &str, chore: Chore) -> Result<()> {
        let app = self.app.for_tenant(tenant).await?;
        match chore {
            Chore::SettleLabels => self.settle_all(&app).await,
            Chore::SendWriteBacks => send_write_backs(&app).await,
            Chore::TellOfPauses => tell_of_pauses(&app).await,
            Chore::SendVerifyEvents => app.deliver_verify_events(None).await,
        }
    }

    /// Settles each label as its undo window ends, until none is left.
    async fn settle_all(self: &Arc<Self>, app: &App) -> Result<()> {
        let has_webhook = app.config.webhook()?.is_some();
        while let Some(due) = app.store.next_settling().await? {
            let wait = Duration::try_from(due.duration_since(Timestamp::now()));
            tokio::time::sleep(wait.unwrap_or_default()).await;
            settle_labels(&app.store, has_webhook).await?;
            self.wake_webhooks(app.store.tenant());
        }
        Ok(())
    }
}

impl Visitor {
    pub fn wake(&self, chore: Chore) {
        self.server.wake(self.store.tenant(), chore);
    }

    pub fn wake_webhooks(&self) {
        self.server.wake_webhooks(self.store.tenant());
    }
}
