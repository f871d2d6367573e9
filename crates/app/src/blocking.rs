//! Runs work that holds a thread, such as reading a file or fitting a model, off the async runtime.

use probative_core::{Error, Result};

/// Runs `work` on a thread that may block. The work goes on to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Error::unavailable("the work crashed")),
    }
}
