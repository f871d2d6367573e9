//! Lets work that is dropped halfway give back what it holds outside this process.

use tokio_util::task::TaskTracker;

tokio::task_local! {
    static CURRENT: Cleanups;
}

/// The clean-ups that interrupted work has left, which its owner waits for before it goes on.
#[derive(Clone, Default)]
pub struct Cleanups(TaskTracker);

impl Cleanups {
    /// Those of the work that is running. Nobody waits for them unless it runs under [`Cleanups::around`].
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// Runs work whose clean-ups are these.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    /// Starts a clean-up. It can be called from `drop`.
    pub fn start(&self, cleanup: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.0.spawn_on(cleanup, &runtime);
        }
    }

    /// Waits until all are done.
    pub async fn finish(self) {
        self.0.close();
        self.0.wait().await;
    }
}
