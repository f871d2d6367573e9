//! A measured value, with all that is needed to judge how far it can be trusted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stats::binomial::wilson;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IntervalMethod {
    Wilson,
    Tango,
    Bootstrap,
    ConfidenceSequence,
}

/// A value with its sample size and 95% interval, or the reason why there is none. Never a stand-in zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figure {
    value: Option<f64>,
    n: u64,
    interval: Option<[f64; 2]>,
    reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    interval_method: Option<IntervalMethod>,
    /// With whole groups of related findings as the units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clustered_interval: Option<[f64; 2]>,
}

/// No sample pins a value down exactly, so an interval of no width is no interval, and a gate on its ends fails.
fn has_width([lower, upper]: &[f64; 2]) -> bool {
    upper - lower > 1e-12
}

impl Figure {
    pub fn measured(value: f64, n: u64) -> Self {
        Self {
            value: Some(value),
            n,
            interval: None,
            reason: None,
            interval_method: None,
            clustered_interval: None,
        }
    }

    pub fn absent(n: u64, reason: impl Into<String>) -> Self {
        Self {
            value: None,
            reason: Some(reason.into()),
            ..Self::measured(0.0, n)
        }
    }

    /// `hits ÷ n` with Wilson's interval, or `reason` when `n` is zero.
    pub fn proportion(hits: u64, n: u64, reason: &str) -> Self {
        if n == 0 {
            return Self::absent(0, reason);
        }
        let share = hits as f64 / n as f64;
        Self::measured(share, n)
            .with_interval(Some(wilson(share, n as f64)), IntervalMethod::Wilson)
    }

    #[must_use]
    pub fn with_interval(self, interval: Option<[f64; 2]>, method: IntervalMethod) -> Self {
        let interval = self.value.and(interval).filter(has_width);
        Self {
            interval,
            interval_method: interval.map(|_| method),
            ..self
        }
    }

    #[must_use]
    pub fn with_clustered_interval(self, interval: Option<[f64; 2]>) -> Self {
        Self {
            clustered_interval: self.value.and(interval).filter(has_width),
            ..self
        }
    }

    /// Drops the value and both intervals when there is a reason to.
    #[must_use]
    pub fn withheld_for(self, reason: Option<&str>) -> Self {
        match reason {
            Some(reason) => Self::absent(self.n, reason),
            None => self,
        }
    }

    pub fn value(&self) -> Option<f64> {
        self.value
    }

    pub fn n(&self) -> u64 {
        self.n
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    pub fn interval(&self) -> Option<[f64; 2]> {
        self.interval
    }

    pub fn clustered_interval(&self) -> Option<[f64; 2]> {
        self.clustered_interval
    }

    /// The more cautious end of the two intervals on each side.
    pub fn widest_interval(&self) -> Option<[f64; 2]> {
        self.interval
            .into_iter()
            .chain(self.clustered_interval)
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}
