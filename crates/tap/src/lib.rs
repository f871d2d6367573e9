//! Stands between an agent and its model.
//!
//! A [`ModelServer`] relays the agent's requests with the real key. It sends none itself: each is handed as a
//! [`ModelCall`] down a [`ModelLine`] to whoever keeps the budget. If the line has a [`Session`], the conversation is
//! also seen, planted in, and cleared of calls that act. The sandbox relays this way, and so does the [`Tap`], which
//! listens on loopback and lets its [`Board`] find the case of each request.

mod board;
mod call;
mod conversation;
mod exchange;
mod listen;
mod plant;
mod server;
mod session;
mod text_calls;
mod wire;

pub use board::{Board, Seat};
pub use call::{ModelCall, ModelLine};
pub use listen::{Listening, Tap, loopback_address};
pub use server::{AgentRequest, ModelEndpoint, ModelServer};
pub use session::{ACCEPTED, Offered, Rules, Seen, Session, Sighting};
pub use text_calls::has_call_in_text;
pub use wire::{Call, ToolSpec};
