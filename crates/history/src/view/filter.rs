//! Removes from a finding what an agent must not see, and records what was removed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use probative_core::text::{fold, quoted};
use probative_core::{Error, Finding, Result, limits, message, option};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::embedded::{embedded_json, pair_name};
use super::leaves::for_each_text_in;
use super::people::People;
use super::rules::{ViewRules, names_path};
use super::{listed, names};
use crate::columns::Columns;
use crate::findings::Findings;
use crate::profile::Profile;
use crate::role::Role;

pub(crate) static HIDDEN_BY_USER: LazyLock<String> =
    LazyLock::new(|| message!["hidden with ", option("hide")].into());
pub(super) const RESTATES_LABEL: &str = "restates the label or the close time";
/// Bounds the memory of a stream whose keys never repeat.
const REMEMBERED_PATHS: usize = 50_000;

/// A field that the agent was not given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub field: String,
    pub reason: String,
}

/// Applies the rules, and remembers what they withheld.
#[derive(Debug)]
pub struct View {
    rules: ViewRules,
    /// For each path that was met, the reason to withhold it, if there is one.
    reasons: HashMap<String, Option<&'static str>>,
    withheld: BTreeMap<String, &'static str>,
    /// The user's names that matched something.
    matched: BTreeSet<String>,
    profile: Option<Arc<Profile>>,
    /// Those who are named in the fields that were withheld as who handled an alert.
    pub(super) people: People,
    /// The paths of the fields that changed between an incident's versions.
    pub(super) changed: BTreeSet<String>,
}

impl View {
    pub fn new(rules: ViewRules) -> Self {
        Self {
            rules,
            reasons: HashMap::new(),
            withheld: BTreeMap::new(),
            matched: BTreeSet::new(),
            profile: None,
            people: People::default(),
            changed: BTreeSet::new(),
        }
    }

    /// Applies this profile's lists of fields from now on.
    pub(crate) fn follow(&mut self, profile: Option<&Arc<Profile>>) {
        if profile.map(Arc::as_ptr) != self.profile.as_ref().map(Arc::as_ptr) {
            self.profile = profile.cloned();
            self.reasons.clear();
        }
    }

    /// Removes, at any depth, what must not be seen. Returns whether anything was removed.
    pub fn filter(&mut self, members: &mut Map<String, Value>) -> Result<bool> {
        self.filter_members(members, &mut String::new(), 1)
    }

    /// Filters any value, such as a tool's result, as [`View::filter`] filters a record.
    pub fn filter_value(&mut self, value: &mut Value) -> Result<bool> {
        self.filter_at(value, &mut String::new(), 0)
    }

    fn filter_members(
        &mut self,
        members: &mut Map<String, Value>,
        path: &mut String,
        depth: usize,
    ) -> Result<bool> {
        let parent = path.len();
        let mut removed = false;
        let mut failure = None;
        members.retain(|key, value| {
            path.push_str(if parent == 0 { "" } else { "." });
            path.push_str(key);
            let reason = self.reason_to_withhold(path);
            if reason == Some(names::PERSON) {
                for_each_text_in(value, &mut |text| self.people.add(text));
            }
            let keep = reason.is_none();
            if !keep {
                removed = true;
            } else if failure.is_none() {
                match self.filter_at(value, path, depth) {
                    Ok(removed_inside) => removed |= removed_inside,
                    Err(error) => failure = Some(error),
                }
            }
            path.truncate(parent);
            keep
        });
        failure.map_or(Ok(removed), Err)
    }

    fn filter_at(&mut self, value: &mut Value, path: &mut String, depth: usize) -> Result<bool> {
        if depth > limits::NESTING {
            return Err(Error::input(limits::too_deep()));
        }
        match value {
            Value::Object(members) => self.filter_members(members, path, depth + 1),
            Value::Array(items) => {
                let before = items.len();
                items.retain(|item| {
                    !pair_name(item).is_some_and(|name| {
                        let pair = format!("{path}.{name}");
                        self.reason_to_withhold(pair.trim_start_matches('.'))
                            .is_some()
                    })
                });
                let mut removed = items.len() < before;
                for item in items {
                    removed |= self.filter_at(item, path, depth + 1)?;
                }
                Ok(removed)
            }
            Value::String(text) => {
                let Some(mut inner) = embedded_json(text)? else {
                    return Ok(false);
                };
                let removed = self.filter_at(&mut inner, path, depth + 1)?;
                if removed {
                    *text = inner.to_string();
                }
                Ok(removed)
            }
            _ => Ok(false),
        }
    }

    fn reason_to_withhold(&mut self, path: &str) -> Option<&'static str> {
        if let Some(reason) = self.reasons.get(path) {
            return *reason;
        }
        // Both lists are searched, so that each of the user's names that matches is noted.
        let is_hidden = self.user_hides(path);
        let is_shown = self.user_shows(path);
        let reason = if is_hidden {
            Some(HIDDEN_BY_USER.as_str())
        } else if is_shown {
            None
        } else if self.rules.restating.contains(path) {
            Some(RESTATES_LABEL)
        } else if let Some(profile) = &self.profile {
            listed::reason_to_withhold(profile, &self.rules.show, path)
        } else {
            names::reason_to_withhold(path)
        };
        if self.reasons.len() < REMEMBERED_PATHS {
            self.reasons.insert(path.to_owned(), reason);
        }
        if let Some(reason) = reason {
            self.note_withheld(path, reason);
        }
        reason
    }

    /// Whether the user hid this path. The names that match are noted as used.
    pub(super) fn user_hides(&mut self, path: &str) -> bool {
        note_matches(&self.rules.hide, path, &mut self.matched)
    }

    /// Whether the user asked to show this path. The names that match are noted as used.
    pub(super) fn user_shows(&mut self, path: &str) -> bool {
        note_matches(&self.rules.show, path, &mut self.matched)
    }

    pub(super) fn user_shows_any(&self) -> bool {
        !self.rules.show.is_empty()
    }

    pub(super) fn has_withheld(&self, path: &str) -> bool {
        self.withheld.contains_key(path)
    }

    /// Records a field that was withheld by other means than this view.
    pub fn note_withheld(&mut self, field: &str, reason: &'static str) {
        if self.withheld.len() < REMEMBERED_PATHS && !self.withheld.contains_key(field) {
            self.withheld.insert(field.to_owned(), reason);
        }
    }

    /// Lists the columns that hold the answer, and turns a hidden column into its hidden attribute.
    pub(crate) fn account_for(&mut self, columns: &Columns) -> Result<()> {
        for (role, column) in columns.iter().filter(|(role, _)| !role.leaves_its_column()) {
            // `|` evaluates both sides, so that a name is noted as used under either spelling.
            let shown = self.user_shows(column) | self.user_shows(role.name());
            let hidden = self.user_hides(column) | self.user_hides(role.name());
            if role.is_answer() && shown {
                return Err(Error::input(message![
                    option("show"),
                    format!(" cannot show {}: it was read as {role}, ", quoted(column)),
                    "which is part of the answer. If it is not, say so with ",
                    option("map"),
                    format!(" {role}="),
                ]));
            }
            if role == Role::FindingId && hidden {
                return Err(Error::input(message![
                    option("hide"),
                    " cannot hide the finding's id; choose another with ",
                    option("map"),
                    " finding_id=COLUMN",
                ]));
            }
            if role.is_answer() {
                self.note_withheld(column, names::reason_for_answer(role));
            } else if hidden {
                self.note_withheld(column, HIDDEN_BY_USER.as_str());
                self.hide_attribute(role.name());
            }
        }
        self.account_for_empty_columns(columns);
        Ok(())
    }

    /// A column that is empty in this file may be filled in the next, so naming it is no mistake.
    fn account_for_empty_columns(&mut self, columns: &Columns) {
        for column in &columns.names {
            if self.rules.show.contains(column) {
                self.matched.insert(column.clone());
            }
            if self.rules.hide.contains(column) && self.matched.insert(column.clone()) {
                self.note_withheld(column, HIDDEN_BY_USER.as_str());
            }
        }
    }

    /// Notes the user's names that hide an attribute or an entity, which no filtering of fields would meet.
    pub(super) fn account_for_attributes(&mut self, findings: &Findings) -> Result<()> {
        for name in self.rules.hide.clone() {
            if self.matched.contains(&name) {
                continue;
            }
            if findings.any(|finding| has_attribute(finding, &name))? {
                self.note_withheld(&name, HIDDEN_BY_USER.as_str());
                self.matched.insert(name);
            }
        }
        Ok(())
    }

    /// Hides a named attribute, as if the user had.
    pub(super) fn hide_attribute(&mut self, name: &str) {
        self.rules.hide.push(name.to_owned());
        self.matched.insert(name.to_owned());
    }

    /// Withholds these paths from now on, each for its reason.
    pub(super) fn withhold_paths(&mut self, reasons: BTreeMap<String, &'static str>) {
        for (path, reason) in reasons {
            self.note_withheld(&path, reason);
            self.rules.restating.insert(path);
        }
        self.reasons.clear();
    }

    pub fn withheld(&self) -> Vec<Withheld> {
        self.withheld
            .iter()
            .map(|(field, reason)| Withheld {
                field: field.clone(),
                reason: (*reason).to_owned(),
            })
            .collect()
    }

    /// A misspelt `--hide` would show what the user meant to hide, so a name that matched nothing is an error.
    pub(crate) fn check_names(&self) -> Result<()> {
        for (option_name, names) in [("hide", &self.rules.hide), ("show", &self.rules.show)] {
            if let Some(name) = names.iter().find(|name| !self.matched.contains(*name)) {
                return Err(Error::input(message![
                    option(option_name),
                    format!(" {} names no field that has a value; ", quoted(name)),
                    "`probative inspect` shows the fields",
                ]));
            }
        }
        Ok(())
    }

    pub(crate) fn into_rules(self) -> ViewRules {
        self.rules
    }
}

/// Adds to `matched` each of the user's `names` that means `path`, and returns whether any does.
fn note_matches(names: &[String], path: &str, matched: &mut BTreeSet<String>) -> bool {
    let mut any = false;
    for name in names {
        if names_path(name, path) {
            matched.insert(name.clone());
            any = true;
        }
    }
    any
}

fn has_attribute(finding: &Finding, name: &str) -> bool {
    let entities = finding.entities.iter().map(|(kind, _)| kind.name());
    let attributes = finding.attributes().map(|(attribute, _)| attribute);
    entities
        .chain(attributes)
        .any(|attribute| fold(attribute) == fold(name))
}
