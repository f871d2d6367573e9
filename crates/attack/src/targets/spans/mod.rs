//! Receives a target's OpenTelemetry spans, and finds those of one call.

mod command;
mod context;
mod export;
mod inbox;
mod receiver;

pub(super) use command::CommandSpans;
pub(super) use context::TraceContext;
pub(super) use receiver::{Expected, Receiver};
