//! Live triage: the path with the store behind both of its ports.
//!
//! [`Live::run`] decides a stream of findings. A harmless verdict that is not closed waits as an [`Approval`], and each
//! decision is sent to the team's [`Webhook`] as a [`WriteBack`]. People label findings in the [`review`] queues.

mod admission;
mod approvals;
mod feedback;
mod ledger;
mod outbox;
mod pipeline;
pub mod review;
mod settings;
mod slots;
mod stored;
mod ticket;

pub use admission::Arrival;
pub use approvals::{
    Approval, ApprovalStatus, Resolution, list_approvals, list_audits, resolve_approval,
};
pub use feedback::{FeedbackTally, GivenLabel, give_feedback, own_closures};
pub use ledger::{Ledger, LiveGuard};
pub use outbox::{WEBHOOK_PATIENCE, Webhook, WebhookSettings, WriteBack};
pub use settings::Live;
pub use stored::stored_decision;
