//! An entry under `connectors` in the configuration.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use probative_core::{Error, LabelMap, Result};
use probative_history::ReadOptions;
use probative_net::settings::{Entry, Keys, Kinds, LocalPath, operator_only};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use crate::vendors::Kind;

static KINDS: LazyLock<Kinds> =
    LazyLock::new(|| Kinds::new(&Keys::of::<Shared>(), &Kind::keys_by_name()));

/// The settings that every kind of connector takes.
#[derive(Deserialize, JsonSchema)]
struct Shared {
    #[schemars(transform = operator_only)]
    tenant: Option<String>,
    /// The site's own labels, each with its disposition.
    labels: Option<BTreeMap<String, String>>,
    hide: Option<Vec<String>>,
    show: Option<Vec<String>>,
}

/// An entry under `connectors` in the configuration.
#[derive(Debug, Clone)]
pub struct ConnectorSettings {
    pub tenant: Option<String>,
    labels: BTreeMap<String, String>,
    hide: Vec<String>,
    show: Vec<String>,
    pub(crate) kind: Kind,
    /// A key that only another kind takes. [`Self::check`] refuses it, since its caller knows the entry's name.
    foreign_key: Option<String>,
}

impl ConnectorSettings {
    fn from_entry(entry: &Entry) -> serde_json::Result<Self> {
        let kind = Kind::deserialize(entry)?;
        let shared = Shared::deserialize(entry)?;
        let own_keys = KINDS.keys(kind.name());
        Ok(Self {
            tenant: shared.tenant,
            labels: shared.labels.unwrap_or_default(),
            hide: shared.hide.unwrap_or_default(),
            show: shared.show.unwrap_or_default(),
            kind,
            foreign_key: entry.keys().find(|key| !own_keys.contains(key)).cloned(),
        })
    }

    /// The keys that `entry` may have, with their roles.
    pub fn keys_for(entry: &Entry) -> Keys {
        KINDS.keys_for(entry)
    }

    /// The entry's `type`.
    pub fn kind_name(&self) -> &'static str {
        self.kind.name()
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File(_))
    }

    /// The file that a file connector reads.
    pub fn file(&self) -> Option<&Path> {
        match &self.kind {
            Kind::File(file) => file.path.as_ref().map(LocalPath::as_path),
            _ => None,
        }
    }

    /// Makes each of the entry's paths start from `folder`.
    pub fn resolve_paths(&mut self, folder: &Path) -> Result<()> {
        let keys = KINDS.keys(self.kind_name());
        keys.resolve_paths(&mut self.kind, folder)
    }

    /// Refuses a key of another kind of connector, and a label, field or zone that is not known.
    pub fn check(&self) -> Result<()> {
        if let Some(key) = &self.foreign_key {
            let kind = self.kind_name();
            let known = KINDS.keys(kind).names().join(", ");
            return Err(Error::input(format!(
                "a {kind} connector has no key {key}; it takes {known}"
            )));
        }
        self.read_options(&ReadOptions::default())?;
        Ok(())
    }

    /// This entry's settings, with the options that the caller gave over them.
    pub(crate) fn read_options(&self, given: &ReadOptions) -> Result<ReadOptions> {
        let mut options = given.clone();
        options.labels = LabelMap::default();
        for (spelling, label) in &self.labels {
            options.labels.insert(spelling, label.parse()?);
        }
        options.labels.extend(&given.labels);
        options.view.hide.extend(self.hide.iter().cloned());
        options.view.show.extend(self.show.iter().cloned());
        if let Kind::File(file) = &self.kind {
            file.fill_in(&mut options)?;
        }
        Ok(options)
    }
}

impl<'de> Deserialize<'de> for ConnectorSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        KINDS.read(deserializer, Self::from_entry)
    }
}

impl JsonSchema for ConnectorSettings {
    fn schema_name() -> Cow<'static, str> {
        "ConnectorSettings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        KINDS.schema()
    }
}
