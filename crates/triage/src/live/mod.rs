//! Live triage: the path with the store behind both of its ports.
//!
//! [`Live::run`] decides a stream of findings. A harmless verdict that is not closed waits as an [`Approval`], and each
//! decision is sent to the team's [`Webhook`] as a [`WriteBack`].

mod admission;
mod approvals;
mod measured;
mod outbox;
mod pipeline;
mod settings;
mod slots;
mod stored;
mod ticket;

pub use admission::Arrival;
pub use approvals::{Approval, ApprovalStatus, Resolution, list_approvals, resolve_approval};
pub use measured::MeasuredContext;
pub use outbox::{Webhook, WebhookSettings, WriteBack};
pub use settings::Live;
