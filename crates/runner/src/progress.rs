//! How work reports to whichever front started it.

/// Where a use case tells the user how it is getting on.
pub trait Progress: Send + Sync {
    /// Something that the user may like to know, which a quiet front leaves out.
    fn note(&self, message: &str);
    /// Something that the user should know, even on a quiet front.
    fn warn(&self, message: &str);
    /// A stage of work begins, with `done` of its `total` steps done already.
    fn begin(&self, stage: &str, done: u64, total: Option<u64>);
    fn advance(&self, steps: u64);
    fn end(&self);
}
