//! The result of a verification, and the only source of its reports.

use jiff::Timestamp;
use probative_core::{Error, Result};
use probative_telemetry::Measure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::Brief;
use crate::case::{Alert, Category, Citation};
use crate::cause::ranking::Rank;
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
        match relation {
            Some(Self::Upheld) => "upheld",
            Some(Self::Revised) => "revised",
            Some(Self::Overturned) => "overturned",
            None => "insufficient_context",
        }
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

/// A service that passed the tests of a cause.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub service: String,
    /// A number from 0 to 1 that orders the candidates. It is no probability.
    pub score: f64,
    /// The line of its best signal.
    pub shows: String,
}

impl Candidate {
    pub(crate) fn of(rank: &Rank) -> Self {
        let best = rank.evidence.first();
        Self {
            service: rank.service.clone(),
            score: rank.score,
            shows: best.map(|signal| signal.text.clone()).unwrap_or_default(),
        }
    }
}

/// How a metric was understood.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MetricReading {
    pub metric: String,
    pub measure: Measure,
    /// The query that gave it, where the source wrote one itself.
    pub query: Option<String>,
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
    /// The first 100 metrics by name.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub metrics: Vec<MetricReading>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    #[schemars(extend("const" = "verify-artifact-v1"))]
    pub(crate) schema_version: String,
    /// Five lines for an incident's channel: the verdict, when it began, the impact, the best evidence and the next step.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub briefing: Vec<String>,
    /// What became of the first conclusion. Null when the context was insufficient.
    pub relation: Option<Relation>,
    pub status: Status,
    /// The service finally blamed. With insufficient context it is still the first conclusion's, unchecked.
    pub object: Option<String>,
    pub category: Category,
    pub mechanism: Option<Mechanism>,
    /// When the trouble began. Null when no source shows it.
    #[serde(default)]
    #[schemars(
        with = "Option<String>",
        skip_serializing_if = "probative_core::added_later"
    )]
    pub began: Option<Timestamp>,
    /// Up to five services that passed the tests of a cause, the likeliest first.
    #[serde(default)]
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub candidates: Vec<Candidate>,
    /// A band that follows from the layers of evidence. It is not a fitted probability.
    pub confidence: f64,
    pub summary: String,
    pub conclusion: String,
    pub reasoning: String,
    /// One to five pieces of evidence. With insufficient context there may be none.
    pub evidence: Vec<Citation>,
    pub questions: Vec<Question>,
    pub alert: Alert,
    pub first: First,
    pub audit: Brief,
    pub method: Method,
}

impl Artifact {
    pub(crate) fn validated(self) -> Result<Self> {
        match self.broken_rule() {
            Some(rule) => Err(Error::unavailable(format!(
                "the artifact is not valid: {rule}"
            ))),
            None => Ok(self),
        }
    }

    fn broken_rule(&self) -> Option<&'static str> {
        let summary = &self.summary;
        if !summary.ends_with('.') || summary.contains(". ") || summary.contains('\n') {
            return Some("its summary is not one sentence");
        }
        if self.conclusion.split_whitespace().count() > MOST_WORDS {
            return Some("its conclusion is too long");
        }
        let is_complete = self.status == Status::Complete;
        if self.evidence.len() > MOST_EVIDENCE || (is_complete && self.evidence.is_empty()) {
            return Some("it needs one to five pieces of evidence");
        }
        if self.questions.is_empty() {
            return Some("it has no question");
        }
        for question in &self.questions {
            if (question.state == State::Unknown) != question.missing.is_some() {
                return Some("an unknown does not say what is missing");
            }
        }
        if is_complete != self.relation.is_some() {
            return Some("its relation does not fit its status");
        }
        if !(0.0..=1.0).contains(&self.confidence) {
            return Some("its confidence is not from 0 to 1");
        }
        None
    }
}
