//! The result of a verification, and the only source of its reports.

use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Category;
use crate::audit::Brief;
use crate::case::{Alert, Evidence};
use crate::question::{Question, State};
use crate::signal::{Layer, Mechanism};

pub(crate) const VERSION: &str = "verify-artifact-v1";
pub(crate) const MOST_EVIDENCE: usize = 5;
const MOST_WORDS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Upheld,
    Revised,
    Overturned,
}

impl Relation {
    pub fn name(relation: Option<Self>) -> &'static str {
        relation.map_or("insufficient_context", |relation| {
            ["upheld", "revised", "overturned"][relation as usize]
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    InsufficientContext,
}

/// The first investigation's conclusion.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct First {
    pub summary: String,
    pub object: Option<String>,
    pub category: Category,
    pub confidence: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Method {
    pub planner: String,
    pub model_calls: u32,
    /// Why the alert was investigated again from the start. Null when it was not.
    pub recheck: Option<String>,
    /// The independent layers that agree on the result.
    pub layers: Vec<Layer>,
    /// What held the confidence down.
    pub caps: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    #[schemars(extend("const" = "verify-artifact-v1"))]
    pub(crate) schema_version: String,
    /// Null when the context was insufficient.
    pub relation: Option<Relation>,
    pub status: Status,
    /// The service finally blamed. With insufficient context it is still the first conclusion's, unchecked.
    pub object: Option<String>,
    pub category: Category,
    pub mechanism: Option<Mechanism>,
    /// A band that follows from the layers of evidence. It is not a fitted probability.
    pub confidence: f64,
    pub summary: String,
    pub conclusion: String,
    pub reasoning: String,
    /// One to five pieces. With insufficient context there may be none.
    pub evidence: Vec<Evidence>,
    pub questions: Vec<Question>,
    pub alert: Alert,
    pub first: First,
    pub audit: Brief,
    pub method: Method,
}

impl Artifact {
    pub(crate) fn validated(self) -> Result<Self> {
        let is_complete = self.status == Status::Complete;
        let rules = [
            (
                self.summary.ends_with('.')
                    && !self.summary.contains(". ")
                    && !self.summary.contains('\n'),
                "its summary is not one sentence",
            ),
            (
                self.conclusion.split_whitespace().count() <= MOST_WORDS,
                "its conclusion is too long",
            ),
            (
                (usize::from(is_complete)..=MOST_EVIDENCE).contains(&self.evidence.len()),
                "it needs one to five pieces of evidence",
            ),
            (!self.questions.is_empty(), "it has no question"),
            (
                self.questions.iter().all(|question| {
                    (question.state == State::Unknown) == question.missing.is_some()
                }),
                "an unknown does not say what is missing",
            ),
            (
                is_complete == self.relation.is_some(),
                "its relation does not fit its status",
            ),
            (
                (0.0..=1.0).contains(&self.confidence),
                "its confidence is not from 0 to 1",
            ),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, broken)) => Err(Error::unavailable(format!(
                "the artifact is not valid: {broken}"
            ))),
            None => Ok(self),
        }
    }
}
