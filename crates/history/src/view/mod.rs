//! Decides which of an alert's fields an agent may see.

mod allow;
mod names;
mod restating;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_core::text::{fold, quoted};
use probative_core::{ClosedFinding, Error, Fields, Finding, Result, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use allow::AllowList;

use crate::columns::{Columns, Role};

const HIDDEN_BY_USER: &str = "hidden with --hide";
const RESTATES_LABEL: &str = "restates the label or the close time";
/// Bounds the memory of a stream whose keys never repeat.
const REMEMBERED_PATHS: usize = 50_000;

/// A field that the agent was not given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub field: String,
    pub reason: String,
}

/// What is withheld or shown besides the standing rules. Names are paths, or a key at any depth.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ViewRules {
    pub hide: Vec<String>,
    pub show: Vec<String>,
    /// Paths that were found to restate the label.
    pub restating: BTreeSet<String>,
}

impl ViewRules {
    /// Removes the named attributes that the user hid. Scoring still uses them, so this is done to the agent's copy.
    pub fn hide_attributes(&self, finding: &mut Finding) {
        for name in &self.hide {
            match name.parse() {
                Ok(Role::RuleId) => finding.rule_id = None,
                Ok(Role::RuleName) => finding.rule_name = None,
                Ok(Role::Title) => finding.title = None,
                Ok(Role::Severity) => finding.severity = None,
                Ok(Role::Source) => finding.source = None,
                Ok(Role::Organization) => finding.organization = None,
                Ok(Role::CreatedAt) => finding.created_at = None,
                _ => {
                    let kept = finding
                        .entities
                        .iter()
                        .filter(|(kind, _)| fold(kind.name()) != fold(name));
                    finding.entities = kept.map(|(kind, value)| (kind, value.to_owned())).collect();
                }
            }
        }
    }
}

/// Applies the rules, and remembers what they withheld.
#[derive(Debug)]
pub struct View {
    rules: ViewRules,
    verdicts: HashMap<String, Option<&'static str>>,
    withheld: BTreeMap<String, &'static str>,
    /// The user's names that matched something.
    matched: BTreeSet<String>,
}

fn names_path(name: &str, path: &str) -> bool {
    let name = fold(name);
    let tails = std::iter::once(path).chain(path.match_indices('.').map(|(at, _)| &path[at + 1..]));
    let heads = path.match_indices('.').map(|(at, _)| &path[..at]);
    tails.chain(heads).any(|part| fold(part) == name)
}

impl View {
    pub fn new(rules: ViewRules) -> Self {
        Self {
            rules,
            verdicts: HashMap::new(),
            withheld: BTreeMap::new(),
            matched: BTreeSet::new(),
        }
    }

    /// Removes, at any depth, what must not be seen. Returns whether anything was removed.
    pub fn filter(&mut self, members: &mut Map<String, Value>) -> Result<bool> {
        self.filter_members(members, &mut String::new(), 1)
    }

    /// The same for any value, such as a tool's result.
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
        let mut outcome = Ok(false);
        members.retain(|key, value| {
            path.push_str(if parent == 0 { "" } else { "." });
            path.push_str(key);
            let keep = !self.withholds(path);
            if let Ok(removed) = outcome {
                outcome = if keep {
                    self.filter_at(value, path, depth)
                        .map(|inside| removed || inside)
                } else {
                    Ok(true)
                };
            }
            path.truncate(parent);
            keep
        });
        outcome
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
                let removed = items.len() < before;
                items.iter_mut().try_fold(removed, |removed, item| {
                    Ok(self.filter_at(item, path, depth + 1)? || removed)
                })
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
        if let Some(reason) = self.verdicts.get(path) {
            return reason.is_some();
        }
        let reason = match (self.user_names(false, path), self.user_names(true, path)) {
            (true, _) => Some(HIDDEN_BY_USER),
            (_, true) => None,
            _ if self.rules.restating.contains(path) => Some(RESTATES_LABEL),
            _ => names::reason_to_withhold(path),
        };
        if self.verdicts.len() < REMEMBERED_PATHS {
            self.verdicts.insert(path.to_owned(), reason);
        }
        if let Some(reason) = reason {
            self.note_withheld(path, reason);
        }
        reason.is_some()
    }

    fn user_names(&mut self, shown: bool, path: &str) -> bool {
        let names = if shown {
            &self.rules.show
        } else {
            &self.rules.hide
        };
        let matching: Vec<String> = names
            .iter()
            .filter(|name| names_path(name, path))
            .cloned()
            .collect();
        let any = !matching.is_empty();
        self.matched.extend(matching);
        any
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
            let shown = self.user_names(true, column) | self.user_names(true, role.name());
            let hidden = self.user_names(false, column) | self.user_names(false, role.name());
            if role.is_answer() && shown {
                return Err(Error::input(format!(
                    "--show cannot show {}: it was read as {role}, which is part of the answer. If it is not, say so \
                     with --map {role}=",
                    quoted(column)
                )));
            } else if role == Role::FindingId && hidden {
                return Err(Error::input(
                    "--hide cannot hide the finding's id; choose another with --map finding_id=COLUMN",
                ));
            } else if role.is_answer() {
                self.note_withheld(column, names::reason_for_answer(role));
            } else if hidden {
                self.note_withheld(column, HIDDEN_BY_USER);
                self.rules.hide.push(role.name().to_owned());
                self.matched.insert(role.name().to_owned());
            }
        }
        Ok(())
    }

    /// Returns a warning about what may give the label away and is shown all the same.
    pub(crate) fn withhold_restatements(
        &mut self,
        findings: &mut [ClosedFinding],
    ) -> Result<Option<String>> {
        for name in self.rules.hide.clone() {
            let has = |finding: &Finding| {
                let kinds = finding.entities.iter().map(|(kind, _)| kind.name());
                kinds
                    .chain(finding.attributes().map(|(name, _)| name))
                    .any(|attribute| fold(attribute) == fold(&name))
            };
            if !self.matched.contains(&name) && findings.iter().any(|closed| has(&closed.finding)) {
                self.note_withheld(&name, HIDDEN_BY_USER);
                self.matched.insert(name);
            }
        }
        let mut found = restating::find(findings)?;
        for name in found.attributes {
            if !self.user_names(true, name) {
                self.note_withheld(name, RESTATES_LABEL);
                self.rules.hide.push(name.to_owned());
                self.matched.insert(name.to_owned());
            }
        }
        let warning = (found.severity_tells_labels_apart && !self.user_names(false, "severity")).then(|| {
            "The severity alone tells the labels apart. If analysts change it when they close an alert, it gives the answer away: run again with --hide severity.".to_owned()
        });
        found.fields.retain(|path| !self.user_names(true, path));
        if found.fields.is_empty() {
            return Ok(warning);
        }
        self.rules.restating.extend(found.fields);
        self.verdicts.clear();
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
        for (flag, names) in [("--hide", &self.rules.hide), ("--show", &self.rules.show)] {
            if let Some(name) = names.iter().find(|name| !self.matched.contains(*name)) {
                return Err(Error::input(format!(
                    "{flag} {} names no field that has a value; --dry-run shows the fields",
                    quoted(name)
                )));
            }
        }
        Ok(self.rules)
    }
}

/// The name in a `{"name": …, "value": …}` pair, as lists of custom fields hold.
fn pair_name(item: &Value) -> Option<&str> {
    let pair = item.as_object()?;
    let member = |wanted: &str| {
        pair.iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value)
    };
    member("value")
        .and(member("name").or(member("key")))?
        .as_str()
}

/// JSON that an export wrote into a text cell.
fn embedded_json(text: &str) -> Result<Option<Value>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(None);
    }
    match serde_json::from_str(text) {
        Ok(value) => Ok(Some(value)),
        // Too deep to search is too deep to pass on unsearched.
        Err(error) if limits::describe_json_error(&error) == limits::too_deep() => {
            Err(Error::input(limits::too_deep()))
        }
        Err(_) => Ok(None),
    }
}
