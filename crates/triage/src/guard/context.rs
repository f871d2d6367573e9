//! Holds live triage to the context that its threshold was measured with.

use std::collections::BTreeSet;

use probative_core::BusinessRule;
use serde::{Deserialize, Serialize};

use super::entry::{Stop, StopKind};
use crate::entries::Entries;

const MOST_NAMED: usize = 5;

/// The business rules and statements that a replay was given. An id is made from its content, so a changed entry has another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MeasuredContext {
    closing_rules: BTreeSet<String>,
    other_rules: BTreeSet<String>,
    /// It is `None` for an agent that reads no statements.
    statements: Option<BTreeSet<String>>,
}

impl MeasuredContext {
    pub fn new(entries: &Entries, reads_statements: bool) -> Self {
        let rules = |closes: bool| {
            let is_meant = |rule: &&BusinessRule| rule.verdict.is_harmless() == closes;
            entries
                .business_rules
                .iter()
                .filter(is_meant)
                .map(|rule| rule.id.clone())
                .collect()
        };
        let statements = entries
            .statements
            .iter()
            .map(|statement| statement.id.clone());
        Self {
            closing_rules: rules(true),
            other_rules: rules(false),
            statements: reads_statements.then(|| statements.collect()),
        }
    }

    /// The stop on all closing, if these entries could close more than the measured ones.
    pub fn stop_for(&self, entries: &Entries) -> Option<Stop> {
        let now = Self::new(entries, self.statements.is_some());
        let mut added: Vec<&String> = now.closing_rules.difference(&self.closing_rules).collect();
        let mut removed: Vec<&String> = self.other_rules.difference(&now.other_rules).collect();
        if let (Some(then), Some(now)) = (&self.statements, &now.statements) {
            added.extend(now.difference(then));
            removed.extend(then.difference(now));
        }
        let added = added.iter().map(|id| format!("{id} was added"));
        let mut changes: Vec<String> = added
            .chain(removed.iter().map(|id| format!("{id} was removed")))
            .collect();
        if changes.is_empty() {
            return None;
        }
        if changes.len() > MOST_NAMED {
            let rest = changes.split_off(MOST_NAMED);
            changes.push(format!("and {} more", rest.len()));
        }
        let mut stop = Stop::from(StopKind::ContextChanged);
        stop.reason += &format!(
            ": {}. Undo that, or date the entry before the replay's cut and replay again",
            changes.join(", ")
        );
        Some(stop)
    }
}
