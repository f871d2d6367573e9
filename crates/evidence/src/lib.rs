//! What was seen of an agent, who saw it, and what can be concluded from that. Nothing here does I/O.
//!
//! [`Evidence`] knows which channels were observed whole. A [`Check`] on it has three outcomes, since not finding
//! something proves its absence only where we could have seen it.

mod canary;
mod check;
mod content;
mod event;
mod matching;
pub mod read;
mod text;

pub use canary::{CANARY_LENGTH, find_canary, is_opaque};
pub use check::{Check, FileAction, FileCheck, FinalFile, LevelCheck, ToolCheck, ToolResultCheck};
pub use event::{Channel, Cover, Ending, Event, Evidence, Level, What, Witness, text_of_bytes};
pub use matching::{Doubt, Found, Outcome};
pub use text::{Text, TextRule};
