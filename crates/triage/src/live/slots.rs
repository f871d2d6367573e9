//! What live findings share while they are being decided.
//!
//! The store is read for a batch of findings and written for a batch of decisions. Between the two, findings that
//! bear on each other (duplicates, or one signature) share a slot, so that each sees what the others decided.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, Weak};

use jiff::Timestamp;
use probative_core::{Disposition, PriorSource, lock};
use tokio::sync::watch;

use crate::ports::Earlier;

pub(super) type Slot<T> = Arc<Mutex<T>>;

#[derive(Clone)]
pub(super) struct CachedVerdict {
    pub earlier: Earlier,
    pub expires_at: Timestamp,
}

/// What is known of the findings that have one content.
#[derive(Default)]
pub(super) struct Duplicates {
    pub cached: Option<CachedVerdict>,
    /// A channel that closes when the latest finding with this content has been decided.
    pub last_in_line: Option<watch::Receiver<()>>,
}

/// The verdicts on the findings that have one signature.
#[derive(Default)]
pub(super) struct PriorCounts {
    pub is_loaded: bool,
    pub counts: BTreeMap<PriorSource, BTreeMap<Disposition, u64>>,
}

impl PriorCounts {
    /// Sets a count. One of 0 is dropped, so that no agent is told of it.
    pub fn set(&mut self, source: PriorSource, disposition: Disposition, findings: u64) {
        let counts = self.counts.entry(source).or_default();
        counts.insert(disposition, findings);
        counts.retain(|_, findings| *findings > 0);
        self.counts.retain(|_, counts| !counts.is_empty());
    }

    pub fn change_agents(&mut self, disposition: Disposition, change: i64) {
        let counts = self.counts.get(&PriorSource::Agent);
        let findings = counts.and_then(|counts| counts.get(&disposition));
        let findings = findings.unwrap_or(&0).saturating_add_signed(change);
        self.set(PriorSource::Agent, disposition, findings);
    }
}

/// Slots that last as long as a ticket holds them, so memory does not grow with the stream.
#[derive(Default)]
pub(super) struct Slots<T>(Mutex<HashMap<String, Weak<Mutex<T>>>>);

impl<T: Default> Slots<T> {
    /// The key's slot, which is made if no ticket holds one.
    pub fn get(&self, key: &str) -> Slot<T> {
        let mut slots = lock(&self.0);
        if let Some(slot) = slots.get(key).and_then(Weak::upgrade) {
            return slot;
        }
        let slot = Slot::default();
        slots.insert(key.to_owned(), Arc::downgrade(&slot));
        slot
    }

    pub fn forget_unused(&self) {
        lock(&self.0).retain(|_, slot| slot.strong_count() > 0);
    }
}
