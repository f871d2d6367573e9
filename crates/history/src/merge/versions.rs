//! Tells the versions of an incident from its alerts, and finds how it looked when it was raised.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use probative_core::{Finding, Result, limits};

use super::alerts::join;
use super::row::{TimedRow, differ};
use crate::state::Stage;
use crate::view::for_each_text;

/// What differed between the versions of a file's incidents.
#[derive(Default)]
pub(crate) struct Changes {
    /// The paths of fields.
    pub fields: BTreeSet<String>,
    /// Named attributes, such as the severity.
    pub attributes: BTreeSet<&'static str>,
}

fn texts_by_path(finding: &Finding) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut texts: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for_each_text(&finding.fields.parse()?, &mut |path, text| {
        texts
            .entry(path.to_owned())
            .or_default()
            .insert(text.to_owned());
    });
    Ok(texts)
}

impl Changes {
    fn add(&mut self, raised: &Finding, later: &Finding) -> Result<()> {
        if raised.severity != later.severity {
            self.attributes.insert("severity");
        }
        if raised.title != later.title {
            self.attributes.insert("title");
        }
        if raised.fields.json() == later.fields.json() || self.fields.len() >= limits::COLUMNS {
            return Ok(());
        }
        let before = texts_by_path(raised)?;
        let after = texts_by_path(later)?;
        for path in before.keys().chain(after.keys()) {
            if before.get(path) != after.get(path) {
                self.fields.insert(path.clone());
            }
        }
        Ok(())
    }
}

/// Whether the rows are one incident at several times, and not several alerts.
pub(crate) fn are_versions(rows: &[TimedRow]) -> bool {
    let rules_differ = differ(rows, |row| row.finding.rule());
    let raised_apart = differ(rows, |row| row.finding.created_at);
    if rules_differ && raised_apart {
        return false;
    }
    let label_changes = differ(rows, |row| {
        let ruling = &row.ruling;
        Some(ruling.label).filter(|_| !ruling.label_text.is_empty())
    });
    if label_changes || differ(rows, |row| Some(row.stage)) {
        return true;
    }
    if rules_differ || raised_apart {
        return false;
    }
    let has_one_subject = !differ(rows, |row| Some(&row.finding.entities));
    differ(rows, |row| row.updated_at) || (has_one_subject && differ(rows, |row| row.closed_at))
}

/// A version's place in time. Rows with the same one are the alerts of one version.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    /// A first version may have no time of its last edit, and then comes first.
    updated_at: Option<Timestamp>,
    stage: Stage,
    created_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
}

/// The finding that the agent is given: the first version, or all the alerts together. What differed between versions
/// is added to `changes`.
pub(crate) fn as_raised(rows: &[TimedRow], changes: &mut Changes) -> Result<Finding> {
    if !are_versions(rows) {
        return join(rows.iter().map(|row| &row.finding).collect());
    }
    let mut versions: BTreeMap<Moment, Vec<&Finding>> = BTreeMap::new();
    for row in rows {
        let moment = Moment {
            updated_at: row.updated_at,
            stage: row.stage,
            created_at: row.finding.created_at,
            closed_at: row.closed_at,
        };
        versions.entry(moment).or_default().push(&row.finding);
    }
    let mut versions = versions.into_values();
    let raised = join(versions.next().unwrap_or_default())?;
    for later in versions {
        changes.add(&raised, &join(later)?)?;
    }
    Ok(raised)
}
