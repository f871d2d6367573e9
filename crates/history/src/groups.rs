//! The column that names a finding's campaign or incident.

use probative_core::text::{fold, quoted, scalar};
use probative_core::{Error, Finding, Result, for_each_leaf, message, option};
use serde_json::{Map, Value};

use crate::history::History;
use crate::view::names_path;

/// The first value at the column, which is a name or a dotted path.
pub(crate) fn group_in(fields: &Map<String, Value>, column: &str) -> Option<String> {
    let mut group = None;
    for_each_leaf(fields, &mut |path, leaf| {
        if group.is_none() && names_path(column, path) {
            group = scalar(leaf).map(|text| text.to_lowercase());
        }
    });
    group.filter(|group| !matches!(group.as_str(), "" | "-" | "null" | "none" | "n/a"))
}

/// The value of the attribute, or of the kind of entity, that has the column's name.
pub(crate) fn group_by_attribute(finding: &Finding, column: &str) -> Option<String> {
    let entities = finding
        .entities
        .iter()
        .map(|(kind, value)| (kind.name(), value));
    let mut named = finding.attributes().chain(entities);
    let (_, value) = named.find(|(name, _)| fold(name) == fold(column))?;
    Some(value.to_lowercase())
}

pub(crate) fn no_groups(column: &str) -> Error {
    Error::input(message![
        option("group"),
        format!(
            " {} names no field that has a value; `probative inspect` shows the fields",
            quoted(column)
        )
    ])
}

fn remove(fields: &mut Map<String, Value>, parent: &str, column: &str) {
    fields.retain(|key, value| {
        let path = format!("{parent}{key}");
        let nested = match value {
            Value::Array(items) => &mut items[..],
            single => std::slice::from_mut(single),
        };
        for members in nested.iter_mut().filter_map(Value::as_object_mut) {
            remove(members, &format!("{path}."), column);
        }
        !names_path(column, &path)
    });
}

impl History {
    /// Takes the column out of the findings' fields, since analysts name a campaign only once they know of it.
    pub fn take_groups(&mut self, column: &str) -> Result<()> {
        let mut was_field = false;
        for position in 0..self.findings.len() {
            let mut in_fields = None;
            self.findings.change_fields(position, |fields| {
                in_fields = group_in(fields, column);
                remove(fields, "", column);
                Ok(true)
            })?;
            was_field |= in_fields.is_some();
            let card = &self.findings.cards[position];
            let finding = self.findings.outline(card)?.finding;
            if let Some(group) = in_fields.or_else(|| group_by_attribute(&finding, column)) {
                self.groups.insert(finding.finding_id, group);
            }
        }
        if self.groups.is_empty() {
            return Err(no_groups(column));
        }
        self.view.show.retain(|shown| shown != column);
        if was_field {
            self.view.hide.push(column.to_owned());
        }
        self.notes.caveats.push(format!(
            "Findings with one value of {} count as one group.",
            quoted(column)
        ));
        Ok(())
    }
}
