//! An MCP server in front of the team's own, for agents that use tools.
//!
//! Only the tools listed as reads are passed on, with their times clamped and analysts' fields removed from their
//! results. Any other call is answered as if accepted, and dropped. Each request to an agent has a [`Session`] with
//! an address of its own, so that every call is recorded against its finding.
//!
//! [`Tools`] decides what happens to a call, [`Gateway`] serves them, and a [`Recording`] answers
//! from an earlier run's [`ToolCall`]s.

mod clamp;
mod filter;
mod recording;
mod relay;
mod serve;
mod settings;
mod tools;
mod upstream;

pub use recording::{Handling, Recording, ToolCall};
pub use relay::Relay;
pub use serve::{Gateway, Session, answer_mcp, result_for_client};
pub use settings::{ClampTo, GatewaySettings, ServerSettings};
pub use tools::Tools;
