//! `inspection-v1`.

use std::collections::{BTreeMap, HashMap};

use probative_core::text::excerpt;
use probative_core::{Finding, Label};
use schemars::JsonSchema;
use serde::Serialize;

use super::mends::Unsettled;
use crate::columns::Columns;
use crate::history::{History, SourceNotes};

const LABELS_SHOWN: usize = 200;
const COLUMNS_SHOWN: usize = 1000;
/// The attributes that may be withheld for their values, and are then listed under these names.
const HIDEABLE: [&str; 3] = ["title", "severity", "user"];

/// What became of one column.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ColumnFate {
    pub column: String,
    /// The fields and the kinds of entity that it was read as. With none, it is one of the finding's `fields`.
    pub read_as: Vec<&'static str>,
    /// Why the agent is not given it, if it is not.
    pub withheld: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LabelCount {
    /// The label as the source writes it.
    pub text: String,
    pub read_as: Label,
    pub findings: u64,
}

/// How a history was read.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Inspection {
    #[schemars(extend("const" = "inspection-v1"))]
    schema_version: &'static str,
    /// The closed findings.
    pub findings: u64,
    /// Those of them that have a usable label.
    pub labelled: u64,
    /// The profile, the open and merged rows, and all that is withheld.
    pub source: SourceNotes,
    /// It is empty for a source with a format of its own.
    pub columns: Vec<ColumnFate>,
    pub labels: Vec<LabelCount>,
    /// The finding that was closed last, as the agent would be given it.
    pub example: Option<Finding>,
    pub unsettled: Vec<Unsettled>,
}

impl LabelCount {
    pub fn all_in(history: &History) -> Vec<Self> {
        let mut labels: BTreeMap<&str, Self> = BTreeMap::new();
        for closed in &history.findings {
            let text = closed.closure.label_text.as_str();
            let first = || Self {
                text: excerpt(text, 200),
                read_as: closed.closure.label,
                findings: 0,
            };
            labels.entry(text).or_insert_with(first).findings += 1;
        }
        labels.into_values().take(LABELS_SHOWN).collect()
    }
}

/// Whether `path` is the column, or leads into it.
fn lies_in(path: &str, column: &str) -> bool {
    path.strip_prefix(column)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn fates(columns: &Columns, notes: &SourceNotes) -> Vec<ColumnFate> {
    let withheld = notes.withheld.iter();
    let reasons: HashMap<&str, &String> = withheld
        .map(|entry| (entry.field.as_str(), &entry.reason))
        .collect();
    let fate = |column: &String| {
        let roles = columns.iter().map(|(role, path)| (role.name(), path));
        let entities = columns
            .entities
            .iter()
            .map(|source| (source.kind.name(), source.column.as_str()));
        let own = roles
            .chain(entities)
            .filter(|(_, path)| lies_in(path, column));
        let mut read_as: Vec<&'static str> = own.map(|(name, _)| name).collect();
        read_as.dedup();
        let parents = column.match_indices('.').map(|(dot, _)| &column[..dot]);
        let attributes = HIDEABLE.into_iter().filter(|name| read_as.contains(name));
        let mut names = parents.chain([column.as_str()]).chain(attributes);
        let withheld = names
            .find_map(|name| reasons.get(name))
            .map(|reason| (*reason).clone());
        ColumnFate {
            column: column.clone(),
            read_as,
            withheld,
        }
    };
    columns.names.iter().take(COLUMNS_SHOWN).map(fate).collect()
}

impl Inspection {
    pub(super) fn new(
        history: &History,
        columns: Option<&Columns>,
        unsettled: Vec<Unsettled>,
    ) -> Self {
        let findings = &history.findings;
        let labelled = findings
            .iter()
            .filter(|closed| closed.closure.label.known().is_some());
        let mut example = findings.last().map(|closed| closed.finding.clone());
        if let Some(finding) = &mut example {
            history.view.hide_attributes(finding);
        }
        Self {
            schema_version: "inspection-v1",
            findings: findings.len() as u64,
            labelled: labelled.count() as u64,
            source: history.notes.clone(),
            columns: columns
                .map(|columns| fates(columns, &history.notes))
                .unwrap_or_default(),
            labels: LabelCount::all_in(history),
            example,
            unsettled,
        }
    }
}
