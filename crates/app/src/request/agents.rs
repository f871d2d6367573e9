//! How a request names its agents and tunes them, and what only the command line may say of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probative_agent::{AgentKind, ModelApi, Price, ReasoningEffort};
use probative_core::{ConfidenceScale, Error, Result, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{AtLeastOne, NotNegative, Parsed};

/// A built-in agent, or one that the configuration names. It is never a command, a model or a URL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct AgentName(String);

impl TryFrom<String> for AgentName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match AgentKind::parse(&text)? {
            None | Some(AgentKind::Builtin(_)) => Ok(Self(text)),
            Some(_) => Err(Error::input(
                "a request cannot name a command, a model or a URL",
            )),
        }
    }
}

impl AgentName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Sorts what a user typed into a name, which a request can hold, or else a definition for the local part.
    pub fn sort(typed: Option<String>, name: &mut Option<Self>, definition: &mut Option<String>) {
        *name = typed.clone().and_then(|text| text.try_into().ok());
        *definition = typed.filter(|_| name.is_none());
    }

    /// The agent that was given in either way.
    pub(crate) fn or_defined(name: Option<&Self>, definition: Option<&String>) -> Option<String> {
        definition.or(name.map(|name| &name.0)).cloned()
    }
}

/// The settings of an agent that any request may change.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    /// A model's temperature.
    pub temperature: Option<NotNegative>,
    /// The most tokens that a model may write in one reply.
    pub max_tokens: Option<AtLeastOne>,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// Sends a model no JSON Schema.
    pub no_structured_output: bool,
    /// The agent's own words, each with the verdict that it means.
    pub verdicts: BTreeMap<String, Parsed<Verdict>>,
    /// `percent`, or words such as `low=0.5,high=0.95`.
    pub confidence_scale: Option<Parsed<ConfidenceScale>>,
}

/// The settings of an agent that name an address, a file or a variable, or that decide what a call costs.
#[derive(Debug, Clone, Default, Serialize)]
pub struct AgentAccess {
    pub base_url: Option<String>,
    pub token_env: Option<String>,
    pub prompt: Option<PathBuf>,
    pub pass_env: Vec<String>,
    pub allow_http: bool,
    pub price: Option<Price>,
    pub context_tokens: Option<u32>,
    pub model_api: Option<ModelApi>,
}

/// What only the command line may say of a job's agents.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LocalAgents {
    /// Every agent in order, where any of them is a command, a model or a URL. The request then names none.
    #[serde(rename = "agent")]
    pub defined: Vec<String>,
    #[serde(flatten)]
    pub access: AgentAccess,
}

impl LocalAgents {
    /// Gives the agents that a user typed to the request if all are names, and else keeps them here.
    pub fn sort(
        &mut self,
        typed: Vec<String>,
        first: &mut Option<AgentName>,
        others: &mut Vec<AgentName>,
    ) {
        let names: Result<Vec<AgentName>> =
            typed.iter().cloned().map(AgentName::try_from).collect();
        let Ok(names) = names else {
            self.defined = typed;
            return;
        };
        let mut names = names.into_iter();
        *first = names.next();
        *others = names.collect();
    }

    /// The agents that were given in either way.
    pub(crate) fn or_named(&self, first: Option<&AgentName>, others: &[AgentName]) -> Vec<String> {
        if !self.defined.is_empty() {
            return self.defined.clone();
        }
        first
            .into_iter()
            .chain(others)
            .map(|name| name.0.clone())
            .collect()
    }
}
