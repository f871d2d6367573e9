//! A source in the configuration, with the data map that names its fields.

use std::collections::BTreeMap;
use std::path::PathBuf;

use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// A folder, as `--data` takes.
    #[default]
    Snapshot,
    Prometheus,
    Loki,
    #[serde(alias = "opensearch")]
    Elasticsearch,
    Git,
}

/// A field's name, or its name and one alternative.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FieldNames {
    One(String),
    Two([String; 2]),
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Time,
    Service,
    Host,
    Level,
    Message,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceSettings {
    #[serde(rename = "type")]
    pub kind: SourceKind,
    pub tenant: Option<String>,
    /// It answers only for alerts of this site. Without one, for all.
    pub site: Option<String>,
    /// Of a snapshot or a repository.
    pub path: Option<PathBuf>,
    pub base_url: Option<String>,
    /// The variable that holds a bearer token, or with `username` a password.
    pub token_env: Option<String>,
    pub username: Option<String>,
    /// Such as Loki's X-Scope-OrgID.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Elasticsearch: the index, alias or pattern.
    pub index: Option<String>,
    /// Prometheus: a name for each PromQL expression, whose series must keep the service's label. Without any, every
    /// series that has that label is read.
    #[serde(default)]
    pub metrics: BTreeMap<String, String>,
    #[serde(default)]
    pub fields: BTreeMap<Field, FieldNames>,
    /// Git: the one service that the repository holds. Without it, a commit is of the service that its paths name.
    pub service: Option<String>,
    #[serde(default)]
    pub allow_http: bool,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

impl SourceSettings {
    pub fn snapshot(path: PathBuf) -> Self {
        Self {
            path: Some(path),
            ..Self::default()
        }
    }

    /// The name to try first, and at most one other.
    pub(crate) fn names(&self, field: Field) -> Vec<&str> {
        let usual = match (self.kind, field) {
            (SourceKind::Elasticsearch, Field::Service) => ["service.name", "service"],
            (SourceKind::Elasticsearch, Field::Host) => ["host.name", "host"],
            (SourceKind::Elasticsearch, Field::Level) => ["log.level", "level"],
            (SourceKind::Loki, Field::Service) => ["service", "service_name"],
            (SourceKind::Loki, Field::Host) => ["host", "pod"],
            (_, Field::Service) => ["service", "job"],
            (_, Field::Host) => ["host", "instance"],
            (_, Field::Level) => ["level", "detected_level"],
            (_, Field::Time) => ["@timestamp", "time"],
            (_, Field::Message) => ["message", "log"],
        };
        match self.fields.get(&field) {
            None => usual.into(),
            Some(FieldNames::One(name)) => vec![name],
            Some(FieldNames::Two(names)) => names.iter().map(String::as_str).collect(),
        }
    }

    pub fn check(&self) -> Result<()> {
        let is_label = |name: &&str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let labels = [Field::Service, Field::Host]
            .map(|field| self.names(field))
            .concat();
        Err(Error::input(match self.kind {
            SourceKind::Snapshot | SourceKind::Git if self.path.is_none() => "it needs a path",
            SourceKind::Snapshot | SourceKind::Git => return Ok(()),
            _ if self.base_url.is_none() => "it needs a base_url",
            SourceKind::Elasticsearch if self.index.is_none() => "it needs an index",
            SourceKind::Prometheus | SourceKind::Loki if !labels.iter().all(is_label) => {
                "a label's name is letters, digits and underscores"
            }
            _ => return Ok(()),
        }))
    }
}
