//! One assertion about one object in one window, and what a probe's result says of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Evidence, Window};
use crate::origin::{LEAST_SCORE, displacing, score_of};
use crate::query::Tool;
use crate::reading::Picture;
use crate::signal::Mechanism;
use crate::{Category, Query, Reading};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Confirmed,
    Refuted,
    Unknown,
}

/// A probe's result, as the ledger keeps it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub query: Query,
    pub reading: Reading,
    /// What a model said it to be, with its excerpt; or why that was rejected.
    pub claim: Option<Result<(State, String), String>>,
    /// Other queries that the model ran on the way.
    pub asides: Vec<Reading>,
    pub model_calls: u32,
}

/// What the first conclusion holds. No probe is told.
#[derive(Debug, Clone)]
pub(crate) struct Hypothesis {
    /// As the data spells it.
    pub blamed: Option<String>,
    pub category: Category,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub assertion: String,
    /// As the probe was asked it.
    pub question: String,
    pub object: String,
    pub window: Window,
    pub state: State,
    /// Null unless the state is unknown.
    pub missing: Option<String>,
    /// Null when the probe saw nothing.
    pub evidence: Option<Evidence>,
    /// Whether the independent recheck asked it.
    pub is_recheck: bool,
    /// Why a model's answer was not taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    pub chart: Option<Picture>,
}

impl Answer {
    fn assertion(&self, hypothesis: &Hypothesis) -> String {
        let (object, detail) = (
            &self.reading.object,
            self.query.detail.as_deref().unwrap_or_default(),
        );
        match self.query.tool {
            Tool::Bursts => format!("{object} had a burst of slow or failed calls."),
            Tool::Health => format!("{object} itself was unhealthy."),
            Tool::Hosts => format!("The trouble in {object} is on one host."),
            Tool::Gateway => format!("{object} failed to reach {detail}."),
            Tool::Volume => format!("The volume of {object} left its baseline."),
            Tool::Errors | Tool::HostLogs => format!("{object} logged something new."),
            Tool::Changes => format!("{object} was changed shortly before."),
            Tool::Code => format!("The error comes from the code of {object}."),
            Tool::Dependencies => hypothesis
                .blamed
                .as_ref()
                .map_or("No service is at fault.".to_owned(), |blamed| {
                    format!("The trouble begins in {blamed}.")
                }),
            _ => format!(
                "Analysts closed findings like this one as {}.",
                hypothesis
                    .category
                    .disposition()
                    .map_or("one thing", |label| label.name())
            ),
        }
    }

    /// With what is missing, when it is unknown.
    pub fn state(&self, hypothesis: &Hypothesis) -> (State, Option<String>) {
        let (reading, blamed) = (&self.reading, hypothesis.blamed.as_deref());
        let unknown = |what: &str| (State::Unknown, Some(what.to_owned()));
        let decided = |is_so: bool| {
            (
                if is_so {
                    State::Confirmed
                } else {
                    State::Refuted
                },
                None,
            )
        };
        let found = reading
            .signals
            .iter()
            .find(|signal| signal.mechanism != Mechanism::ComparisonDay);
        match (self.query.tool, found) {
            _ if reading.missing.is_some() => (State::Unknown, reading.missing.clone()),
            (Tool::Dependencies, _)
                if displacing(
                    &reading.ranking,
                    blamed,
                    blamed.is_some_and(|name| reading.seen.iter().any(|seen| seen == name)),
                )
                .is_some() =>
            {
                decided(false)
            }
            (Tool::Dependencies, _)
                if blamed
                    .is_some_and(|blamed| score_of(&reading.ranking, blamed) >= LEAST_SCORE) =>
            {
                decided(true)
            }
            (_, None) if reading.is_unfinished => {
                unknown("the rest of a source that did not finish")
            }
            (Tool::Dependencies, None) if blamed.is_none() => decided(true),
            (Tool::Dependencies, _) => {
                unknown("a clear deviation in it or in another service; silence clears nobody")
            }
            (_, Some(signal)) if signal.mechanism == Mechanism::Precedent => decided(
                hypothesis
                    .category
                    .disposition()
                    .is_none_or(|label| label.name() == signal.object),
            ),
            _ => decided(found.is_some()),
        }
    }

    pub fn question(&self, hypothesis: &Hypothesis, is_recheck: bool) -> Question {
        let (reading, (state, missing)) = (&self.reading, self.state(hypothesis));
        // A model saw no hypothesis, so its answer is held against whether the result shows anything.
        let shown = if reading.missing.is_some() {
            State::Unknown
        } else if reading.signals.is_empty() {
            State::Refuted
        } else {
            State::Confirmed
        };
        let claim = self.claim.clone().map(|claim| {
            claim.and_then(|(said, excerpt)| {
                (said == shown)
                    .then_some(excerpt)
                    .ok_or("its state is not what the result shows".to_owned())
            })
        });
        let excerpt = claim
            .clone()
            .and_then(Result::ok)
            .filter(|excerpt| !excerpt.is_empty())
            .or(reading.lines.first().cloned());
        Question {
            assertion: self.assertion(hypothesis),
            question: self.query.tool.ask(&reading.object),
            object: hypothesis
                .blamed
                .clone()
                .filter(|_| self.query.tool == Tool::Dependencies)
                .unwrap_or(reading.object.clone()),
            window: self.query.window,
            state,
            missing,
            evidence: excerpt.map(|excerpt| Evidence {
                source: reading.source.clone(),
                query: reading.query.clone(),
                excerpt,
            }),
            is_recheck,
            rejected: claim.and_then(Result::err),
            chart: reading.picture.clone(),
        }
    }
}
