//! A view that starts from nothing: of a vendor's record, only the listed fields are kept.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::filter::View;
use super::names;

const NOT_LISTED: &str = "not on this source's allow-list";

#[derive(Debug)]
pub struct AllowList {
    /// Dotted paths of values. The items of a list share the list's path.
    paths: HashSet<&'static str>,
    parents: HashSet<&'static str>,
    /// Paths that hold the answer, which the user cannot choose to show.
    answers: HashSet<&'static str>,
    /// Paths that reach the agent as the finding's own attributes, so that dropping them withholds nothing.
    moved: HashSet<&'static str>,
}

impl AllowList {
    /// Each argument is a list of paths, separated by white space.
    pub fn new(allowed: &'static str, answers: &'static str, moved: &'static str) -> Self {
        let parents = |path: &'static str| path.match_indices('.').map(move |(at, _)| &path[..at]);
        Self {
            paths: allowed.split_whitespace().collect(),
            parents: allowed
                .split_whitespace()
                .chain(moved.split_whitespace())
                .flat_map(parents)
                .collect(),
            answers: answers.split_whitespace().collect(),
            moved: moved.split_whitespace().collect(),
        }
    }
}

impl View {
    /// Keeps the listed fields, and those that the user shows. Empty values are dropped.
    pub fn keep_only(&mut self, members: &mut Map<String, Value>, list: &AllowList) {
        self.keep_members(members, list, &mut String::new());
    }

    fn keep_members(
        &mut self,
        members: &mut Map<String, Value>,
        list: &AllowList,
        path: &mut String,
    ) {
        let parent = path.len();
        members.retain(|key, value| {
            path.push_str(if parent == 0 { "" } else { "." });
            path.push_str(key);
            let keep = self.keeps(value, list, path);
            path.truncate(parent);
            keep
        });
    }

    fn keeps(&mut self, value: &mut Value, list: &AllowList, path: &mut String) -> bool {
        if value.is_null() || list.moved.contains(path.as_str()) {
            return false;
        } else if list.answers.contains(path.as_str()) {
            self.note_withheld(path, "part of the answer");
            return false;
        }
        let may_hold_shown = self.user_shows_any();
        match value {
            Value::Object(members) if may_hold_shown || list.parents.contains(path.as_str()) => {
                self.keep_members(members, list, path);
                !members.is_empty()
            }
            Value::Array(items) => {
                items.retain_mut(|item| self.keeps(item, list, path));
                !items.is_empty()
            }
            _ if !value.is_object() && list.paths.contains(path.as_str()) => true,
            _ if may_hold_shown && self.user_shows(path) => true,
            _ => {
                if !self.has_withheld(path) {
                    // The user may hide a field that is withheld anyway, and that name is then no mistake.
                    self.user_hides(path);
                    self.note_withheld(path, names::reason_to_withhold(path).unwrap_or(NOT_LISTED));
                }
                false
            }
        }
    }
}
