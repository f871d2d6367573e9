//! Limits on the misses within one organization or severity, and the thresholds that keep them.

use std::collections::BTreeMap;
use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Finding, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum SliceField {
    Organization,
    Severity,
}

impl SliceField {
    pub fn name(self) -> &'static str {
        match self {
            Self::Organization => "organization",
            Self::Severity => "severity",
        }
    }
}

/// The slices that a finding is in.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub organization: Option<&'a str>,
    pub severity: Option<&'a str>,
}

impl<'a> From<&'a Finding> for Place<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            organization: finding.organization.as_deref(),
            severity: finding.severity.as_deref(),
        }
    }
}

impl Place<'_> {
    /// Its value of the field, as slices are named: in lower case, and empty if it has none.
    pub fn slice(self, field: SliceField) -> String {
        let value = match field {
            SliceField::Organization => self.organization,
            SliceField::Severity => self.severity,
        };
        value.unwrap_or_default().trim().to_lowercase()
    }
}

/// The share of a slice's attacks that may be closed. With 0, nothing in it is closed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SliceLimit {
    pub field: SliceField,
    /// In lower case. `*` stands for each value that has no limit of its own.
    pub value: String,
    pub max_miss_rate: f64,
}

impl SliceLimit {
    pub const EACH: &str = "*";
}

impl FromStr for SliceLimit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (field, rest) = text.split_once('=')?;
            let (value, rate) = rest.rsplit_once(':')?;
            let field = match field.trim().to_lowercase().as_str() {
                "organization" | "organisation" => SliceField::Organization,
                "severity" => SliceField::Severity,
                _ => return None,
            };
            let max_miss_rate = rate
                .trim()
                .parse()
                .ok()
                .filter(|rate| (0.0..1.0).contains(rate))?;
            Some(Self {
                field,
                value: value.trim().to_lowercase(),
                max_miss_rate,
            })
        };
        parse().ok_or_else(|| {
            Error::input(format!(
                "{} is not a limit such as severity=critical:0 or organization=*:0.1",
                quoted(text)
            ))
        })
    }
}

/// The threshold of each slice that has a limit, by field and value. Null closes nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SliceThresholds(pub BTreeMap<SliceField, BTreeMap<String, Option<f64>>>);

impl SliceThresholds {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, field: SliceField, value: &str, threshold: Option<f64>) {
        self.0
            .entry(field)
            .or_default()
            .insert(value.to_owned(), threshold);
    }

    /// Whether every slice that a finding is in lets it be closed, when the agent is so sure of it.
    pub fn allow(&self, place: Place<'_>, sureness: Option<f64>) -> bool {
        self.0.iter().all(|(field, thresholds)| {
            let own = thresholds.get(&place.slice(*field));
            match own.or(thresholds.get(SliceLimit::EACH)) {
                None => true,
                Some(None) => false,
                Some(Some(threshold)) => sureness.is_some_and(|sureness| sureness >= *threshold),
            }
        })
    }
}
