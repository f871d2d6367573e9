//! The two queues in which people label live findings.
//!
//! The audit [`Queue`] is blind: it holds the audits among findings that the agent would not have closed, and nothing
//! that is read from it tells them apart. A label is held for [`UNDO_WINDOW`], and takes effect when it is settled.

mod entering;
mod labels;
mod locks;
mod mix;
mod queue;
mod upgrade;

pub(super) use entering::review_for;
pub use entering::rule_name;
pub use labels::{
    Labelling, ReviewLabels, SkippedReview, UNDO_WINDOW, label_reviews, settle_labels,
};
pub use locks::lock_review;
pub(super) use mix::Mix;
pub use queue::{
    AgentAnswer, OpenReview, Queue, ReviewEntry, labelled_like, list_reviews, open_review,
};
pub use upgrade::queue_older_approvals;
