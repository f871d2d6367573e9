//! The fields that the user hides or shows.

use std::collections::BTreeSet;

use probative_core::Finding;
use probative_core::text::fold;
use serde::{Deserialize, Serialize};

use crate::role::Role;

/// Whether a user's `name` means this path: all of it, its end, or one of its parents.
pub(crate) fn names_path(name: &str, path: &str) -> bool {
    let folded = fold(name);
    // Names of symbols alone all fold to nothing, so they must be equal.
    let is_name = |part: &str| fold(part) == folded && (!folded.is_empty() || part == name);
    let mut dots = path.match_indices('.');
    is_name(path) || dots.any(|(at, _)| is_name(&path[at + 1..]) || is_name(&path[..at]))
}

/// What is withheld or shown besides the standing rules. Names are paths, or a key at any depth.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ViewRules {
    pub hide: Vec<String>,
    pub show: Vec<String>,
    /// Paths that were found to give the answer away by their values.
    pub restating: BTreeSet<String>,
}

impl ViewRules {
    pub(crate) fn hides(&self, path: &str) -> bool {
        self.hide.iter().any(|name| names_path(name, path))
    }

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
