//! The part of a run that one process works on.

use std::ops::Range;
use std::sync::Arc;

use probative_runner::Caller;
use probative_store::Run;

use crate::App;
use crate::spending::Spending;

/// Some of a run's units, and how they may be worked on.
pub struct Share<'a> {
    pub(crate) run: &'a Run,
    pub(crate) units: Range<u32>,
    pub(crate) spending: Spending,
    pub(crate) caller: Arc<Caller>,
}

impl Share<'_> {
    /// One agent's part of it, as the runner takes it.
    pub(crate) fn part<'a>(
        &'a self,
        app: &'a App,
        agent: u32,
        repeats: u32,
    ) -> probative_runner::Run<'a> {
        probative_runner::Run {
            store: &app.store,
            run_id: &self.run.id,
            agent,
            repeats,
            units: self.units.clone(),
            concurrency: self.caller.concurrency(),
            retry_errors: self.spending.retry_errors,
            keep_going: self.spending.keep_going,
            cancel: &app.cancel,
            progress: &*app.progress,
        }
    }
}
