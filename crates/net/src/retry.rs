//! Tries a call again when its failure may pass.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use crate::failure::{CallError, Failure};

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
