//! The three jobs. Each is a type that implements [`Job`], so that running, resuming and serving are written once.

mod alerts;
mod attack;
mod attack_capabilities;
mod backtest;
mod capabilities;
mod confine;
mod dispatch;
mod job;
pub(crate) mod kind;
mod preview;
mod recorded;
mod replay;
mod replay_preview;
mod second_look;
mod selection;
mod shadow;
mod share;
mod suite_attack;
mod tap;
mod targets;
mod verify;
mod verify_preview;

pub use attack::{Attack, default_gates, severity_gates};
pub use job::Job;
pub use kind::JobKind;
pub use preview::{Preview, Previewed};
pub use recorded::RecordedRequest;
pub use replay::Replay;
pub use second_look::ProbeSources;
pub(crate) use share::Share;
pub use verify::Verify;
