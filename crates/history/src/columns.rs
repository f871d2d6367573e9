//! Which column holds what.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::tz::TimeZone;
use probative_core::text::{fold, quoted};
use probative_core::{Error, LabelMap, Result, message, option};
use strum::VariantArray;

use crate::faults::{FaultKind, Faults};
use crate::ids::IdSurvey;
use crate::options::{ColumnMap, ReadOptions};
use crate::profile::{EntityColumn, Profile};
use crate::role::{Role, column_key};
use crate::time::TimeOptions;

/// An error lists at most this many of a file's columns.
const COLUMNS_LISTED: usize = 40;

/// The roles that one kind of file has.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub required: &'static [Role],
    pub optional: &'static [Role],
    /// Whether the file may be a product's export, which a profile describes.
    pub is_export: bool,
    /// Whether it must have a close time, or else the time at which each alert was raised.
    pub needs_time: bool,
}

impl Layout {
    pub fn has(&self, role: Role) -> bool {
        self.required.contains(&role) || self.optional.contains(&role)
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        let all = Role::VARIANTS.iter().copied();
        all.filter(|role| self.has(*role))
    }

    pub fn knows(&self, name: &str, options: &ReadOptions) -> bool {
        let key = column_key(name);
        let is_named = |role: Role| !role.leaves_its_column() && role.rank(&key).is_some();
        self.roles().any(is_named)
            || options
                .map
                .values()
                .any(|column| fold(column) == fold(name))
            || (self.is_export && options.profiles.users_know(&key))
    }

    /// Whether several columns of this name are read as one list. Of two ids or verdicts, one would have to be guessed.
    pub fn takes_list(&self, name: &str) -> bool {
        let key = column_key(name);
        let single = [Role::FindingId, Role::Verdict, Role::Confidence];
        !single
            .iter()
            .any(|role| self.has(*role) && role.rank(&key).is_some())
    }
}

/// All that the choice of columns rests on.
pub(crate) struct Choice<'a> {
    pub layout: Layout,
    pub options: &'a ReadOptions,
    pub ids: &'a IdSurvey,
    pub faults: &'a Faults,
    /// Whether the file has a header. JSON has none, so a mapped path may be in records that are still to come.
    pub is_table: bool,
}

/// The column chosen for each role, and what else the file's profile says about its rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Columns {
    by_role: BTreeMap<Role, String>,
    pub profile: Option<Arc<Profile>>,
    pub entities: Vec<EntityColumn>,
    /// Further columns that may name the label.
    pub tags: Vec<String>,
    /// The profile's words for labels, overruled by the user's.
    pub labels: LabelMap,
    /// All the file's columns.
    pub names: Vec<String>,
    /// Whether the file has a header. A dot in a name then divides no path.
    pub is_table: bool,
    /// The sheet that was read, if the file is a workbook.
    pub sheet: Option<String>,
}

impl Columns {
    /// Chooses by the user's map first, then by the profile, and then by the columns' names.
    pub fn choose(choice: &Choice<'_>, names: &[String]) -> Result<Self> {
        let mut columns = Self {
            is_table: choice.is_table,
            ..Self::default()
        };
        if choice.layout.is_export {
            columns.profile = choice.options.profiles.choose(names)?;
        }
        columns.follow_map(choice, names);
        columns.follow_profile(choice.options, names);
        columns.labels.extend(&choice.options.labels);
        columns.add_names(choice, names)?;
        if choice.layout.is_export {
            columns.try_last_resorts(choice, names);
        }
        Ok(columns)
    }

    fn follow_map(&mut self, choice: &Choice<'_>, names: &[String]) {
        for (role, wanted) in &choice.options.map {
            if !choice.layout.has(*role) || wanted.is_empty() {
                continue;
            }
            match find_name(names, wanted).or_else(|| find_within(names, wanted)) {
                Some(name) => self.assume(*role, &name),
                None if !choice.is_table => self.assume(*role, wanted),
                None => {}
            }
        }
    }

    fn follow_profile(&mut self, options: &ReadOptions, names: &[String]) {
        let Some(profile) = self.profile.clone() else {
            return;
        };
        // A nested path may first appear in a later record, so one that is not found is kept as it is written.
        let locate = |wanted: &str| find_first(names, &[wanted]).unwrap_or(wanted.to_owned());
        for mut entity in profile.entity_columns() {
            entity.column = locate(&entity.column);
            let is_mapped = options
                .map
                .keys()
                .any(|role| role.name() == entity.kind.name());
            if !is_mapped && !options.view.hides(&entity.column) {
                self.entities.push(entity);
            }
        }
        if !options.map.contains_key(&Role::Disposition) {
            self.tags = profile.tags.iter().map(|tags| locate(tags)).collect();
        }
        self.labels = profile.label_map();
    }

    /// Gives each role that has no column yet the best of these further names.
    pub fn add_names(&mut self, choice: &Choice<'_>, names: &[String]) -> Result<()> {
        self.names.extend_from_slice(names);
        let is_free = |columns: &Self, role| {
            !columns.by_role.contains_key(&role) && !choice.options.map.contains_key(&role)
        };
        let profile = self.profile.clone();
        let listed = |role| profile.as_ref()?.columns.get(&role);
        for role in choice.layout.roles() {
            if is_free(self, role)
                && let Some(name) = listed(role).and_then(|wanted| find_first(names, wanted))
            {
                self.assume(role, &name);
            }
        }
        let keys: Vec<String> = names.iter().map(|name| column_key(name)).collect();
        for role in choice.layout.roles() {
            // A profile has the last word on a role that it lists, unless the file cannot be read without that role.
            let is_essential = matches!(role, Role::FindingId | Role::ClosedAt | Role::Disposition);
            let may_guess = listed(role).is_none_or(|wanted| is_essential && !wanted.is_empty());
            if is_free(self, role)
                && may_guess
                && let Some(name) = self.best_free_column(choice, role, names, &keys)?
            {
                self.assume(role, name);
            }
        }
        Ok(())
    }

    fn is_taken(&self, name: &str) -> bool {
        self.iter()
            .any(|(role, column)| column == name && !role.leaves_its_column())
    }

    /// The column without a role whose name fits `role` best. `keys` are the names' [`column_key`]s.
    fn best_free_column<'a>(
        &self,
        choice: &Choice<'_>,
        role: Role,
        names: &'a [String],
        keys: &[String],
    ) -> Result<Option<&'a str>> {
        let mut ranked = Vec::new();
        for (name, key) in names.iter().zip(keys) {
            if let Some(rank) = role.rank(key)
                && (role.leaves_its_column() || !self.is_taken(name))
            {
                ranked.push((rank, name.as_str()));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        if role == Role::FindingId && choice.layout.is_export {
            ranked.sort_by_key(|(_, name)| choice.ids.flaws(name));
        }
        // A wrong guess at the label or the close time would change every score.
        if let [(best_rank, best), (next_rank, next), ..] = ranked[..]
            && best_rank == next_rank
            && matches!(role, Role::Disposition | Role::ClosedAt)
        {
            let fault = format!(
                "both {} and {} could be {role}; choose with ",
                quoted(best),
                quoted(next)
            );
            let error = Error::input(message![fault, option("map"), format!(" {role}=COLUMN")]);
            choice.faults.note(FaultKind::Column(role), error)?;
        }
        Ok(ranked.first().map(|(_, name)| *name))
    }

    /// Tries rarer names and nested ones for what a history cannot do without. Two that fit equally well settle
    /// nothing, unless both are the time of raising.
    fn try_last_resorts(&mut self, choice: &Choice<'_>, names: &[String]) {
        let mut roles = vec![Role::FindingId];
        if choice.layout.needs_time {
            roles.extend([Role::Disposition, Role::ClosedAt, Role::CreatedAt]);
        }
        for role in roles {
            let is_spare = role == Role::CreatedAt && self.has(Role::ClosedAt);
            let is_listed = |profile: &Arc<Profile>| profile.columns.contains_key(&role);
            let is_settled = self.has(role)
                || choice.options.map.contains_key(&role)
                || self.profile.as_ref().is_some_and(is_listed);
            if is_settled || is_spare {
                continue;
            }
            let free = names.iter().filter(|name| !self.is_taken(name));
            // The deeper a path, the likelier that it is about something else, such as the alert's rule.
            let place =
                |name: &String| Some((name.matches('.').count(), role.last_resort_rank(name)?));
            let mut ranked: Vec<_> = free.filter_map(|name| Some((place(name)?, name))).collect();
            ranked.sort();
            match ranked[..] {
                [(best, _), (next, _), ..] if best == next && role != Role::CreatedAt => {}
                [(_, name), ..] => self.assume(role, name),
                [] => {}
            }
        }
    }

    fn assume(&mut self, role: Role, column: &str) {
        self.by_role
            .entry(role)
            .or_insert_with(|| column.to_owned());
    }

    pub fn get(&self, role: Role) -> Option<&str> {
        self.by_role.get(&role).map(String::as_str)
    }

    pub fn has(&self, role: Role) -> bool {
        self.by_role.contains_key(&role)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Role, &str)> {
        let by_role = self.by_role.iter();
        by_role.map(|(role, column)| (*role, column.as_str()))
    }

    /// The roles that are required or that the user mapped, and that have no column.
    pub fn missing(&self, layout: Layout, map: &ColumnMap) -> Vec<Role> {
        let is_mapped = |role: &Role| map.get(role).is_some_and(|column| !column.is_empty());
        let mut missing: Vec<Role> = layout.roles().filter(is_mapped).collect();
        if layout.needs_time && !self.has(Role::CreatedAt) {
            missing.push(Role::ClosedAt);
        }
        missing.extend(layout.required);
        missing.retain(|role| !self.has(*role));
        missing
    }

    pub fn check(&self, choice: &Choice<'_>) -> Result<()> {
        let map = &choice.options.map;
        for role in self.missing(choice.layout, map) {
            let error = missing_column(role, map, &self.names);
            choice.faults.note(FaultKind::Column(role), error)?;
        }
        Ok(())
    }

    /// Why the column that was read as the close time only stands in for it, if it does.
    pub fn why_approximate(&self) -> Option<String> {
        const RAISED: &str = "when the alert was raised, not when it was closed";
        let says = |column, what| Some(format!("the column {} gives {what}", quoted(column)));
        let Some(column) = self.get(Role::ClosedAt) else {
            return says(self.get(Role::CreatedAt)?, RAISED);
        };
        let key = column_key(column);
        let holds_any = |words: &[&str]| words.iter().any(|word| key.contains(word));
        if holds_any(&["closed", "resolved", "status"]) {
            None
        } else if holds_any(&["modif", "update", "review"]) {
            says(column, "the last edit, which may be later than the closing")
        } else if Role::CreatedAt.rank(&key).is_some() {
            says(column, RAISED)
        } else {
            None
        }
    }

    /// How one column's times are read. A header that says UTC overrules the user's time zone.
    pub fn time_options(&self, role: Role, given: &TimeOptions) -> TimeOptions {
        let says_utc = |column: &str| fold(column).ends_with("utc");
        let mut options = given.clone();
        if options.zone.is_some() && self.get(role).is_some_and(says_utc) {
            options.zone = Some(TimeZone::UTC);
        }
        if options.format.is_none()
            && let Some(profile) = &self.profile
        {
            options.format.clone_from(&profile.time_format);
        }
        options
    }

    /// One line that says which column was read as what.
    pub fn describe(&self) -> String {
        let choices: Vec<String> = self
            .iter()
            .map(|(role, column)| format!("{role} from {}", quoted(column)))
            .collect();
        let choices = choices.join(", ");
        match &self.profile {
            Some(profile) => format!("reading {choices}, with the profile {}", profile.name),
            None => format!("reading {choices}"),
        }
    }
}

pub(crate) fn missing_column(role: Role, map: &ColumnMap, names: &[String]) -> Error {
    // A record's own keys come before the paths into them, which may be hundreds.
    let mut outermost_first = Vec::from_iter(names);
    outermost_first.sort_by_key(|name| name.matches('.').count());
    let mut listed: Vec<String> = outermost_first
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
fn find_name(names: &[String], wanted: &str) -> Option<String> {
    if names.iter().any(|name| name == wanted) {
        return Some(wanted.to_owned());
    }
    let folded = fold(wanted);
    if folded.is_empty() {
        return None;
    }
    names.iter().find(|name| fold(name) == folded).cloned()
}

/// The path that `wanted` means, if it leads into a list or into JSON that one of the columns holds.
fn find_within(names: &[String], wanted: &str) -> Option<String> {
    wanted.rmatch_indices('.').find_map(|(dot, _)| {
        let column = find_name(names, &wanted[..dot])?;
        Some(column + &wanted[dot..])
    })
}

/// The first of a profile's columns that the file has.
fn find_first(names: &[String], wanted: &[impl AsRef<str>]) -> Option<String> {
    let keys: Vec<String> = names.iter().map(|name| column_key(name)).collect();
    let whole = |wanted: &str| {
        let wanted_key = column_key(wanted);
        let by_key = || Some(names[keys.iter().position(|key| *key == wanted_key)?].clone());
        find_name(names, wanted).or_else(by_key)
    };
    let each = || wanted.iter().map(AsRef::as_ref);
    each()
        .find_map(whole)
        .or_else(|| each().find_map(|wanted| find_within(names, wanted)))
}
