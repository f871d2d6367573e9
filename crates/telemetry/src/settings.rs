//! An entry under `sources` in the configuration.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use probative_core::Result;
use probative_history::ReadOptions;
use probative_net::settings::{Entry, Keys, Kinds, operator_only};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

use crate::kinds::Kind;
use crate::measure::Measure;
use crate::source::Source;

static KINDS: LazyLock<Kinds> =
    LazyLock::new(|| Kinds::new(&Keys::of::<Shared>(), &Kind::keys_by_name()));

/// The settings that every kind of source takes.
#[derive(Deserialize, JsonSchema)]
struct Shared {
    #[schemars(transform = operator_only)]
    tenant: Option<String>,
    /// The one site for whose alerts the source answers. Without one, it answers for all.
    site: Option<String>,
    /// What a metric measures, where its name is read wrongly or not at all. In a name, `*` stands for any text.
    #[serde(default)]
    measures: BTreeMap<String, Measure>,
}

/// An entry under `sources` in the configuration, which runs also store.
///
/// A key that only another kind of source takes is ignored. Stored runs may hold every kind's keys.
#[derive(Debug, Clone, Serialize)]
pub struct SourceSettings {
    #[serde(flatten)]
    kind: Kind,
    pub tenant: Option<String>,
    /// The one site for whose alerts the source answers. Without one, it answers for all.
    pub site: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) measures: BTreeMap<String, Measure>,
}

impl SourceSettings {
    /// A folder of tables, for every site.
    pub fn snapshot(path: PathBuf) -> Self {
        Self {
            kind: Kind::snapshot(path),
            tenant: None,
            site: None,
            measures: BTreeMap::new(),
        }
    }

    fn from_entry(entry: &Entry) -> serde_json::Result<Self> {
        let kind = Kind::deserialize(entry)?;
        let shared = Shared::deserialize(entry)?;
        Ok(Self {
            kind,
            tenant: shared.tenant,
            site: shared.site,
            measures: shared.measures,
        })
    }

    /// The entry's `type`.
    pub fn kind_name(&self) -> &'static str {
        self.kind.name()
    }

    /// Refuses settings that cannot work.
    pub fn check(&self) -> Result<()> {
        self.kind.settings().check()
    }

    /// The files in the entry's folder that would not be read.
    pub fn unread_files(&self) -> Vec<PathBuf> {
        self.kind.settings().unread_files()
    }

    /// Makes each of the entry's paths start from `folder`.
    pub fn resolve_paths(&mut self, folder: &Path) -> Result<()> {
        let keys = KINDS.keys(self.kind_name());
        keys.resolve_paths(&mut self.kind, folder)
    }

    pub(crate) fn open(&self, name: &str, options: &ReadOptions) -> Result<Box<dyn Source>> {
        self.kind.settings().open(name, options)
    }
}

impl<'de> Deserialize<'de> for SourceSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        KINDS.read(deserializer, Self::from_entry)
    }
}

impl JsonSchema for SourceSettings {
    fn schema_name() -> Cow<'static, str> {
        "SourceSettings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        KINDS.schema()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rewritten(entry: Value) -> Value {
        json!(serde_json::from_value::<SourceSettings>(entry).unwrap())
    }

    #[test]
    fn a_stored_entry_with_every_kinds_keys_equals_the_configured_one() {
        let stored = json!({
            "type": "elasticsearch", "tenant": null, "site": "eu", "path": null,
            "base_url": "https://logs.example", "token_env": null, "username": null,
            "headers": {}, "index": "logs-*", "metrics": {}, "fields": {"host": ["a", "b"]},
            "service": "ignored", "allow_http": false, "ca_file": null, "proxy": null,
        });
        let configured = json!({
            "type": "opensearch", "site": "eu", "base_url": "https://logs.example",
            "index": "logs-*", "fields": {"host": ["a", "b"]},
        });
        let stored = rewritten(stored);
        assert_eq!(stored["index"], "logs-*");
        assert_eq!(stored["fields"]["host"][1], "b");
        assert_eq!(stored, rewritten(configured));
    }
}
