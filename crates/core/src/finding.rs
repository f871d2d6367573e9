//! An alert as the agent sees it, and, apart from it, what the analyst decided.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::label::Label;

/// All that an agent is told about an alert. It has no field for the label, the close time, who closed it or why.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub finding_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub entities: Entities,
    #[schemars(with = "Map<String, Value>")]
    pub fields: Fields,
}

impl Finding {
    /// The rule's id, else its name.
    pub fn rule(&self) -> Option<&str> {
        self.rule_id.as_deref().or(self.rule_name.as_deref())
    }

    /// The named single-valued attributes, other than the id and the time.
    pub fn attributes(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("rule_id", &self.rule_id),
            ("rule_name", &self.rule_name),
            ("title", &self.title),
            ("severity", &self.severity),
            ("source", &self.source),
            ("organization", &self.organization),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntityKind {
    Host,
    User,
    Ip,
    File,
    Hash,
    Url,
    CommandLine,
}

impl EntityKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::User => "user",
            Self::Ip => "ip",
            Self::File => "file",
            Self::Hash => "hash",
            Self::Url => "url",
            Self::CommandLine => "command_line",
        }
    }
}

type EntitiesByKind = BTreeMap<EntityKind, Vec<String>>;

/// What an alert is about. A sorted list, since a map for each finding would double a history's memory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "EntitiesByKind", into = "EntitiesByKind")]
pub struct Entities(Box<[(EntityKind, String)]>);

impl Entities {
    pub fn iter(&self) -> impl Iterator<Item = (EntityKind, &str)> {
        self.0.iter().map(|(kind, value)| (*kind, value.as_str()))
    }
}

impl FromIterator<(EntityKind, String)> for Entities {
    fn from_iter<I: IntoIterator<Item = (EntityKind, String)>>(entities: I) -> Self {
        let mut sorted: Vec<_> = entities.into_iter().collect();
        sorted.sort();
        sorted.dedup();
        Self(sorted.into())
    }
}

impl From<EntitiesByKind> for Entities {
    fn from(by_kind: EntitiesByKind) -> Self {
        by_kind
            .into_iter()
            .flat_map(|(kind, values)| values.into_iter().map(move |value| (kind, value)))
            .collect()
    }
}

impl From<Entities> for EntitiesByKind {
    fn from(entities: Entities) -> Self {
        let mut by_kind = Self::new();
        for (kind, value) in entities.0 {
            by_kind.entry(kind).or_default().push(value);
        }
        by_kind
    }
}

/// An alert's other fields: a JSON object, kept as text because a parsed one takes five times the memory.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fields(Cow<'static, RawValue>);

impl Fields {
    pub fn new(members: &Map<String, Value>) -> Result<Self> {
        Ok(Self(Cow::Owned(serde_json::value::to_raw_value(members)?)))
    }

    /// `json` is what [`Self::json`] gave.
    pub fn from_json(json: String) -> Result<Self> {
        Ok(Self(Cow::Owned(RawValue::from_string(json)?)))
    }

    pub fn parse(&self) -> Result<Map<String, Value>> {
        Ok(serde_json::from_str(self.json())?)
    }

    pub fn json(&self) -> &str {
        self.0.get()
    }
}

impl Default for Fields {
    fn default() -> Self {
        Self(Cow::Borrowed(
            serde_json::from_str("{}").unwrap_or(RawValue::NULL),
        ))
    }
}

/// Visits every string, number and boolean with its dotted path. The items of a list share the list's path.
pub fn for_each_leaf(members: &Map<String, Value>, visit: &mut impl FnMut(&str, &Value)) {
    fn walk_members(
        members: &Map<String, Value>,
        path: &mut String,
        visit: &mut impl FnMut(&str, &Value),
    ) {
        let parent = path.len();
        for (key, value) in members {
            if parent > 0 {
                path.push('.');
            }
            path.push_str(key);
            walk(value, path, visit);
            path.truncate(parent);
        }
    }
    fn walk(value: &Value, path: &mut String, visit: &mut impl FnMut(&str, &Value)) {
        match value {
            Value::Null => {}
            Value::Object(members) => walk_members(members, path, visit),
            Value::Array(items) => {
                for item in items {
                    walk(item, path, visit);
                }
            }
            leaf => visit(path, leaf),
        }
    }
    walk_members(members, &mut String::new(), visit);
}

/// What the analyst decided. Never given to an agent.
#[derive(Debug, Clone)]
pub struct Closure {
    pub closed_at: Timestamp,
    pub label: Label,
    /// The label as the source wrote it.
    pub label_text: String,
    pub closed_by: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone)]
pub struct ClosedFinding {
    pub finding: Finding,
    pub closure: Closure,
}
