//! What a front asks of live triage.

use std::str::FromStr;
use std::time::Duration;

use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_replay::Verifying;
use probative_triage::HoldOut;

use crate::agents::AgentChoice;
use crate::request::Probability;

/// Where live triage gets its agent.
pub enum LiveAgent {
    Named(Box<AgentChoice>),
    FromReplay {
        run: String,
        /// An agent that the request also names. The replay's own agent is used all the same.
        named: Option<String>,
    },
}

/// The confidence from which a harmless verdict closes a finding.
#[derive(Debug, Clone, Copy)]
pub enum Threshold {
    At(f64),
    /// The safe threshold that the replay found.
    Safe,
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "safe" {
            return Ok(Self::Safe);
        }
        let confidence: Probability = text
            .parse()
            .map_err(|error: Error| error.and(", or the word safe"))?;
        Ok(Self::At(confidence.get()))
    }
}

impl Threshold {
    /// The share of what would be closed that goes to a person, unless the user gives a share.
    pub fn usual_hold_out(self, asks_for_guard: bool) -> f64 {
        match self {
            Self::At(_) if !asks_for_guard => 0.0,
            Self::At(_) | Self::Safe => 0.05,
        }
    }
}

pub struct LiveRequest {
    pub read: ReadOptions,
    pub agent: LiveAgent,
    pub threshold: Option<Threshold>,
    pub hold_out: HoldOut,
    /// Whether the guard is asked for with a threshold that is a number.
    pub guard: bool,
    /// How long an audit may wait before the guard pauses closing.
    pub audit_within: Duration,
    pub cache_for: Duration,
    /// Which verdicts are verified. If it is `None`, they are verified as they were in the replay.
    pub verifying: Option<Verifying>,
}

impl LiveRequest {
    pub const USUAL_AUDIT_WITHIN: Duration = Duration::from_hours(7 * 24);
    pub const USUAL_CACHE_FOR: Duration = Duration::from_hours(24);

    pub(crate) fn is_guarded(&self) -> bool {
        self.guard || matches!(self.threshold, Some(Threshold::Safe))
    }
}
