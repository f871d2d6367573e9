//! Finds the fields that name the people who handled the alerts, under a name that we do not know.

use std::collections::{BTreeSet, HashSet};

use probative_core::text::fold;
use probative_core::{ClosedFinding, EntityKind};

use super::sample::{Cell, Sample, nearly_always};
use crate::cell::is_placeholder;

/// No team has more people. A column with more values names something else, such as the owners of assets.
const MOST_PEOPLE: usize = 2000;
/// What stands where a person's name could, and is common elsewhere too.
const NOBODY: [&str; 6] = [
    "true",
    "false",
    "system",
    "unknown",
    "default",
    "unassigned",
];

/// A name in the form in which it is compared, so that `j.doe@example.com` is `J Doe`.
fn person(text: &str) -> Option<String> {
    let name = fold(text.split('@').next()?.rsplit('\\').next()?);
    let is_name =
        name.len() >= 2 && name.contains(char::is_alphabetic) && !NOBODY.contains(&name.as_str());
    Some(name).filter(|_| is_name && !is_placeholder(text))
}

/// The people who are named in the fields that are known to hold who handled an alert.
#[derive(Debug, Default)]
pub(super) struct People {
    names: HashSet<String>,
}

impl People {
    pub fn add(&mut self, text: &str) {
        if self.names.len() <= MOST_PEOPLE {
            self.names.extend(person(text));
        }
    }

    fn handled(&self, text: &str, closed: &ClosedFinding) -> bool {
        let Some(name) = person(text) else {
            return false;
        };
        let is_subject = || {
            closed
                .finding
                .entities
                .iter()
                .any(|(_, entity)| entity == text)
        };
        is_closer(text, closed) || (self.names.contains(&name) && !is_subject())
    }

    /// The paths of the fields whose values are nearly always these people, or those who closed the findings.
    pub fn find(&mut self, sample: &Sample) -> BTreeSet<String> {
        if self.names.len() > MOST_PEOPLE {
            self.names.clear();
        }
        for closed in &sample.findings {
            self.add(closed.closure.closed_by.as_deref().unwrap_or_default());
        }
        let mut found = BTreeSet::new();
        if self.names.is_empty() {
            return found;
        }
        for (path, cells) in &sample.fields {
            let names_one = |cell: &&Cell| {
                let closed = &sample.findings[cell.row];
                cell.texts.iter().any(|text| self.handled(text, closed))
            };
            let named = cells.iter().filter(|cell| person(&cell.texts[0]).is_some());
            if nearly_always(cells.iter().filter(names_one).count(), named.count()) {
                found.insert(path.clone());
            }
        }
        found
    }
}

fn is_closer(text: &str, closed: &ClosedFinding) -> bool {
    let closer = closed.closure.closed_by.as_deref().and_then(person);
    closer.is_some() && closer == person(text)
}

/// Whether the column that was read as the alert's user is really the analyst.
pub(super) fn user_is_closer(sample: &Sample) -> bool {
    let mut users = 0;
    let mut closers = 0;
    for closed in &sample.findings {
        for (kind, name) in closed.finding.entities.iter() {
            if kind == EntityKind::User {
                users += 1;
                closers += usize::from(is_closer(name, closed));
            }
        }
    }
    nearly_always(closers, users)
}
