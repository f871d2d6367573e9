//! The labelled findings that are learned from.

use probative_core::{Disposition, Finding, Result};

/// A labelled finding of the training window.
#[derive(Debug, Clone, Copy)]
pub struct Example<'a> {
    pub finding: &'a Finding,
    pub label: Disposition,
}

/// Examples in the order in which they were closed. They are visited one at a time, since together they may be large.
pub trait Examples {
    /// Visits them all. A finding may come without its fields.
    fn for_each_outline(&self, visit: impl FnMut(Example<'_>)) -> Result<()>;

    /// Visits the latest `count`, with their fields.
    fn for_each_latest(
        &self,
        count: usize,
        visit: impl FnMut(Example<'_>) -> Result<()>,
    ) -> Result<()>;
}

impl Examples for Vec<Example<'_>> {
    fn for_each_outline(&self, visit: impl FnMut(Example<'_>)) -> Result<()> {
        self.iter().copied().for_each(visit);
        Ok(())
    }

    fn for_each_latest(
        &self,
        count: usize,
        visit: impl FnMut(Example<'_>) -> Result<()>,
    ) -> Result<()> {
        let latest = &self[self.len().saturating_sub(count)..];
        latest.iter().copied().try_for_each(visit)
    }
}
