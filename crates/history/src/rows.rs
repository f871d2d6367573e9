//! A record with its roles picked out.

use std::collections::BTreeMap;

use probative_core::text::quoted;
use probative_core::{Entities, EntityKind, Error, Finding, Label, Result, message, option};
use serde::Deserialize;
use serde_json::Value;

use crate::cell::{add_texts, is_placeholder, label_of};
use crate::columns::Columns;
use crate::format::{Members, Place};
use crate::path::{take_at, texts_at};
use crate::role::{Role, column_key};

pub(crate) struct Row {
    pub place: Place,
    cells: BTreeMap<Role, Value>,
    /// The entities in the columns that the profile names.
    entities: Vec<(EntityKind, String)>,
    /// The texts in the profile's further columns for the label.
    tags: Vec<String>,
    /// The columns that have no role.
    pub rest: Members,
}

impl Row {
    pub fn new(place: Place, mut rest: Members, columns: &Columns) -> Self {
        let mut entities = Vec::new();
        for source in &columns.entities {
            source.add_entities(&rest, &mut entities);
        }
        let tags = columns
            .tags
            .iter()
            .flat_map(|column| texts_at(&rest, column));
        let tags = tags.filter(|text| !is_placeholder(text)).collect();

        let mut cells: BTreeMap<Role, Value> = BTreeMap::new();
        for (role, column) in columns.iter().filter(|(role, _)| role.leaves_its_column()) {
            let texts = texts_at(&rest, column);
            if !texts.is_empty() {
                cells.insert(role, texts.into());
            }
        }
        for (role, column) in columns.iter().filter(|(role, _)| !role.leaves_its_column()) {
            // One column may have been mapped to two roles.
            let twin = || {
                columns
                    .iter()
                    .find(|(_, other)| *other == column)
                    .and_then(|(twin, _)| cells.get(&twin).cloned())
            };
            if let Some(value) = take_at(&mut rest, column)
                .or_else(twin)
                .filter(|value| !value.is_null())
            {
                cells.insert(role, value);
            }
        }
        Self {
            place,
            cells,
            entities,
            tags,
            rest,
        }
    }

    pub fn value(&self, role: Role) -> Option<&Value> {
        self.cells.get(&role)
    }

    pub fn filled_roles(&self) -> impl Iterator<Item = Role> {
        self.cells.keys().copied()
    }

    /// The cell's texts as written: one, or several for a list.
    pub fn raw_texts(&self, role: Role) -> Vec<String> {
        let mut texts = Vec::new();
        if let Some(value) = self.value(role) {
            add_texts(value, &mut texts);
        }
        texts
    }

    /// The cell's texts, without placeholders such as `-`.
    pub fn texts(&self, role: Role) -> Vec<String> {
        let mut texts = self.raw_texts(role);
        texts.retain(|text| !is_placeholder(text));
        texts
    }

    pub fn text(&self, role: Role) -> Option<String> {
        Some(self.texts(role).join(", ")).filter(|text| !text.is_empty())
    }

    /// The row's label and its text. The profile's further columns count only where the label's own names none.
    pub fn label(&self, columns: &Columns) -> (Label, String) {
        let texts = self.raw_texts(Role::Disposition);
        let label = label_of(&texts, &columns.labels);
        if label == Label::Unlabeled && !self.tags.is_empty() {
            let tagged = label_of(&self.tags, &columns.labels);
            if tagged != Label::Unlabeled || texts.iter().all(|text| is_placeholder(text)) {
                return (tagged, self.tags.join(", "));
            }
        }
        (label, texts.join(", "))
    }

    /// Says which row an error is about.
    pub fn locate(&self, error: Error) -> Error {
        match self.text(Role::FindingId) {
            Some(id) => error.at(format!("{}, finding {}", self.place, quoted(&id))),
            None => error.at(self.place),
        }
    }

    /// As [`Self::attributes`], for a row that must have an id.
    pub fn finding(&mut self, columns: &Columns) -> Result<Finding> {
        let finding = self.attributes(columns);
        if finding.finding_id.is_empty() {
            return Err(empty_id(self.place));
        }
        Ok(finding)
    }

    /// The finding's named attributes. Its creation time and other fields are the caller's to fill.
    pub fn attributes(&mut self, columns: &Columns) -> Finding {
        let ids = self.raw_texts(Role::FindingId);
        let finding_id = ids.into_iter().next().unwrap_or_default();
        // In Splunk's exports rule_id repeats event_id: it names the notable, not the rule.
        let is_notable = || {
            columns
                .get(Role::FindingId)
                .is_some_and(|column| column_key(column) == "eventid")
        };
        let rule_id = self
            .text(Role::RuleId)
            .filter(|rule_id| *rule_id != finding_id || !is_notable());
        let mut severity = self.text(Role::Severity);
        if let Some(profile) = &columns.profile {
            severity = severity.map(|text| profile.severities.get(&text).cloned().unwrap_or(text));
        }

        let mut entities = self.take_own_format();
        entities.append(&mut self.entities);
        for (role, kind) in [
            (Role::Host, EntityKind::Host),
            (Role::User, EntityKind::User),
        ] {
            for line in self.texts(role).iter().flat_map(|text| text.lines()) {
                entities.push((kind, line.trim().to_owned()));
            }
        }
        Finding {
            finding_id,
            rule_id,
            rule_name: self.text(Role::RuleName),
            title: self.text(Role::Title),
            severity,
            source: self.text(Role::Source),
            organization: self.text(Role::Organization),
            entities: entities.into_iter().collect(),
            ..Finding::default()
        }
    }

    /// Unwraps `entities` and `fields`, as our own exports and `triage-v1` write them.
    fn take_own_format(&mut self) -> Vec<(EntityKind, String)> {
        let entities = self
            .rest
            .get("entities")
            .and_then(|value| Entities::deserialize(value).ok());
        if entities.is_some() {
            self.rest.shift_remove("entities");
        }
        // Unwrapping must overwrite no other column.
        let is_free = |key: &String| !self.rest.contains_key(key);
        let fields = self.rest.get("fields").and_then(Value::as_object);
        let can_unwrap = fields.is_some_and(|fields| fields.keys().all(is_free));
        if can_unwrap && let Some(Value::Object(fields)) = self.rest.shift_remove("fields") {
            self.rest.extend(fields);
        }
        entities
            .iter()
            .flat_map(|entities| entities.iter())
            .map(|(kind, value)| (kind, value.to_owned()))
            .collect()
    }
}

/// The paths in a JSON record that could be columns.
pub(crate) fn column_names(members: &Members) -> Vec<String> {
    fn collect(members: &Members, prefix: &str, names: &mut Vec<String>) {
        for (key, value) in members {
            let name = format!("{prefix}{key}");
            match value {
                Value::Object(inner) if Role::Evidence.rank(key).is_none() => {
                    // Deeper or longer paths are never a usual column's name; a mapping reaches them directly.
                    if name.len() < 100 {
                        collect(inner, &format!("{name}."), names);
                    }
                }
                _ => names.push(name),
            }
        }
    }
    let mut names = Vec::new();
    collect(members, "", &mut names);
    names
}

pub(crate) fn empty_id(place: Place) -> Error {
    let error = Error::input(message![
        "finding_id is empty; fill it in, remove the row, or use ",
        option("map"),
        " finding_id=COLUMN",
    ]);
    error.at(place)
}
