//! The shares of memory that one request holds, from its body until its answer has been sent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::Response;
use probative_core::lock;

use crate::memory::{Purpose, Share, is_large};
use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// An answer of up to so many bytes fits in a socket's buffer, so it is not held for long.
const SMALL_ANSWER: u64 = 64 * 1024;

#[derive(Default)]
pub(crate) struct Shares(Mutex<Vec<Share>>);

/// An answer's bytes, which keep their shares for as long as a slow reader keeps them in memory.
struct HeldAnswer {
    bytes: Bytes,
    _shares: Vec<Share>,
}

impl AsRef<[u8]> for HeldAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Shares {
    /// Gives the shares back, except for what the answer takes until it has been sent.
    pub async fn hand_to(self: Arc<Self>, response: Response) -> Response {
        let size = response.body().size_hint().exact();
        if size.is_none_or(|size| size <= SMALL_ANSWER) {
            return response;
        }
        let (head, body) = response.into_parts();
        // A body of a known size is in memory already, so this neither fails nor copies.
        let bytes = axum::body::to_bytes(body, usize::MAX).await;
        let bytes = bytes.unwrap_or_default();
        let mut shares = std::mem::take(&mut *lock(&self.0));
        for share in &mut shares {
            share.shrink_to(bytes.len());
        }
        let held = HeldAnswer {
            bytes,
            _shares: shares,
        };
        Response::from_parts(head, Body::from(Bytes::from_owner(held)))
    }
}

impl Visitor {
    /// Takes a share of memory for work, until the request is answered. Call it before [`Self::run_task`] and never
    /// inside, or tasks would wait for shares whose holders wait for those tasks.
    pub async fn reserve(&self, bytes: usize) -> Answer<()> {
        self.reserve_for(Purpose::Work, bytes).await
    }

    pub async fn reserve_for(&self, purpose: Purpose, bytes: usize) -> Answer<()> {
        let Some(shares) = self.shares.upgrade().filter(|_| bytes > 0) else {
            return Ok(());
        };
        // Those who are ahead in the lane may be waiting for the share that this request holds.
        let holds_large = lock(&shares.0).iter().any(|share| share.is_large);
        let wait = if holds_large && is_large(bytes) {
            Duration::ZERO
        } else {
            LONGEST_WAIT
        };
        let taking = self.server.memory.take(self.store.tenant(), purpose, bytes);
        let Ok(share) = tokio::time::timeout(wait, taking).await else {
            let reason = "the memory that the server has for this tenant is taken by other work; \
                          try again when that has ended, or have server.memory_mib raised";
            return Err(Problem::new(429, reason));
        };
        lock(&shares.0).push(share);
        Ok(())
    }
}
