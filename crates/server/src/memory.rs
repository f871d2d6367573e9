//! The server's one budget of memory. Work takes a share of it before it begins, and waits while the budget is spent.
//!
//! The budget has three lanes, so that small work never waits behind large work, and so that a request which holds a
//! share for its body never waits for another share behind bodies.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use probative_core::limits::MIB;
use probative_core::{Error, Result, lock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Shares are counted in these, since a semaphore gives at most `u32::MAX` permits at once.
const KIB: usize = 1024;
const LARGEST_SMALL_SHARE: usize = 4 * MIB;
const LEAST_BUDGET_MIB: usize = 64;
const MOST_BUDGET_MIB: usize = 1024 * 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    Body,
    Work,
}

/// A part of the budget. Dropping it gives it back.
pub(crate) struct Share {
    /// One permit is of the tenant's part of a lane, and the other of the whole lane.
    permits: Vec<OwnedSemaphorePermit>,
    pub is_large: bool,
}

impl Share {
    /// Gives back all that is over `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        for permit in &mut self.permits {
            let spare = permit.num_permits().saturating_sub(bytes.div_ceil(KIB));
            drop(permit.split(spare));
        }
    }
}

pub(crate) fn is_large(bytes: usize) -> bool {
    bytes > LARGEST_SMALL_SHARE
}

/// A part of the budget in which shares are given in the order of asking.
struct Lane {
    whole: Arc<Semaphore>,
    /// It is more than half, so two of the largest shares are never held at once.
    kib_per_tenant: usize,
    tenants: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Lane {
    fn new(bytes: usize) -> Self {
        let kib = bytes / KIB;
        Self {
            whole: Semaphore::new(kib).into(),
            kib_per_tenant: kib * 2 / 3,
            tenants: Mutex::default(),
        }
    }

    fn part_of(&self, tenant: &str) -> Arc<Semaphore> {
        lock(&self.tenants)
            .entry(tenant.to_owned())
            .or_insert_with(|| Semaphore::new(self.kib_per_tenant).into())
            .clone()
    }
}

pub(crate) struct Memory {
    small_bodies: Lane,
    small_work: Lane,
    large: Lane,
}

impl Memory {
    pub fn new(mib: usize) -> Result<Self> {
        if !(LEAST_BUDGET_MIB..=MOST_BUDGET_MIB).contains(&mib) {
            return Err(Error::input(format!(
                "server.memory_mib must be from {LEAST_BUDGET_MIB} to {MOST_BUDGET_MIB}"
            )));
        }
        let eighth = mib.saturating_mul(MIB) / 8;
        Ok(Self {
            small_bodies: Lane::new(eighth),
            small_work: Lane::new(eighth),
            large: Lane::new(6 * eighth),
        })
    }

    fn lane(&self, purpose: Purpose, bytes: usize) -> &Lane {
        match purpose {
            _ if is_large(bytes) => &self.large,
            Purpose::Body => &self.small_bodies,
            Purpose::Work => &self.small_work,
        }
    }

    /// Waits for a share. Work that needs more than a tenant may have is given all of that, so it is slow and not refused.
    pub async fn take(&self, tenant: &str, purpose: Purpose, bytes: usize) -> Share {
        let lane = self.lane(purpose, bytes);
        let kib = bytes.div_ceil(KIB).min(lane.kib_per_tenant) as u32;
        let mut permits = Vec::new();
        for semaphore in [lane.part_of(tenant), lane.whole.clone()] {
            // No semaphore is ever closed, so this always gives a permit.
            permits.extend(semaphore.acquire_many_owned(kib).await);
        }
        Share {
            permits,
            is_large: is_large(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn at_once(memory: &Memory, tenant: &str, mib: usize) -> Option<Share> {
        memory.take(tenant, Purpose::Work, mib * MIB).now_or_never()
    }

    #[test]
    fn the_largest_work_is_let_in_and_leaves_room_for_other_tenants_and_for_small_work() {
        let memory = Memory::new(384).unwrap();
        let largest = at_once(&memory, "a", 10_000).unwrap();
        assert!(at_once(&memory, "a", 5).is_none());
        assert!(at_once(&memory, "a", 4).is_some());
        assert!(at_once(&memory, "b", 96).is_some());
        assert!(at_once(&memory, "b", 97).is_none());
        drop(largest);
        assert!(at_once(&memory, "b", 10_000).is_some());
    }

    #[test]
    fn a_share_that_shrinks_keeps_only_what_it_still_needs() {
        let memory = Memory::new(384).unwrap();
        let mut share = at_once(&memory, "a", 192).unwrap();
        share.shrink_to(10 * MIB);
        assert!(at_once(&memory, "a", 182).is_some());
        assert!(at_once(&memory, "a", 183).is_none());
    }
}
