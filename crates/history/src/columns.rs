//! Which column holds what.

use std::collections::BTreeMap;

use probative_core::text::{fold, quoted};
use probative_core::{Error, Result, message, option};
use strum::VariantArray;

use crate::role::Role;

/// An error lists at most this many of a file's columns.
const COLUMNS_LISTED: usize = 40;

/// A column's name as it is compared: folded, without a vendor's wrapper object or a "UTC" suffix.
pub(crate) fn column_key(name: &str) -> String {
    let unwrapped = ["properties.", "_source.", "result."]
        .iter()
        .find_map(|wrapper| name.strip_prefix(wrapper));
    let key = fold(unwrapped.unwrap_or(name));
    match key.strip_suffix("utc") {
        Some(shorter) => shorter.to_owned(),
        None => key,
    }
}

/// The columns that the user chose. An empty column name means that no column has the role.
pub type ColumnMap = BTreeMap<Role, String>;

/// The roles that one kind of file has.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub required: &'static [Role],
    pub optional: &'static [Role],
}

impl Layout {
    pub fn has(&self, role: Role) -> bool {
        self.required.contains(&role) || self.optional.contains(&role)
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        Role::VARIANTS
            .iter()
            .copied()
            .filter(|role| self.has(*role))
    }

    pub fn knows(&self, name: &str, map: &ColumnMap) -> bool {
        let key = column_key(name);
        self.roles().any(|role| role.rank(&key).is_some())
            || map.values().any(|column| fold(column) == fold(name))
    }
}

/// The column chosen for each role.
#[derive(Debug, Clone, Default)]
pub(crate) struct Columns(BTreeMap<Role, String>);

impl Columns {
    /// Gives each role that has no column yet the best of `names`.
    pub fn choose(&mut self, layout: Layout, map: &ColumnMap, names: &[String]) -> Result<()> {
        for (role, wanted) in map {
            if layout.has(*role)
                && let Some(name) = find_name(names, wanted)
            {
                self.assume(*role, name);
            }
        }
        let keys: Vec<String> = names.iter().map(|name| column_key(name)).collect();
        for role in layout.roles() {
            if self.0.contains_key(&role) || map.contains_key(&role) {
                continue;
            }
            if let Some(name) = self.best_free_column(role, names, &keys)? {
                self.assume(role, name);
            }
        }
        Ok(())
    }

    /// The column without a role whose name fits `role` best. `keys` are the names' [`column_key`]s.
    fn best_free_column<'a>(
        &self,
        role: Role,
        names: &'a [String],
        keys: &[String],
    ) -> Result<Option<&'a str>> {
        let mut ranked = Vec::new();
        for (name, key) in names.iter().zip(keys) {
            let is_taken = self.0.values().any(|taken| taken == name);
            if !is_taken && let Some(rank) = role.rank(key) {
                ranked.push((rank, name.as_str()));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        // A wrong guess at the label or the close time would change every score.
        if let [(best_rank, best), (next_rank, next), ..] = ranked[..]
            && best_rank == next_rank
            && matches!(role, Role::Disposition | Role::ClosedAt)
        {
            return Err(Error::input(message![
                format!(
                    "both {} and {} could be {role}; choose with ",
                    quoted(best),
                    quoted(next)
                ),
                option("map"),
                format!(" {role}=COLUMN"),
            ]));
        }
        Ok(ranked.first().map(|(_, name)| *name))
    }

    pub fn assume(&mut self, role: Role, column: &str) {
        self.0.entry(role).or_insert_with(|| column.to_owned());
    }

    pub fn get(&self, role: Role) -> Option<&str> {
        self.0.get(&role).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Role, &str)> {
        self.0.iter().map(|(role, column)| (*role, column.as_str()))
    }

    /// Fails when a required role, or one that the user mapped, has no column.
    pub fn check(&self, layout: Layout, map: &ColumnMap, names: &[String]) -> Result<()> {
        let mapped = layout
            .roles()
            .filter(|role| map.get(role).is_some_and(|column| !column.is_empty()));
        for role in mapped.chain(layout.required.iter().copied()) {
            if !self.0.contains_key(&role) {
                return Err(missing_column(role, map, names));
            }
        }
        Ok(())
    }

    /// One line that says which column was read as what.
    pub fn describe(&self) -> String {
        let choices: Vec<String> = self
            .iter()
            .map(|(role, column)| format!("{role} from {}", quoted(column)))
            .collect();
        format!("reading {}", choices.join(", "))
    }
}

pub(crate) fn missing_column(role: Role, map: &ColumnMap, names: &[String]) -> Error {
    let mut listed: Vec<String> = names
        .iter()
        .take(COLUMNS_LISTED)
        .map(|name| quoted(name))
        .collect();
    if names.len() > listed.len() {
        listed.push(format!("and {} more", names.len() - listed.len()));
    }
    let cause = match map.get(&role) {
        Some(column) => message![
            option("map"),
            format!(" {role}={} names no column", quoted(column))
        ],
        None => message![
            format!("no column for {role}; name it with "),
            option("map"),
            format!(" {role}=COLUMN"),
        ],
    };
    Error::input(cause).and(format!(". The columns are {}", listed.join(", ")))
}

/// The name that is exactly `wanted`, or else one that differs only in case and punctuation.
fn find_name<'a>(names: &'a [String], wanted: &str) -> Option<&'a String> {
    if let Some(exact) = names.iter().find(|name| *name == wanted) {
        return Some(exact);
    }
    let folded = fold(wanted);
    if folded.is_empty() {
        return None;
    }
    names.iter().find(|name| fold(name) == folded)
}
