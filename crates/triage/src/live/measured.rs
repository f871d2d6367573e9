//! Holds live triage to the context that its threshold was measured with.

use std::collections::BTreeSet;

use jiff::Timestamp;
use probative_core::{Error, Result, message, option};

use crate::entries::Entries;
use crate::ports::ContextReader;
use crate::shadow::Snapshot;

const MOST_NAMED: usize = 5;

/// The business rules and statements that a replay was given.
pub struct MeasuredContext {
    run_id: String,
    cut: Timestamp,
    /// The entries' ids. An id is made from its content, so a changed entry has another.
    ids: BTreeSet<String>,
    reads_statements: bool,
}

fn ids_of(entries: &Entries, with_statements: bool) -> BTreeSet<String> {
    let rules = entries.business_rules.iter();
    let mut ids: BTreeSet<String> = rules.map(|rule| rule.id.clone()).collect();
    if with_statements {
        let statements = entries.statements.iter();
        ids.extend(statements.map(|statement| statement.id.clone()));
    }
    ids
}

impl MeasuredContext {
    /// Statements count only for an agent that reads them.
    pub fn new(run_id: &str, snapshot: &Snapshot, reads_statements: bool) -> Self {
        let ids = ids_of(snapshot.entries(), reads_statements);
        Self {
            run_id: run_id.to_owned(),
            cut: snapshot.as_of(),
            ids,
            reads_statements,
        }
    }

    /// Refuses entries that are not the measured ones.
    pub fn check(&self, entries: &Entries) -> Result<()> {
        let live = ids_of(entries, self.reads_statements);
        let added = live
            .difference(&self.ids)
            .map(|id| format!("{id} was added"));
        let removed = self
            .ids
            .difference(&live)
            .map(|id| format!("{id} was removed"));
        let mut changes: Vec<String> = added.chain(removed).collect();
        if changes.is_empty() {
            return Ok(());
        }
        if changes.len() > MOST_NAMED {
            let rest = changes.split_off(MOST_NAMED);
            changes.push(format!("and {} more", rest.len()));
        }
        let reason = format!(
            "the safe threshold of the run {} was measured with other business rules or \
             statements: {}. Replay again, or give the threshold as a number. \
             A replay is given only what held at its cut ({}), \
             so date an entry before that with `context add ",
            self.run_id,
            changes.join(", "),
            self.cut
        );
        Err(Error::input(message![reason, option("since"), "`"]))
    }
}
