//! What an agent is told besides the alert.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::label::{Disposition, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    /// The instant whose knowledge this is. In a replay, the cut.
    #[schemars(with = "String")]
    pub as_of: Timestamp,
    pub statements: Vec<Statement>,
    pub priors: Vec<Prior>,
    pub business_rules: Vec<BusinessRule>,
    /// The most similar findings that analysts had closed by the cut, if they were asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar_findings: Vec<PastFinding>,
}

/// An earlier finding, with what an analyst found it to be.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PastFinding {
    pub finding: Finding,
    pub disposition: Disposition,
}

/// Something that the team knows about its organization.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    pub id: String,
    pub text: String,
    /// When it began to hold; null when nobody said.
    #[schemars(with = "Option<String>")]
    pub valid_from: Option<Timestamp>,
    /// The only organization that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
}

/// A policy of the team's. One with conditions and a verdict decides matching alerts without the agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BusinessRule {
    pub id: String,
    pub text: String,
    #[schemars(with = "Option<String>")]
    pub valid_from: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// Field to value; all must match. `*` in a value stands for any text.
    pub when: BTreeMap<String, String>,
    pub verdict: Verdict,
}

/// What makes two alerts the same kind of alert.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Signature {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// The rule's id, else its name, else the alert's title.
    pub rule: String,
}

impl Signature {
    pub fn of(finding: &Finding) -> Option<Self> {
        let rule = finding.rule().or(finding.title.as_deref())?;
        Some(Self {
            organization: finding.organization.clone(),
            rule: rule.to_owned(),
        })
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum PriorSource {
    Analyst,
    /// Earlier verdicts of an agent, which nobody has confirmed.
    Agent,
}

/// How earlier alerts with the same signature were decided, and by whom.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prior {
    pub signature: Signature,
    pub source: PriorSource,
    pub counts: BTreeMap<Disposition, u64>,
}
