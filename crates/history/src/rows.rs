//! Records with their roles picked out.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use probative_core::text::{quoted, scalar};
use probative_core::{
    Entities, EntityKind, Error, Finding, Label, LabelMap, Result, message, option,
};
use serde::Deserialize;
use serde_json::Value;

use crate::columns::{ColumnMap, Columns, Layout, column_key, missing_column};
use crate::format::{FileOptions, Input, Members, Place, Sink, read_records};
use crate::path::take_at;
use crate::role::Role;

/// JSON has no header, so its columns are chosen from this many records at the top.
const LOOKAHEAD: usize = 200;
/// What exports write in a cell that has no value.
const PLACEHOLDERS: [&str; 8] = ["-", "null", "none", "nan", "n/a", "#n/a", "na", "(empty)"];

pub(crate) struct Row {
    pub place: Place,
    cells: BTreeMap<Role, Value>,
    /// The columns that have no role.
    pub rest: Members,
}

impl Row {
    pub fn new(place: Place, mut rest: Members, columns: &Columns) -> Self {
        let mut cells: BTreeMap<Role, Value> = BTreeMap::new();
        for (role, column) in columns.iter() {
            // One column may have been mapped to two roles.
            let twin = || {
                columns
                    .iter()
                    .find(|(_, other)| *other == column)
                    .and_then(|(twin, _)| cells.get(&twin).cloned())
            };
            if let Some(value) = take_at(&mut rest, column)
                .or_else(twin)
                .filter(|value| !value.is_null())
            {
                cells.insert(role, value);
            }
        }
        Self { place, cells, rest }
    }

    pub fn value(&self, role: Role) -> Option<&Value> {
        self.cells.get(&role)
    }

    /// The cell's texts as written: one, or several for a list.
    pub fn raw_texts(&self, role: Role) -> Vec<String> {
        match self.value(role) {
            Some(Value::Array(items)) => items.iter().filter_map(scalar).collect(),
            value => value.and_then(scalar).into_iter().collect(),
        }
    }

    /// The cell's texts, without placeholders such as `-`.
    pub fn texts(&self, role: Role) -> Vec<String> {
        let mut texts = self.raw_texts(role);
        texts.retain(|text| {
            !PLACEHOLDERS
                .iter()
                .any(|placeholder| text.eq_ignore_ascii_case(placeholder))
        });
        texts
    }

    pub fn text(&self, role: Role) -> Option<String> {
        Some(self.texts(role).join(", ")).filter(|text| !text.is_empty())
    }

    /// The row's label and its text. Of several values, as tags are, exactly one label must be named.
    pub fn label(&self, labels: &LabelMap) -> (Label, String) {
        let texts = self.raw_texts(Role::Disposition);
        let mut named: Vec<Label> = texts
            .iter()
            .map(|text| labels.read(text))
            .filter(|label| label.known().is_some())
            .collect();
        named.dedup();
        let label = match named[..] {
            [only] => only,
            _ => Label::Unlabeled,
        };
        (label, texts.join(", "))
    }

    /// Says which row an error is about.
    pub fn locate(&self, error: Error) -> Error {
        match self.text(Role::FindingId) {
            Some(id) => error.at(format!("{}, finding {}", self.place, quoted(&id))),
            None => error.at(self.place),
        }
    }

    /// The finding's named attributes. Its creation time and other fields are the caller's to fill.
    pub fn finding(&mut self, columns: &Columns) -> Result<Finding> {
        let Some(finding_id) = self.raw_texts(Role::FindingId).into_iter().next() else {
            let error = Error::input(message![
                "finding_id is empty; fill it in, remove the row, or use ",
                option("map"),
                " finding_id=COLUMN",
            ]);
            return Err(error.at(self.place));
        };
        // In Splunk's exports rule_id repeats event_id: it names the notable, not the rule.
        let is_notable = || {
            columns
                .get(Role::FindingId)
                .is_some_and(|column| column_key(column) == "eventid")
        };
        let rule_id = self
            .text(Role::RuleId)
            .filter(|rule_id| *rule_id != finding_id || !is_notable());

        let mut entities = self.take_own_format();
        for (role, kind) in [
            (Role::Host, EntityKind::Host),
            (Role::User, EntityKind::User),
        ] {
            for line in self.texts(role).iter().flat_map(|text| text.lines()) {
                entities.push((kind, line.trim().to_owned()));
            }
        }
        Ok(Finding {
            finding_id,
            rule_id,
            rule_name: self.text(Role::RuleName),
            title: self.text(Role::Title),
            severity: self.text(Role::Severity),
            source: self.text(Role::Source),
            organization: self.text(Role::Organization),
            entities: entities.into_iter().collect(),
            ..Finding::default()
        })
    }

    /// Unwraps `entities` and `fields`, as our own exports and `triage-v1` write them.
    fn take_own_format(&mut self) -> Vec<(EntityKind, String)> {
        let entities = self
            .rest
            .get("entities")
            .and_then(|value| Entities::deserialize(value).ok());
        if entities.is_some() {
            self.rest.shift_remove("entities");
        }
        // Unwrapping must overwrite no other column.
        let is_free = |key: &String| !self.rest.contains_key(key);
        let fields = self.rest.get("fields").and_then(Value::as_object);
        let can_unwrap = fields.is_some_and(|fields| fields.keys().all(is_free));
        if can_unwrap && let Some(Value::Object(fields)) = self.rest.shift_remove("fields") {
            self.rest.extend(fields);
        }
        entities
            .iter()
            .flat_map(|entities| entities.iter())
            .map(|(kind, value)| (kind, value.to_owned()))
            .collect()
    }
}

/// The paths in a JSON record that could be columns.
pub(crate) fn column_names(members: &Members) -> Vec<String> {
    fn collect(members: &Members, prefix: &str, names: &mut Vec<String>) {
        for (key, value) in members {
            let name = format!("{prefix}{key}");
            match value {
                Value::Object(inner) if Role::Evidence.rank(key).is_none() => {
                    // Deeper or longer paths are never a usual column's name; a mapping reaches them directly.
                    if name.len() < 100 {
                        collect(inner, &format!("{name}."), names);
                    }
                }
                _ => names.push(name),
            }
        }
    }
    let mut names = Vec::new();
    collect(members, "", &mut names);
    names
}

/// Chooses the columns of JSON records, which may lack a mapped path or hold a whole object there.
pub(crate) fn choose_for_json(
    columns: &mut Columns,
    layout: Layout,
    map: &ColumnMap,
    names: &[String],
) -> Result<()> {
    columns.choose(layout, map, names)?;
    for (role, column) in map
        .iter()
        .filter(|(role, column)| layout.has(**role) && !column.is_empty())
    {
        columns.assume(*role, column);
    }
    columns.check(layout, map, names)
}

struct RowSink<'a> {
    layout: Layout,
    map: &'a ColumnMap,
    visit: &'a mut dyn FnMut(Row, &Columns) -> Result<()>,
    columns: Columns,
    is_table: bool,
    /// JSON records held until their columns are chosen.
    waiting: Option<Vec<(Place, Members)>>,
    names: Vec<String>,
    seen_names: HashSet<String>,
    seen_keys: HashSet<String>,
    filled: BTreeSet<Role>,
}

impl RowSink<'_> {
    fn learn_names(&mut self, members: &Members) -> Vec<String> {
        let mut new = column_names(members);
        new.retain(|name| self.seen_names.insert(name.clone()));
        self.names.extend(new.iter().cloned());
        self.seen_keys.extend(members.keys().cloned());
        new
    }

    fn pass_on(&mut self, place: Place, members: Members) -> Result<()> {
        let row = Row::new(place, members, &self.columns);
        self.filled.extend(row.cells.keys());
        (self.visit)(row, &self.columns)
    }

    fn release_waiting(&mut self) -> Result<()> {
        let Some(waiting) = self.waiting.take().filter(|waiting| !waiting.is_empty()) else {
            return Ok(());
        };
        choose_for_json(&mut self.columns, self.layout, self.map, &self.names)?;
        waiting
            .into_iter()
            .try_for_each(|(place, members)| self.pass_on(place, members))
    }

    fn finish(mut self) -> Result<Columns> {
        self.release_waiting()?;
        if self.filled.is_empty() {
            return Err(Error::input("it holds no findings"));
        }
        // JSON has no header, so only now is it known that a mapped path is in no record.
        if !self.is_table {
            for (role, column) in self.columns.iter() {
                if !self.filled.contains(&role) && !self.seen_names.contains(column) {
                    return Err(missing_column(role, self.map, &self.names));
                }
            }
        }
        Ok(self.columns)
    }
}

impl Sink for RowSink<'_> {
    fn knows(&self, name: &str) -> bool {
        self.layout.knows(name, self.map)
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.is_table = true;
        self.waiting = None;
        self.columns.choose(self.layout, self.map, names)?;
        self.columns.check(self.layout, self.map, names)
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let members = members.map_err(|error| error.at(place))?;
        if members.is_empty() {
            return Ok(());
        }
        if self.waiting.is_some() {
            self.learn_names(&members);
            let waiting = self.waiting.get_or_insert_default();
            waiting.push((place, members));
            if waiting.len() == LOOKAHEAD {
                self.release_waiting()?;
            }
            return Ok(());
        }
        if !self.is_table && members.keys().any(|key| !self.seen_keys.contains(key)) {
            let new = self.learn_names(&members);
            self.columns.choose(self.layout, self.map, &new)?;
        }
        self.pass_on(place, members)
    }
}

/// Visits each row of a file, and returns the columns as they were read.
pub(crate) fn for_each_row(
    input: &Input,
    file: &FileOptions,
    layout: Layout,
    map: &ColumnMap,
    visit: &mut dyn FnMut(Row, &Columns) -> Result<()>,
) -> Result<Columns> {
    let mut sink = RowSink {
        layout,
        map,
        visit,
        columns: Columns::default(),
        is_table: false,
        waiting: Some(Vec::new()),
        names: Vec::new(),
        seen_names: HashSet::new(),
        seen_keys: HashSet::new(),
        filled: BTreeSet::new(),
    };
    read_records(input, file, &mut sink)?;
    sink.finish()
}
