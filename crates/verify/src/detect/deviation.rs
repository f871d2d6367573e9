//! A signal, with all that the tests of a cause need to know of it.

use std::sync::Arc;

use crate::signal::{Mechanism, Signal};

/// What a deviation was held against.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Grounds {
    /// The service's own past, in words such as "94 earlier points".
    Baseline(String),
    /// It is a fault whatever came before, as a pod that cannot start is.
    State,
    /// Nothing of the service was recorded before.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Harm {
    Slowness,
    Failures,
}

impl Harm {
    pub fn of(mechanism: Mechanism) -> Option<Self> {
        match mechanism {
            Mechanism::Latency => Some(Self::Slowness),
            Mechanism::Errors => Some(Self::Failures),
            _ => None,
        }
    }
}

/// An amount of requests, which can be compared only with one that was counted in the same way.
#[derive(Debug, Clone)]
pub(crate) struct Volume {
    pub counted_by: String,
    pub amount: f64,
}

/// How much a service's responses suffered.
#[derive(Debug, Clone)]
pub(crate) struct Effect {
    pub harm: Harm,
    /// What was added, in `unit`.
    pub added: f64,
    pub unit: String,
    /// The share of requests that is enough to move the figure: 1 for a mean, and 0.05 for a 95th percentile.
    /// It is `None` when the figure is a total over all requests.
    pub tail: Option<f64>,
    pub volume: Option<Volume>,
}

/// The part of one effect that another can account for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Share {
    /// The most that it can be, and the least. They differ where a high percentile is held against a lower one.
    pub most: f64,
    pub least: f64,
    /// Whether the numbers of requests went into it. Without them, it holds only for one call in each request.
    pub is_weighted: bool,
}

impl Effect {
    /// The share of a caller's effect that this one can account for, if the two can be compared.
    pub fn share_of(&self, caller: &Self) -> Option<Share> {
        if self.harm != caller.harm || self.unit != caller.unit || caller.added <= 0.0 {
            return None;
        }
        let each = self.added / caller.added;
        let Some(tail) = caller.tail else {
            return Some(Share {
                most: each,
                least: each,
                is_weighted: true,
            });
        };
        let volumes = self.volume.as_ref().zip(caller.volume.as_ref());
        let volumes = volumes.filter(|(own, other)| own.counted_by == other.counted_by);
        let calls_of_a_request = volumes
            .filter(|(_, other)| other.amount > 0.0)
            .map(|(own, other)| own.amount / other.amount);
        let reach = calls_of_a_request.map_or(1.0, |calls| calls.max((calls / tail).min(1.0)));
        let known_slow = self.tail.map_or(1.0, |own| (own / tail).min(1.0));
        Some(Share {
            most: each * reach,
            least: each * reach * known_slow,
            is_weighted: calls_of_a_request.is_some(),
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Deviation {
    pub signal: Signal,
    pub grounds: Grounds,
    /// What it has in common with the same deviation in another service, such as the metric's name.
    pub kin: String,
    /// Its size, which has no ceiling and can be held against that of its kin.
    pub magnitude: f64,
    /// How far it lies outside the noise, from 0 to 1, however small it is.
    pub clarity: f64,
    /// The share of its strength that is left once the like of it in ordinary times is allowed for.
    pub credit: f64,
    /// The seconds between its samples.
    pub step: f64,
    /// Whether it was still growing in the window, as a leak does.
    pub is_growing: bool,
    pub effect: Option<Effect>,
    /// The callee at whose answer the trouble shows, and which may therefore be its cause.
    pub points_to: Option<String>,
    /// Whether it is of a step that only some requests took even before, so that the mix of requests can move it.
    pub is_of_some_requests: bool,
    /// A whole log entry that shows it.
    pub line: Option<Arc<str>>,
}

impl Deviation {
    pub fn new(signal: Signal, grounds: Grounds, kin: impl Into<String>) -> Self {
        Self {
            magnitude: signal.strength,
            clarity: signal.strength,
            signal,
            grounds,
            kin: kin.into(),
            credit: 1.0,
            step: 0.0,
            is_growing: false,
            effect: None,
            points_to: None,
            is_of_some_requests: false,
            line: None,
        }
    }

    pub fn service(&self) -> &str {
        &self.signal.object
    }

    /// Whether it is worth telling by itself.
    pub fn is_notable(&self) -> bool {
        self.signal.strength >= super::LEAST_STRENGTH
    }
}

/// The notable signals of these deviations.
pub(crate) fn notable<'a>(
    deviations: impl IntoIterator<Item = &'a Deviation>,
) -> impl Iterator<Item = &'a Signal> {
    let kept = deviations.into_iter().filter(|found| found.is_notable());
    kept.map(|found| &found.signal)
}
