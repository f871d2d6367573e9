//! `inspection-v1`.

use std::collections::{BTreeMap, HashMap};

use probative_core::text::excerpt;
use probative_core::{Finding, Label, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::mends::Unsettled;
use super::samples::Samples;
use crate::columns::Columns;
use crate::history::{History, SourceNotes};
use crate::view::HIDDEN_BY_USER;

const LABELS_SHOWN: usize = 200;
pub(super) const COLUMNS_SHOWN: usize = 1000;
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
    /// Whether it is withheld because the user hid it.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub hidden: bool,
    /// Up to three of its values, each cut at 120 characters.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub samples: Vec<String>,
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
    /// A workbook's sheets. Any other file has none.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub sheets: Vec<String>,
    /// The one of them that was read.
    #[schemars(skip_serializing_if = "probative_core::added_later")]
    pub sheet: Option<String>,
}

impl LabelCount {
    pub fn all_in(history: &History) -> Vec<Self> {
        let mut labels: BTreeMap<&str, Self> = BTreeMap::new();
        for card in &history.findings.cards {
            let text = &*card.label_text;
            let first = || Self {
                text: excerpt(text, 200),
                read_as: card.label,
                findings: 0,
            };
            labels.entry(text).or_insert_with(first).findings += 1;
        }
        labels.into_values().take(LABELS_SHOWN).collect()
    }
}

/// Whether `path` is the column, or leads into it and is no column itself.
fn lies_in(path: &str, column: &str, columns: &Columns) -> bool {
    match path.strip_prefix(column) {
        Some("") => true,
        Some(rest) => rest.starts_with('.') && !columns.names.iter().any(|name| name == path),
        None => false,
    }
}

/// A profile may withhold a column as a field, and still give the agent its values as entities.
fn gives_entities(column: &str, columns: &Columns, history: &History) -> bool {
    columns.entities.iter().any(|source| {
        lies_in(&source.column, column, columns) && !history.view.hides(source.kind.name())
    })
}

pub(super) fn fates(columns: &Columns, history: &History, samples: &Samples) -> Vec<ColumnFate> {
    let withheld = history.notes.withheld.iter();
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
            .filter(|(_, path)| lies_in(path, column, columns));
        let mut read_as: Vec<&'static str> = own.map(|(name, _)| name).collect();
        read_as.dedup();
        let parents = column.match_indices('.').map(|(dot, _)| &column[..dot]);
        let parents = parents.filter(|_| !columns.is_table);
        let attributes = HIDEABLE.into_iter().filter(|name| read_as.contains(name));
        let mut names = parents.chain([column.as_str()]).chain(attributes);
        let withheld = names
            .find_map(|name| reasons.get(name))
            .filter(|_| !gives_entities(column, columns, history))
            .map(|reason| (*reason).clone());
        ColumnFate {
            column: column.clone(),
            read_as,
            hidden: withheld.as_ref() == Some(&*HIDDEN_BY_USER),
            withheld,
            samples: samples.of(column),
        }
    };
    columns.names.iter().take(COLUMNS_SHOWN).map(fate).collect()
}

impl Inspection {
    /// An inspection of a file of which nothing could be read.
    pub(super) fn empty(unsettled: Vec<Unsettled>) -> Self {
        Self {
            schema_version: "inspection-v1",
            findings: 0,
            labelled: 0,
            source: SourceNotes::default(),
            columns: Vec::new(),
            labels: Vec::new(),
            example: None,
            unsettled,
            sheets: Vec::new(),
            sheet: None,
        }
    }

    pub(super) fn new(history: &History, unsettled: Vec<Unsettled>) -> Result<Self> {
        let findings = &history.findings;
        let last = findings.cards.last();
        Ok(Self {
            findings: findings.len() as u64,
            labelled: findings.count_labelled() as u64,
            source: history.notes.clone(),
            labels: LabelCount::all_in(history),
            example: last.map(|card| history.agents_view(card)).transpose()?,
            ..Self::empty(unsettled)
        })
    }
}
