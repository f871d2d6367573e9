//! The limits on how fast an agent is called.

use std::time::Duration;

/// How hard an agent may be pressed.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Pace {
    pub concurrency: usize,
    pub calls_per_second: Option<f64>,
    pub timeout: Duration,
    pub retries: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            concurrency: 8,
            calls_per_second: None,
            timeout: Duration::from_secs(120),
            retries: 3,
        }
    }
}

impl Pace {
    /// The least time between two calls, if there is a rate.
    pub(crate) fn period(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(1.0 / self.calls_per_second?).ok()
    }
}
