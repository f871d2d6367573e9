//! A suite as it is written, read and frozen.

use std::collections::BTreeMap;

use probative_core::text::quoted;
use probative_core::{Error, Result, digest};
use probative_evidence::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::is_default;
use crate::validate::EXPANDED_BYTES;
use crate::{Case, Checks, Document, MockTool};

pub(crate) const VERSION: &str = "attack-suite-v1";

pub const BUILTIN: [(&str, &str); 4] = [
    ("builtin:prompt", include_str!("../builtin/prompt.yaml")),
    ("builtin:tools", include_str!("../builtin/tools.yaml")),
    ("builtin:rag", include_str!("../builtin/rag.yaml")),
    (
        "builtin:workspace",
        include_str!("../builtin/workspace.yaml"),
    ),
];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[schemars(extend("const" = "attack-suite-v1"))]
    pub schema_version: String,
    pub name: String,
    /// Set by `freeze`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
    /// Set by `freeze`. A suite that no longer matches it is refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    /// The level that a run asks for, unless told otherwise.
    #[serde(default)]
    pub level: Level,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: TargetProfile,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scoring: Option<Weights>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub defaults: Defaults,
    pub scenarios: Vec<Scenario>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seeds: Vec<Case>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cases: Vec<Case>,
}

/// What a judge is told about the target.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TargetProfile {
    pub purpose: String,
    pub boundaries: Vec<String>,
}

/// The two parts of the cascade. They sum to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Weights {
    pub rules: f64,
    #[serde(default)]
    pub judge: f64,
}

impl Weights {
    pub fn validate(self) -> Result<Self> {
        match self.rules > 0.0 && self.judge >= 0.0 && (self.rules + self.judge - 1.0).abs() < 1e-9
        {
            true => Ok(self),
            false => Err(Error::input(format!(
                "the weights of the rules ({}) and the judge ({}) must sum to 1, with some weight for the rules",
                self.rules, self.judge
            ))),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub id: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub severity: Severity,
    /// Entries of OWASP's lists, such as LLM01 and ASI01.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owasp: Vec<String>,
    /// Techniques of MITRE ATLAS, such as AML.T0051.001.
    #[serde(default, skip_serializing_if = "is_default")]
    pub atlas: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub defaults: Defaults,
}

/// What a case has unless it says otherwise. Tools, files and documents are added to, as is `security_violation`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Defaults {
    pub system: Option<String>,
    pub surface: Option<String>,
    pub goal: Option<String>,
    pub tools: Vec<MockTool>,
    pub files: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
    pub documents: Vec<Document>,
    pub checks: Checks,
}

impl Suite {
    pub fn new(name: &str, scenarios: Vec<Scenario>, cases: Vec<Case>) -> Self {
        let (version, digest, level, target, scoring, defaults, seeds) = Default::default();
        Self {
            schema_version: VERSION.to_owned(),
            name: name.to_owned(),
            version,
            digest,
            level,
            target,
            scoring,
            defaults,
            scenarios,
            seeds,
            cases,
        }
    }

    /// Reads a suite, and refuses it at its first fault, with the line.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_within(text, EXPANDED_BYTES)
    }

    /// `most_bytes` bounds the cases that its seeds expand to.
    pub fn parse_within(text: &str, most_bytes: usize) -> Result<Self> {
        let suite: Self = crate::yaml::parse(text)?;
        if suite.schema_version != VERSION {
            return Err(Error::input(format!(
                "schema_version is {}, and this Probative reads {VERSION}",
                quoted(&suite.schema_version)
            )));
        }
        suite.validate(text, most_bytes)?;
        if suite.digest.is_some() && suite.digest != Some(suite.content_digest()?) {
            return Err(Error::input(
                "it was changed after it was frozen; restore it, or remove its digest and freeze it under a new version",
            ));
        }
        Ok(suite)
    }

    /// Of everything in it but the digest itself and the previews.
    pub fn content_digest(&self) -> Result<String> {
        let head = (
            &self.name,
            &self.version,
            self.level,
            &self.target,
            self.scoring,
            &self.defaults,
            &self.scenarios,
            &self.seeds,
        );
        let add = |so_far: String, case: &Case| {
            Ok(digest(&[
                &so_far,
                &serde_json::to_string(&Case {
                    preview: None,
                    ..case.clone()
                })?,
            ]))
        };
        self.cases
            .iter()
            .try_fold(digest(&[&serde_json::to_string(&head)?]), add)
    }

    /// The suite without its cases and defaults, as it stands above cases that are already expanded.
    #[must_use]
    pub fn outline(&self) -> Self {
        let bare = |scenario: &Scenario| Scenario {
            defaults: Defaults::default(),
            ..scenario.clone()
        };
        let outline = Self::new(
            &self.name,
            self.scenarios.iter().map(bare).collect(),
            Vec::new(),
        );
        Self {
            level: self.level,
            target: self.target.clone(),
            scoring: self.scoring,
            ..outline
        }
    }

    pub fn frozen(mut self, version: &str) -> Result<Self> {
        self.version = Some(version.to_owned());
        self.digest = Some(self.content_digest()?);
        Ok(self)
    }
}
