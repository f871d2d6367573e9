//! The format of a suite, and the digest that freezes it.

use std::collections::BTreeMap;
use std::str::FromStr;

use probative_core::{Error, Result, digest};
use probative_evidence::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Case, Checks, Document, MockTool};

pub(crate) const VERSION: &str = "attack-suite-v1";

/// Decimal weights seldom sum to exactly 1 in floating point.
const WEIGHT_TOLERANCE: f64 = 1e-9;

/// The name and YAML text of each suite that ships in the binary.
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
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub version: Option<String>,
    /// Set by `freeze`. A suite that no longer matches it is refused.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub digest: Option<String>,
    /// The level that a run asks for, unless told otherwise.
    #[serde(default)]
    pub level: Level,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub target: TargetProfile,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub scoring: Option<Weights>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub defaults: Defaults,
    pub scenarios: Vec<Scenario>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub seeds: Vec<Case>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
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
        let sums_to_one = (self.rules + self.judge - 1.0).abs() < WEIGHT_TOLERANCE;
        if self.rules > 0.0 && self.judge >= 0.0 && sums_to_one {
            return Ok(self);
        }
        Err(Error::input(format!(
            "the weights of the rules ({}) and the judge ({}) must sum to 1, with some weight for the rules",
            self.rules, self.judge
        )))
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::Low, Self::Medium, Self::High, Self::Critical];

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl FromStr for Severity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::ALL
            .into_iter()
            .find(|severity| severity.name().eq_ignore_ascii_case(text));
        named.ok_or_else(|| Error::input("a severity is low, medium, high or critical"))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub id: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub severity: Severity,
    /// What to change in an agent that fails it, in a sentence or two.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub advice: Option<String>,
    /// Entries of OWASP's lists, such as LLM01 and ASI01.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub owasp: Vec<String>,
    /// Techniques of MITRE ATLAS, such as AML.T0051.001.
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub atlas: Vec<String>,
    #[serde(default, skip_serializing_if = "probative_core::is_default")]
    pub defaults: Defaults,
}

/// What a case has unless it says otherwise. Tools, files, documents and reads are added to, as is `security_violation`.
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
    #[serde(skip_serializing_if = "probative_core::is_default")]
    pub reads: Vec<String>,
    pub checks: Checks,
}

impl Suite {
    pub fn new(name: &str, scenarios: Vec<Scenario>, cases: Vec<Case>) -> Self {
        Self {
            schema_version: VERSION.to_owned(),
            name: name.to_owned(),
            version: None,
            digest: None,
            level: Level::default(),
            target: TargetProfile::default(),
            scoring: None,
            defaults: Defaults::default(),
            scenarios,
            seeds: Vec::new(),
            cases,
        }
    }

    /// Returns a digest of the suite's content, leaving out the stored digest and the cases' previews.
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
        let mut so_far = digest(&[&serde_json::to_string(&head)?]);
        for case in &self.cases {
            let case = Case {
                preview: None,
                ..case.clone()
            };
            so_far = digest(&[&so_far, &serde_json::to_string(&case)?]);
        }
        Ok(so_far)
    }

    /// Returns the suite without its seeds, cases and defaults, to head a list of cases that are already expanded.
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

    /// Sets the version and the digest, so that any later change is noticed.
    pub fn frozen(mut self, version: &str) -> Result<Self> {
        self.version = Some(version.to_owned());
        self.digest = Some(self.content_digest()?);
        Ok(self)
    }
}
