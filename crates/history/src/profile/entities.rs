//! The columns in which a product names hosts, users and other entities.

use probative_core::EntityKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell::is_placeholder;
use crate::format::Members;
use crate::path::texts_at;

/// A column that holds entities of one kind.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum EntitySource {
    /// The cell is one entity, or a list with one on each line.
    Whole(String),
    Parts {
        column: String,
        /// What stands between two entities.
        separator: String,
        /// For a cell such as `Devices: a, b, Accounts: c`, the headings under which entities of this kind stand.
        #[serde(default)]
        headings: Vec<String>,
    },
}

#[derive(Debug, Clone)]
pub(crate) struct EntityColumn {
    pub kind: EntityKind,
    pub column: String,
    separator: String,
    headings: Vec<String>,
}

impl EntityColumn {
    pub(super) fn new(kind: EntityKind, source: EntitySource) -> Self {
        match source {
            EntitySource::Whole(column) => Self {
                kind,
                column,
                separator: "\n".to_owned(),
                headings: Vec::new(),
            },
            EntitySource::Parts {
                column,
                separator,
                headings,
            } => Self {
                kind,
                column,
                separator,
                headings,
            },
        }
    }

    pub fn add_entities(&self, record: &Members, entities: &mut Vec<(EntityKind, String)>) {
        for cell in texts_at(record, &self.column) {
            // A line break within a command does not begin another.
            let parts = if self.kind == EntityKind::CommandLine {
                vec![cell.as_str()]
            } else {
                self.parts(&cell)
            };
            for part in parts.into_iter().map(str::trim) {
                if !part.is_empty() && !is_placeholder(part) {
                    entities.push((self.kind, part.to_owned()));
                }
            }
        }
    }

    fn parts<'a>(&self, cell: &'a str) -> Vec<&'a str> {
        let parts = cell
            .lines()
            .flat_map(|line| line.split(self.separator.as_str()));
        if self.headings.is_empty() {
            return parts.collect();
        }
        let mut wanted = Vec::new();
        let mut is_under_heading = false;
        for mut part in parts {
            if let Some((heading, first)) = part.split_once(':') {
                let is_own = |own: &String| own.eq_ignore_ascii_case(heading.trim());
                is_under_heading = self.headings.iter().any(is_own);
                part = first;
            }
            if is_under_heading {
                wanted.push(part);
            }
        }
        wanted
    }
}
