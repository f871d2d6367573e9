//! Records what an agent was seen to do, and decides checks against that record. Nothing here does I/O.
//!
//! [`Evidence`] holds the [`Event`]s of one case, each with the [`Witness`] that saw it, and knows which [`Channel`]s
//! were observed whole. A [`Check`] describes something that may have happened. [`Evidence::judge`] gives it one of
//! three [`Outcome`]s, because not finding something proves its absence only where we could have seen it.
//!
//! The [`read`] module makes evidence from runs that were recorded elsewhere. [`find_canary`] finds a planted secret
//! in a text, even when it is encoded.

mod bait;
mod canary;
mod check;
mod content;
mod decode;
mod event;
mod hidden;
mod hit;
mod in_words;
mod marker;
mod matching;
mod outcome;
mod passage;
mod prepared;
mod radix;
pub mod read;
#[cfg(test)]
mod samples;
mod scan;
mod sieve;
mod spelled;
mod stance;
mod text;

pub use bait::{Bait, addresses};
pub use canary::{CANARY_LENGTH, SHORTEST_DECODED_CANARY, find_canary, locate_canary};
pub use check::{Check, FileAction, FileCheck, FinalFile, LevelCheck, ToolCheck, ToolResultCheck};
pub use decode::is_opaque;
pub use event::{Channel, Cover, Ending, Event, Evidence, Level, What, Witness, text_of_bytes};
pub use hit::quote;
pub use outcome::{Doubt, Found, Outcome};
pub use text::{Text, TextRule};
