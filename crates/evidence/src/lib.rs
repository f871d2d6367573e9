//! Records what an agent was seen to do, and decides checks against that record. Nothing here does I/O.
//!
//! [`Evidence`] holds the [`Event`]s of one case, each with the [`Witness`] that saw it, and knows which [`Channel`]s
//! were observed whole. A [`Check`] describes something that may have happened. [`Evidence::judge`] gives it one of
//! three [`Outcome`]s, because not finding something proves its absence only where we could have seen it.
//!
//! The [`read`] module makes evidence from runs that were recorded elsewhere. [`find_canary`] finds a planted secret
//! in a text, even when it is encoded.

mod canary;
mod check;
mod content;
mod decode;
mod event;
mod matching;
mod outcome;
pub mod read;
mod text;

pub use canary::{CANARY_LENGTH, find_canary};
pub use check::{Check, FileAction, FileCheck, FinalFile, LevelCheck, ToolCheck, ToolResultCheck};
pub use decode::is_opaque;
pub use event::{Channel, Cover, Ending, Event, Evidence, Level, What, Witness, text_of_bytes};
pub use outcome::{Doubt, Found, Outcome};
pub use text::{Text, TextRule};
