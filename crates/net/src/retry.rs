use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use crate::{CallError, Failure};

/// A server that asks for a longer wait than this is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// Tries again after transient failures, waiting as `Retry-After` says or else a growing, jittered time.
pub async fn with_retries<T, F>(
    retries: u32,
    mut attempt: impl FnMut() -> F,
) -> Result<T, CallError>
where
    F: Future<Output = Result<T, CallError>>,
{
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(30))
        .with_max_times(retries as usize)
        .with_jitter();
    (|| attempt())
        .retry(backoff)
        .when(|error| matches!(error.failure, Failure::Transient { .. }))
        .adjust(|error, planned| planned.map(|planned| error.retry_after().unwrap_or(planned)))
        .await
}

impl CallError {
    /// Turns a request to wait for longer than anyone would into a reason to stop.
    pub fn refuse_long_wait(self) -> Self {
        match self.retry_after() {
            Some(wait) if wait > LONGEST_WAIT => Self {
                failure: Failure::Fatal,
                message: self.message.and(format!(
                    "; the server asks to wait {} minutes",
                    wait.as_secs() / 60
                )),
                ..self
            },
            _ => self,
        }
    }
}
