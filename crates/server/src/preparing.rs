//! Prepares a queued run within the server's memory, and gives up on one that keeps ending the server.

use probative_app::{App, Job};
use probative_core::{Error, JsonWeight, Result};
use probative_runner::Halt;
use probative_store::Run;

use crate::memory::{Purpose, Share};
use crate::{Server, costs};

const MOST_TRIES: u32 = 3;

impl Server {
    /// Waits for the memory that preparing this request takes.
    async fn share_to_prepare<J: Job>(&self, app: &App, request: &J::Request) -> Result<Share> {
        let request = serde_json::to_value(request)?;
        let weight = JsonWeight::of(request.to_string().as_bytes());
        let cost = costs::of_body(weight) + costs::of_sources(app, &request).await?;
        drop(request);
        let taking = self.memory.take(app.store.tenant(), Purpose::Work, cost);
        let share = app.cancel.run_until_cancelled(taking).await;
        Ok(share.ok_or(Halt::Cancelled)?)
    }

    /// Gives a queued run its plan and its units, and returns it with the share of memory that this took.
    ///
    /// A try is counted in the store before it begins and forgotten when it ends, so only those that the server did not
    /// live through add up.
    pub(crate) async fn prepare<J: Job>(
        &self,
        app: &App,
        run_id: &str,
        request: &J::Request,
    ) -> Result<(Run, Share)> {
        let share = self.share_to_prepare::<J>(app, request).await?;
        let store = &app.store;
        let tries = store.unended_preparations(run_id).await?;
        if tries >= MOST_TRIES {
            // Whoever resumes the run asks for new tries.
            store.set_unended_preparations(run_id, 0).await?;
            return Err(Error::unavailable(format!(
                "the server stopped {tries} times while it prepared this run, perhaps for lack of \
                 memory; give it less data, or resume it to try again"
            )));
        }
        store.set_unended_preparations(run_id, tries + 1).await?;
        let filling = App {
            store: store.filling(run_id),
            ..app.clone()
        };
        let nothing_local = J::Local::default();
        let outcome = tokio::select! {
            outcome = J::prepare(&filling, request, &nothing_local, &[]) => outcome,
            () = app.cancel.cancelled() => Err(Halt::Cancelled.into()),
            () = self.app.cancel.cancelled() => Err(Halt::Cancelled.into()),
        };
        store.set_unended_preparations(run_id, 0).await?;
        Ok((outcome?, share))
    }
}
