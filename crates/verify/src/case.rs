//! An alert, and the first investigation's conclusion about it.

use jiff::{SignedDuration, Timestamp};
use probative_core::limits;
use probative_core::text::{fold, quoted, scalar};
use probative_core::{Disposition, EntityKind, Error, Finding, Result};
use probative_history::{TimeOptions, parse_time};
use probative_telemetry::{Period, seconds};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub(crate) const LONGEST_WINDOW: SignedDuration = SignedDuration::from_hours(31 * 24);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    pub alert: Alert,
    pub conclusion: Conclusion,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    #[serde(default, deserialize_with = "any_text")]
    pub id: String,
    #[serde(default, deserialize_with = "any_text")]
    pub text: String,
    /// The service or host on which the alert fired.
    pub object: String,
    /// The alert's metric, or a security alert's rule.
    pub signal: Option<String>,
    pub window: Window,
    pub site: Option<String>,
    #[serde(default, deserialize_with = "any_text")]
    pub severity: String,
    /// The user that a security alert names.
    pub user: Option<String>,
    pub organization: Option<String>,
    /// The hosts that a finding names after the first.
    #[serde(skip)]
    pub(crate) other_hosts: Vec<String>,
    /// Whether the finding does not say when it was raised, so that the window may not hold its events.
    #[serde(skip)]
    pub(crate) is_undated: bool,
}

impl Alert {
    /// The hosts that a security alert names.
    pub(crate) fn hosts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.object)
            .chain(&self.other_hosts)
            .map(String::as_str)
            .filter(|host| !host.is_empty())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub start: Timestamp,
    /// A window without an end is still open, and ends with the data.
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String", default = "Timestamp::default", transform = without_default)]
    pub end: Timestamp,
}

fn without_default(schema: &mut schemars::Schema) {
    schema.remove("default");
}

impl Window {
    /// The window in seconds since 1970, with its last instant included.
    pub(crate) fn period(self) -> Period {
        seconds(self.start)..seconds(self.end) + 0.001
    }

    pub(crate) fn check(self) -> Result<()> {
        let length = self.end.duration_since(self.start);
        if !length.is_positive() {
            return Err(Error::input("the window must end after it starts"));
        }
        if length > LONGEST_WINDOW {
            return Err(Error::input("the window is over the limit of 31 days"));
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conclusion {
    #[serde(deserialize_with = "any_text")]
    pub summary: String,
    /// The service that the investigation blamed.
    pub object: Option<String>,
    #[serde(deserialize_with = "category")]
    pub category: Category,
    pub confidence: Option<f64>,
    pub assertions: Vec<Assertion>,
    pub mechanism: Option<String>,
    pub timeline: Value,
    /// What the investigation says that it lacked.
    pub gaps: Value,
    /// Anything but false or empty says that the investigation did not run to its end.
    pub degraded: Value,
    /// The investigation's own steps, which are never taken as evidence.
    #[serde(skip_serializing)]
    pub trace: Value,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Assertion {
    pub text: String,
    pub evidence: Vec<Citation>,
}

/// An excerpt from a source, with the query that gives it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Evidence")]
pub struct Citation {
    pub source: String,
    pub query: String,
    pub excerpt: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Application,
    Dependency,
    Component,
    Infrastructure,
    FalseAlarm,
    Expected,
    #[default]
    Unknown,
    #[serde(untagged)]
    Security(Disposition),
}

impl Category {
    const OPERATIONAL: [Self; 7] = [
        Self::Application,
        Self::Dependency,
        Self::Component,
        Self::Infrastructure,
        Self::FalseAlarm,
        Self::Expected,
        Self::Unknown,
    ];

    pub fn name(self) -> String {
        let name = match self {
            Self::Application => "application",
            Self::Dependency => "dependency",
            Self::Component => "component",
            Self::Infrastructure => "infrastructure",
            Self::FalseAlarm => "false_alarm",
            Self::Expected => "expected",
            Self::Unknown => "unknown",
            Self::Security(disposition) => disposition.name(),
        };
        name.to_owned()
    }

    pub(crate) fn is_fault(self) -> bool {
        matches!(
            self,
            Self::Application | Self::Dependency | Self::Component | Self::Infrastructure
        )
    }

    pub(crate) fn denies_fault(self) -> bool {
        matches!(self, Self::FalseAlarm | Self::Expected)
    }

    pub fn disposition(self) -> Option<Disposition> {
        if let Self::Security(disposition) = self {
            Some(disposition)
        } else {
            None
        }
    }
}

fn any_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(scalar(&value).unwrap_or_default())
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    parse_time(&any_text(deserializer)?, &TimeOptions::default()).map_err(serde::de::Error::custom)
}

fn category<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Category, D::Error> {
    let text = any_text(deserializer)?;
    if text.is_empty() {
        return Ok(Category::Unknown);
    }
    let named = Category::OPERATIONAL
        .into_iter()
        .find(|category| fold(&category.name()) == fold(&text));
    let found = named.or(Disposition::from_spelling(&text).map(Category::Security));
    let names = || Category::OPERATIONAL.map(Category::name).join(", ");
    found.ok_or_else(|| {
        serde::de::Error::custom(format!(
            "the category {} is not one of {}, nor a disposition",
            quoted(&text),
            names()
        ))
    })
}

/// A conclusion without a confidence is doubtful.
pub fn is_doubtful(confidence: Option<f64>, below: f64) -> bool {
    confidence.is_none_or(|confidence| confidence < below)
}

impl Case {
    pub fn from_json(document: &Value) -> Result<Self> {
        limits::check_value(document)?;
        let case = Self::deserialize(document)
            .map_err(|error| Error::input("it is not a case").because(error))?;
        case.alert.window.check()?;
        if case.alert.object.trim().is_empty() {
            return Err(Error::input("alert.object must say where the alert fired"));
        }
        if let Some(confidence) = case.conclusion.confidence
            && !(0.0..=1.0).contains(&confidence)
        {
            return Err(Error::input("conclusion.confidence must be from 0 to 1"));
        }
        Ok(case)
    }

    /// The case of a verdict on a finding. Nothing after the finding's own time is in its window.
    pub fn of_finding(
        finding: &Finding,
        as_of: Timestamp,
        verdict: Option<Disposition>,
        confidence: Option<f64>,
    ) -> Self {
        let names_of = |wanted: EntityKind| {
            finding
                .entities
                .iter()
                .filter(move |(kind, _)| *kind == wanted)
                .map(|(_, name)| name.to_owned())
        };
        let mut hosts = names_of(EntityKind::Host);
        let first_host = hosts.next();
        let end = finding.created_at.unwrap_or(as_of);
        let start = end
            .checked_sub(SignedDuration::from_hours(1))
            .unwrap_or(end);
        let alert = Alert {
            id: finding.finding_id.clone(),
            text: finding.title.clone().unwrap_or_default(),
            object: first_host.unwrap_or_default(),
            signal: finding.rule().map(str::to_owned),
            window: Window { start, end },
            site: None,
            severity: finding.severity.clone().unwrap_or_default(),
            user: names_of(EntityKind::User).next(),
            organization: finding.organization.clone(),
            other_hosts: hosts.collect(),
            is_undated: finding.created_at.is_none(),
        };
        Self {
            alert,
            conclusion: Conclusion {
                category: verdict.map_or(Category::Unknown, Category::Security),
                confidence,
                ..Conclusion::default()
            },
        }
    }

    /// Whether the conclusion is sure enough to be left alone.
    pub(crate) fn is_sure(&self, below: Option<f64>) -> bool {
        below.is_some_and(|below| !is_doubtful(self.conclusion.confidence, below))
    }

    pub(crate) fn blamed(&self) -> Option<&str> {
        self.conclusion
            .object
            .as_deref()
            .map(str::trim)
            .filter(|name| !name.is_empty())
    }
}
