//! Probative's vocabulary and statistics. Nothing here does I/O.
//!
//! Two types carry the product's rule. A [`Figure`] is a value with its sample size, or the reason why there is
//! none. A [`Finding`] is all that an agent may see, and has no field for the answer.
//!
//! An analyst's decision is a [`Label`], and an agent's is a [`Verdict`]. Every crate fails with an
//! [`Error`], whose [`Message`] remembers the options that it names.

mod confidence;
mod context;
mod error;
mod figure;
mod finding;
mod gate;
mod json_weight;
mod label;
pub mod limits;
mod message;
mod schema;
pub mod stats;
pub mod text;

pub use confidence::{ConfidenceScale, as_probability};
pub use context::{BusinessRule, Context, PastFinding, Prior, PriorSource, Signature, Statement};
pub use error::{Error, ErrorKind, Result};
pub use figure::{Figure, IntervalMethod};
pub use finding::{ClosedFinding, Closure, Entities, EntityKind, Fields, Finding, for_each_leaf};
pub use gate::{Gate, GateOutcome};
pub use json_weight::JsonWeight;
pub use label::{Disposition, Label, LabelMap, Verdict, VerdictMap};
pub use message::{Message, option};
pub use schema::{added_later, is_default};

use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

/// A 128-bit hexadecimal digest of several texts. Lengths are hashed too, so the parts cannot run together.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part.as_bytes());
    }
    hex::encode(&hasher.finalize()[..16])
}

/// Locks a mutex, even one whose last holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
