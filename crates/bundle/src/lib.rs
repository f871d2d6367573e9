//! A run's results, redacted and signed, for someone outside the team.
//!
//! A job hands over its [`Contents`] and a [`Redactor`] that knows the run's identifiers. [`Payload::new`] redacts
//! every text that is not declared to be ours, and refuses if an identifier is left. [`Bundle`] signs and verifies.

mod envelope;
mod items;
mod keys;
mod patterns;
mod payload;
mod redactor;

pub use envelope::{Bundle, Integrity, LARGEST_BUNDLE};
pub use items::Items;
pub use keys::{SigningKey, VerifyingKey, generate_keys};
pub use payload::{Contents, Payload, Treatment};
pub use redactor::{Kind, Redactor};
