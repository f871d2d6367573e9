//! What live triage is set up with.

use std::time::Duration;

use probative_store::Store;

use super::ledger::LiveGuard;
use super::outbox::Webhook;
use crate::path::Triage;
use crate::shadow::Snapshot;

/// The triage path, with all that it needs to decide open findings.
pub struct Live {
    pub store: Store,
    pub triage: Triage,
    /// A digest that changes when the agent does, so that no agent's verdict is served as another's.
    pub agent_identity: String,
    /// The analysts' priors from a replay's training window.
    pub history: Option<Snapshot>,
    pub guard: LiveGuard,
    pub cache_for: Duration,
    pub webhook: Option<Webhook>,
    pub concurrency: usize,
    /// Whether decisions come in the order of the findings, at the price of waiting for a slow one.
    pub in_order: bool,
}
