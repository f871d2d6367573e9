//! The one path that an alert takes, live or in shadow.
//!
//! [`Triage::decide`] takes a finding to a [`Decision`], whose [`Action`] a [`Policy`] chooses. It reads through a
//! [`ContextReader`] and writes through a [`DecisionWriter`]. In [`live`] triage, those are the store. In a replay
//! they are a [`Snapshot`] taken at the cut and a [`CountingWriter`] that does nothing. What a team tells its agents
//! is kept as [`Entry`]s. The [`guard`] keeps a replay's promise while its agent is deployed.

mod decision;
mod entries;
pub mod guard;
pub mod live;
mod path;
mod policy;
mod ports;
mod rules;
mod second_look;
mod shadow;
mod shadow_result;
mod similar;
mod slice_limits;

pub use decision::{Action, Call, ContextGiven, Decision, Tier};
pub use entries::{Entries, Entry, StoredEntry};
pub use path::{Fallback, Triage};
pub use policy::{HoldOut, Measure, Policy};
pub use ports::{ContextReader, DecisionWriter, Earlier, Write, WriteKind, read_context};
pub use second_look::{SecondLook, Verification};
pub use shadow::{CountingWriter, FrozenCounts, Snapshot};
pub use shadow_result::ShadowResult;
pub use similar::SimilarFindings;
pub use slice_limits::{Place, SliceField, SliceLimit, SliceThresholds};
