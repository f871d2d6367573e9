//! The tests of a candidate, and their results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::question::State;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// The alert's own signal is abnormal.
    Symptom,
    Onset,
    SizeAndKind,
    Baseline,
    StandsApart,
    /// The service that the first conclusion blames is cleared, or is a victim.
    BlamedAccountedFor,
}

impl Test {
    pub(crate) fn assertion(self, service: &str) -> String {
        match self {
            Self::Symptom => format!("The alert's own signal was abnormal in {service}."),
            Self::Onset => format!("The onset in {service} fits that of the alert's symptom."),
            Self::SizeAndKind => {
                format!("The size and kind of what {service} shows account for the symptom.")
            }
            Self::Baseline => format!("What {service} shows is held against a real baseline."),
            Self::StandsApart => format!("What {service} shows stands apart."),
            Self::BlamedAccountedFor => {
                format!("The blamed service {service} is accounted for: cleared, or a victim.")
            }
        }
    }

    pub(crate) fn question(self, service: &str) -> String {
        match self {
            Self::Symptom => {
                format!("How does the alert's signal in {service} compare with before?")
            }
            Self::Onset => format!("When did {service} change, and when did the symptom begin?"),
            Self::SizeAndKind => {
                format!("How much of the symptom can reach the alert from {service}?")
            }
            Self::Baseline => format!("What was recorded of {service} before?"),
            Self::StandsApart => {
                format!("How does {service} compare with others, and with ordinary times?")
            }
            Self::BlamedAccountedFor => format!("What do the sources show of {service} itself?"),
        }
    }
}

/// The result of one test.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub test: Test,
    pub state: State,
    /// What was found, or with an unknown state what is missing.
    pub text: String,
}

impl Check {
    pub(crate) fn passed(test: Test, text: String) -> Self {
        let state = State::Confirmed;
        Self { test, state, text }
    }

    pub(crate) fn failed(test: Test, text: String) -> Self {
        let state = State::Refuted;
        Self { test, state, text }
    }

    pub(crate) fn unanswered(test: Test, missing: String) -> Self {
        Self {
            test,
            state: State::Unknown,
            text: missing,
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.state == State::Refuted
    }
}
