//! `export-profile-v1`.

use std::collections::{BTreeMap, HashSet};

use probative_core::{EntityKind, Error, Label, LabelMap, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entities::{EntityColumn, EntitySource};
use crate::options::ReadOptions;
use crate::role::{Role, column_key};

/// What becomes of a column that a profile does not list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Others {
    /// It is judged by its name and its values, as in any table.
    #[default]
    Judged,
    Withheld,
}

/// How one product's export is read. Names of columns match whatever their letter case, spaces and punctuation.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Profile {
    #[schemars(extend("enum" = ["export-profile-v1", null]))]
    schema_version: Option<String>,
    #[serde(skip)]
    pub(crate) name: String,
    /// A file is this product's if it has every column of one of these lists.
    recognise: Vec<Vec<String>>,
    /// For each field, the columns that may hold it. The first that the file has is read. With `[]`, none is.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    pub(crate) columns: BTreeMap<Role, Vec<String>>,
    /// The values of `status` that mean closed. Without them, any value does but the usual words for open.
    pub(crate) closed: Vec<String>,
    /// The product's words for labels, each with its disposition.
    labels: BTreeMap<String, String>,
    /// Further columns that may name the label, where `disposition` does not.
    pub(crate) tags: Vec<String>,
    /// The product's codes for severities, each with its word.
    pub(crate) severities: BTreeMap<String, String>,
    /// The form of its times, such as `%d.%m.%Y %H:%M`.
    pub(crate) time_format: Option<String>,
    /// The columns that name a `host`, `user`, `ip`, `file`, `hash`, `url` or `command_line`.
    #[schemars(with = "BTreeMap<String, Vec<EntitySource>>")]
    entities: BTreeMap<EntityKind, Vec<EntitySource>>,
    /// The fields that the agent may see, whatever their names. What they hold is still judged.
    pub(crate) show: Vec<String>,
    /// The fields that the agent may not see.
    pub(crate) withhold: Vec<String>,
    pub(crate) others: Others,
}

impl Profile {
    const VERSION: &str = "export-profile-v1";

    pub fn parse(name: &str, yaml: &str) -> Result<Self> {
        let options = serde_saphyr::options! { with_snippet: false };
        let mut profile: Self = serde_saphyr::from_str_with_options(yaml, options)
            .map_err(|error| Error::input(error.to_string()))?;
        name.clone_into(&mut profile.name);
        if profile
            .schema_version
            .as_ref()
            .is_some_and(|version| version != Self::VERSION)
        {
            return Err(Error::input(format!(
                "its schema_version is not {}",
                Self::VERSION
            )));
        }
        if profile.recognise.iter().any(Vec::is_empty) {
            return Err(Error::input(
                "an empty list under recognise would fit every file; name some columns",
            ));
        }
        for label in profile.labels.values() {
            label.parse::<Label>().map_err(|error| error.at("labels"))?;
        }
        Ok(profile)
    }

    /// A profile for files with these columns: the one that `options` choose, with their map, labels and form of times.
    /// `labels` are the user's own, as they were spelled.
    pub fn of_reading(
        names: Vec<String>,
        options: &ReadOptions,
        labels: impl Iterator<Item = (String, Label)>,
    ) -> Result<Self> {
        let chosen = options.profiles.choose(&names)?;
        let mut profile = chosen.as_deref().cloned().unwrap_or_default();
        profile.schema_version = Some(Self::VERSION.to_owned());
        profile.recognise = vec![names];
        for (role, column) in &options.map {
            let mut columns = vec![column.clone()];
            columns.retain(|column| !column.is_empty());
            profile.columns.insert(*role, columns);
            profile
                .entities
                .retain(|kind, _| kind.name() != role.name());
        }
        if options.map.contains_key(&Role::Disposition) {
            // The columns of tags no longer give the label, and may still give it away.
            profile.withhold.append(&mut profile.tags);
        }
        profile
            .labels
            .retain(|spelling, _| options.labels.own(spelling).is_none());
        for (spelling, label) in labels {
            profile.labels.insert(spelling, label.name().to_owned());
        }
        if options.time.format.is_some() {
            profile.time_format.clone_from(&options.time.format);
        }
        Ok(profile)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[must_use]
    pub fn with_name(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// The first list of columns by which it recognises a file.
    pub fn recognised_columns(&self) -> &[String] {
        self.recognise.first().map_or(&[], Vec::as_slice)
    }

    /// The most columns that any one list of `recognise` has in a file whose columns have these keys.
    pub(super) fn fit(&self, keys: &HashSet<String>) -> Option<usize> {
        let is_there = |name: &String| keys.contains(&column_key(name));
        let fitting = self
            .recognise
            .iter()
            .filter(|names| names.iter().all(is_there));
        fitting.map(Vec::len).max()
    }

    /// Whether it names a column with this key, so that a row which has one may be the header.
    pub(super) fn names_column(&self, key: &str) -> bool {
        let mut names = self.recognise.iter().chain(self.columns.values()).flatten();
        names.any(|name| column_key(name) == key)
    }

    pub(crate) fn label_map(&self) -> LabelMap {
        let mut map = LabelMap::default();
        for (spelling, label) in &self.labels {
            map.insert(spelling, label.parse().unwrap_or(Label::Unlabeled));
        }
        map
    }

    pub(crate) fn entity_columns(&self) -> Vec<EntityColumn> {
        let mut columns = Vec::new();
        for (kind, sources) in &self.entities {
            let own = sources.iter().cloned();
            columns.extend(own.map(|source| EntityColumn::new(*kind, source)));
        }
        columns
    }
}
