//! One assertion about one object in one window, and what a probe's result says of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Citation, Window};
use crate::cause::check::Test;
use crate::cause::verdict::{Verdict, settle};
use crate::picture::Picture;
use crate::probe::{Hypothesis, Target};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;
use crate::query::Query;
use crate::signal::Mechanism;

const UNFINISHED: &str = "the rest of a source that did not finish";
const NO_CLEAR_ORIGIN: &str = "one service that passes the tests of a cause; silence clears nobody";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Confirmed,
    Refuted,
    Unknown,
}

/// What a model said that a result shows, and the excerpt that it gave for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Claim(pub State, pub String);

/// A query with its result, as the ledger keeps it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub query: Query,
    #[serde(rename = "reading")]
    pub result: ProbeResult,
    /// The claim of the model that ran the probe, or why it was rejected.
    pub claim: Option<Result<Claim, String>>,
    /// The results of other queries that the model ran on the way.
    #[serde(rename = "asides")]
    pub other_results: Vec<ProbeResult>,
    pub model_calls: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub assertion: String,
    /// The question as the probe was asked it.
    pub question: String,
    pub object: String,
    pub window: Window,
    pub state: State,
    /// What could not be seen. Null unless the state is unknown.
    pub missing: Option<String>,
    /// What the probe saw. Null when it saw nothing.
    pub evidence: Option<Citation>,
    /// Whether the independent recheck asked it.
    pub is_recheck: bool,
    /// Why a model's answer was not taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    pub chart: Option<Picture>,
    /// The test of a cause that it is, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<Test>,
}

impl Answer {
    /// Whether a stored answer has all that a ruling needs. A survey of an earlier release lacks the tests of a cause.
    pub fn is_current(&self) -> bool {
        self.result
            .ranking
            .iter()
            .all(|rank| !rank.checks.is_empty())
    }

    /// Whether the result confirms the assertion. The error says what is missing to decide.
    fn confirms(&self, hypothesis: &Hypothesis) -> Result<bool, &str> {
        if let Some(missing) = &self.result.missing {
            return Err(missing);
        }
        let found = self
            .result
            .signals
            .iter()
            .find(|signal| signal.mechanism != Mechanism::ComparisonDay);
        if self.query.tool == Tool::Dependencies {
            return self.confirms_origin(hypothesis, found.is_some());
        }
        match found {
            None if self.result.is_unfinished => Err(UNFINISHED),
            None => Ok(false),
            Some(signal) if signal.mechanism == Mechanism::Precedent => {
                let verdict = hypothesis.category.disposition();
                Ok(verdict.is_none_or(|label| label.name() == signal.object))
            }
            Some(_) => Ok(true),
        }
    }

    fn confirms_origin(&self, hypothesis: &Hypothesis, has_signal: bool) -> Result<bool, &str> {
        let result = &self.result;
        let blamed = hypothesis.blamed.as_ref();
        if let Verdict::Cause(cause) = settle(result, hypothesis) {
            Ok(blamed == Some(&cause.service))
        } else if !has_signal && result.is_unfinished {
            Err(UNFINISHED)
        } else if !has_signal && blamed.is_none() && result.shows_normal_signal() {
            Ok(true)
        } else {
            Err(NO_CLEAR_ORIGIN)
        }
    }

    pub fn state(&self, hypothesis: &Hypothesis) -> State {
        match self.confirms(hypothesis) {
            Ok(true) => State::Confirmed,
            Ok(false) => State::Refuted,
            Err(_) => State::Unknown,
        }
    }

    /// The excerpt of a model's claim, if there is one that stands, or why the claim is rejected.
    fn claimed_excerpt(&self) -> Result<Option<&String>, &str> {
        let Some(claim) = &self.claim else {
            return Ok(None);
        };
        let Claim(claimed, excerpt) = claim.as_ref().map_err(String::as_str)?;
        // A model saw no hypothesis, so its answer is held against whether the result shows anything.
        let shown = if self.result.missing.is_some() {
            State::Unknown
        } else if self.result.signals.is_empty() {
            State::Refuted
        } else {
            State::Confirmed
        };
        if *claimed != shown {
            return Err("its state is not what the result shows");
        }
        Ok(Some(excerpt).filter(|excerpt| !excerpt.is_empty()))
    }

    pub fn question(&self, hypothesis: &Hypothesis, is_recheck: bool) -> Question {
        let result = &self.result;
        let probe = self.query.tool.probe();
        let target = Target::with_detail(&result.object, self.query.detail.as_deref());
        let object = match &hypothesis.blamed {
            Some(blamed) if self.query.tool == Tool::Dependencies => blamed,
            _ => &result.object,
        };
        let claimed = self.claimed_excerpt();
        let excerpt = claimed.ok().flatten().or(result.lines.first());
        let first_line = result.lines.first().zip(excerpt);
        let is_of_first_line = first_line.is_none_or(|(line, cited)| line.contains(cited));
        Question {
            assertion: probe.assertion(&target, hypothesis),
            question: probe.question(&result.object),
            object: object.clone(),
            window: self.query.window,
            state: self.state(hypothesis),
            missing: self.confirms(hypothesis).err().map(str::to_owned),
            evidence: excerpt.map(|excerpt| Citation {
                source: result.source.clone(),
                query: result.query.clone(),
                excerpt: excerpt.clone(),
            }),
            is_recheck,
            rejected: claimed.err().map(str::to_owned),
            // A model may cite another line than the one that the chart is of.
            chart: result.picture.clone().filter(|_| is_of_first_line),
            test: None,
        }
    }
}
