//! Removes from a finding what an agent must not see, and records what was removed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use probative_core::text::{fold, quoted};
use probative_core::{ClosedFinding, Error, Fields, Finding, Result, limits, message, option};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::embedded::{embedded_json, pair_name};
use super::rules::{ViewRules, names_path};
use super::{names, restating};
use crate::columns::Columns;
use crate::role::Role;

static HIDDEN_BY_USER: LazyLock<String> =
    LazyLock::new(|| message!["hidden with ", option("hide")].into());
const RESTATES_LABEL: &str = "restates the label or the close time";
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
}

impl View {
    pub fn new(rules: ViewRules) -> Self {
        Self {
            rules,
            reasons: HashMap::new(),
            withheld: BTreeMap::new(),
            matched: BTreeSet::new(),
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
            let keep = !self.withholds(path);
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
                        self.withholds(format!("{path}.{name}").trim_start_matches('.'))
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

    fn withholds(&mut self, path: &str) -> bool {
        if let Some(reason) = self.reasons.get(path) {
            return reason.is_some();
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
        } else {
            names::reason_to_withhold(path)
        };
        if self.reasons.len() < REMEMBERED_PATHS {
            self.reasons.insert(path.to_owned(), reason);
        }
        if let Some(reason) = reason {
            self.note_withheld(path, reason);
        }
        reason.is_some()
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
        for (role, column) in columns.iter() {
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
                self.rules.hide.push(role.name().to_owned());
                self.matched.insert(role.name().to_owned());
            }
        }
        Ok(())
    }

    /// Notes the user's names that hide an attribute or an entity, which no filtering of fields would meet.
    fn account_for_attributes(&mut self, findings: &[ClosedFinding]) {
        for name in self.rules.hide.clone() {
            if self.matched.contains(&name) {
                continue;
            }
            if findings
                .iter()
                .any(|closed| has_attribute(&closed.finding, &name))
            {
                self.note_withheld(&name, HIDDEN_BY_USER.as_str());
                self.matched.insert(name);
            }
        }
    }

    /// Withholds what restates the label. Returns a warning about what may do so and is shown all the same.
    pub(crate) fn withhold_restatements(
        &mut self,
        findings: &mut [ClosedFinding],
    ) -> Result<Option<String>> {
        self.account_for_attributes(findings);
        let mut found = restating::find(findings)?;
        for name in found.attributes {
            if !self.user_shows(name) {
                self.note_withheld(name, RESTATES_LABEL);
                self.rules.hide.push(name.to_owned());
                self.matched.insert(name.to_owned());
            }
        }
        let shows_telling_severity =
            found.severity_tells_labels_apart && !self.user_hides("severity");
        let warning = shows_telling_severity.then(severity_warning);
        found.fields.retain(|path| !self.user_shows(path));
        if found.fields.is_empty() {
            return Ok(warning);
        }
        self.rules.restating.extend(found.fields);
        self.reasons.clear();
        for ClosedFinding { finding, .. } in findings {
            let mut members = finding.fields.parse()?;
            self.filter(&mut members)?;
            finding.fields = Fields::new(&members)?;
        }
        Ok(warning)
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
    pub(crate) fn into_checked_rules(self) -> Result<ViewRules> {
        for (option_name, names) in [("hide", &self.rules.hide), ("show", &self.rules.show)] {
            if let Some(name) = names.iter().find(|name| !self.matched.contains(*name)) {
                return Err(Error::input(message![
                    option(option_name),
                    format!(" {} names no field that has a value; ", quoted(name)),
                    option("dry_run"),
                    " shows the fields",
                ]));
            }
        }
        Ok(self.rules)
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

fn severity_warning() -> String {
    let warning = message![
        "The severity alone tells the labels apart. If analysts change it when they close an \
         alert, it gives the answer away: run again with ",
        option("hide"),
        " severity.",
    ];
    warning.into()
}
