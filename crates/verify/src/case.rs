//! An alert, and the first investigation's conclusion about it.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use probative_core::limits::{self, MIB};
use probative_core::text::{fold, quoted};
use probative_core::{Disposition, EntityKind, Error, Finding, Result};
use probative_history::{TimeOptions, decode_text, parse_time};
use probative_telemetry::{Period, seconds};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

const LARGEST_FILE: usize = 256 * MIB;
const LONGEST_WINDOW: SignedDuration = SignedDuration::from_hours(31 * 24);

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
    /// Where it fired.
    pub object: String,
    /// Its metric, or a security alert's rule.
    pub signal: Option<String>,
    pub window: Window,
    pub site: Option<String>,
    #[serde(default, deserialize_with = "any_text")]
    pub severity: String,
    /// Of a security alert.
    pub user: Option<String>,
    pub organization: Option<String>,
    /// The hosts that a finding names after the first.
    #[serde(skip)]
    pub(crate) other_hosts: Vec<String>,
    /// The finding does not say when it was raised, so the window may not hold its events.
    #[serde(skip)]
    pub(crate) is_undated: bool,
}

impl Alert {
    /// Of a security alert.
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
    #[serde(deserialize_with = "time")]
    #[schemars(with = "String")]
    pub end: Timestamp,
}

impl Window {
    /// With its last instant.
    pub(crate) fn period(self) -> Period {
        seconds(self.start)..seconds(self.end) + 0.001
    }

    pub(crate) fn check(self) -> Result<()> {
        match self.end.duration_since(self.start) {
            length if !length.is_positive() => {
                Err(Error::input("the window must end after it starts"))
            }
            length if length > LONGEST_WINDOW => {
                Err(Error::input("the window is over the limit of 31 days"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conclusion {
    #[serde(deserialize_with = "any_text")]
    pub summary: String,
    /// What it blamed.
    pub object: Option<String>,
    #[serde(deserialize_with = "category")]
    pub category: Category,
    pub confidence: Option<f64>,
    pub assertions: Vec<Assertion>,
    pub mechanism: Option<String>,
    pub timeline: Value,
    /// What it says that it lacked.
    pub gaps: Value,
    /// Anything but false or empty says that it did not run to its end.
    pub degraded: Value,
    /// Never taken as evidence.
    #[serde(skip_serializing)]
    pub trace: Value,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Assertion {
    pub text: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Evidence {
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
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub(crate) fn is_fault(self) -> bool {
        Self::OPERATIONAL[..4].contains(&self)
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
    Value::deserialize(deserializer)
        .map(|value| probative_core::text::scalar(&value).unwrap_or_default())
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    parse_time(&any_text(deserializer)?, &TimeOptions::default()).map_err(serde::de::Error::custom)
}

fn category<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Category, D::Error> {
    let text = any_text(deserializer)?;
    let named = Category::OPERATIONAL
        .into_iter()
        .find(|category| fold(&category.name()) == fold(&text));
    let found = named
        .or(Disposition::from_spelling(&text).map(Category::Security))
        .or(text.is_empty().then_some(Category::Unknown));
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
        if document["conclusion"].is_string() {
            return Err(Error::input(
                "its conclusion is prose; give it as an object, or have a model read it with --planner model:PROVIDER/MODEL",
            ));
        }
        let case = Self::deserialize(document)
            .map_err(|error| Error::input(format!("it is not a case: {error}")))?;
        case.alert.window.check()?;
        match case.conclusion.confidence {
            _ if case.alert.object.trim().is_empty() => {
                Err(Error::input("alert.object must say where the alert fired"))
            }
            Some(confidence) if !(0.0..=1.0).contains(&confidence) => {
                Err(Error::input("conclusion.confidence must be from 0 to 1"))
            }
            _ => Ok(case),
        }
    }

    /// A verdict on a finding. Nothing after the finding's own time is in its window.
    pub fn of_finding(
        finding: &Finding,
        as_of: Timestamp,
        verdict: Option<Disposition>,
        confidence: Option<f64>,
    ) -> Self {
        let entity = |wanted: EntityKind| {
            finding
                .entities
                .iter()
                .find(|(kind, _)| *kind == wanted)
                .map(|(_, name)| name.to_owned())
        };
        let end = finding.created_at.unwrap_or(as_of);
        let hosts = finding
            .entities
            .iter()
            .filter(|(kind, _)| *kind == EntityKind::Host);
        let alert = Alert {
            id: finding.finding_id.clone(),
            text: finding.title.clone().unwrap_or_default(),
            object: entity(EntityKind::Host).unwrap_or_default(),
            signal: finding.rule().map(str::to_owned),
            window: Window {
                start: end
                    .checked_sub(SignedDuration::from_hours(1))
                    .unwrap_or(end),
                end,
            },
            site: None,
            severity: finding.severity.clone().unwrap_or_default(),
            user: entity(EntityKind::User),
            organization: finding.organization.clone(),
            other_hosts: hosts.skip(1).map(|(_, name)| name.to_owned()).collect(),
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

    pub(crate) fn blamed(&self) -> Option<&str> {
        self.conclusion
            .object
            .as_deref()
            .map(str::trim)
            .filter(|name| !name.is_empty())
    }
}

fn documents_of(path: &Path) -> Result<Vec<(String, Value)>> {
    let unreadable = |error: std::io::Error| {
        Error::input(format!("{} could not be read: {error}", path.display()))
    };
    let text = if path == Path::new("-") {
        decode_text(std::io::Read::take(std::io::stdin(), LARGEST_FILE as u64))
    } else if path.metadata().map_err(unreadable)?.len() > LARGEST_FILE as u64 {
        return Err(Error::input(limits::exceeded(
            &path.display().to_string(),
            LARGEST_FILE,
        )));
    } else {
        std::fs::File::open(path).and_then(decode_text)
    };
    let documents: Result<Vec<Value>, _> =
        serde_json::Deserializer::from_str(&text.map_err(unreadable)?)
            .into_iter()
            .collect();
    let documents = documents
        .map_err(|error| Error::input(limits::describe_json_error(&error)).at(path.display()))?;
    let cases = documents.into_iter().flat_map(|document| {
        if let Value::Array(cases) = document {
            cases
        } else {
            vec![document]
        }
    });
    Ok((1..)
        .zip(cases)
        .map(|(number, case)| (format!("{}: case {number}", path.display()), case))
        .collect())
}

/// The documents of a file, or of a folder's JSON files in the order of their names, each with where it stands.
pub fn read_cases(path: &Path) -> Result<Vec<(String, Value)>> {
    let is_json = |path: &PathBuf| {
        path.extension().is_some_and(|ending| {
            ["json", "jsonl"]
                .iter()
                .any(|known| ending.eq_ignore_ascii_case(known))
        })
    };
    let mut files = match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(is_json)
            .collect(),
        Err(_) => vec![path.to_owned()],
    };
    files.sort();
    let cases = files
        .iter()
        .map(|file| documents_of(file))
        .collect::<Result<Vec<_>>>()?
        .concat();
    if cases.is_empty() {
        Err(Error::input(format!("{} holds no case", path.display())))
    } else {
        Ok(cases)
    }
}
