//! What an agent is set up for.

/// Whether secrets are needed. A preview is made without them, and cannot ask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Ask,
    Preview,
}
