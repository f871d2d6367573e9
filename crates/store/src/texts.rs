//! The texts that PostgreSQL cannot hold. SQLite is held to the same rules, so that both behave alike.
//!
//! A body needs no check, since JSON writes a NUL as an escape.

use probative_core::text::count;

/// An entry of PostgreSQL's index holds about 2,700 bytes, and a key shares it with the tenant and a name or two.
const KEY_BYTES: usize = 2000;

/// Why a user's text cannot be the key of a row, if it cannot.
pub fn key_fault(text: &str) -> Option<String> {
    if text.contains('\0') {
        return Some("holds a NUL character".to_owned());
    }
    if text.len() > KEY_BYTES {
        return Some(format!("is longer than {} bytes", count(KEY_BYTES as u64)));
    }
    None
}

/// A user's text as a column can hold it, or be searched for it.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
