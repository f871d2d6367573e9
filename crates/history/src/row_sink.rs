//! Turns a file's records into rows, and holds them back for as long as the choice of columns is open.

use std::collections::{BTreeSet, HashSet};

use probative_core::{Error, Result};
use probative_shelf::{Shelf, Slot};

use crate::columns::{Choice, Columns, Layout, missing_column};
use crate::faults::{FaultKind, Faults};
use crate::format::{Input, Members, Place, Sink, read_records};
use crate::ids::IdSurvey;
use crate::options::ReadOptions;
use crate::role::Role;
use crate::rows::{Row, column_names};

/// JSON has no header, so its columns are first chosen after this many records.
pub(crate) const LOOKAHEAD: usize = 200;

type Visit<'a> = &'a mut dyn FnMut(Row, &Columns) -> Result<()>;

struct RowSink<'a> {
    layout: Layout,
    options: &'a ReadOptions,
    faults: &'a Faults,
    visit: Visit<'a>,
    is_table: bool,
    sheet: Option<String>,
    /// It is `None` until the columns are chosen.
    columns: Option<Columns>,
    /// The records that wait for that choice.
    waiting: Vec<(Place, Slot)>,
    shelf: Shelf,
    ids: IdSurvey,
    names: Vec<String>,
    seen_names: HashSet<String>,
    seen_keys: HashSet<String>,
    filled: BTreeSet<Role>,
}

impl RowSink<'_> {
    fn choice<'a>(&'a self, faults: &'a Faults) -> Choice<'a> {
        Choice {
            layout: self.layout,
            options: self.options,
            ids: &self.ids,
            faults,
            is_table: self.is_table,
        }
    }

    /// Returns those of the names that are new.
    fn learn_names(&mut self, mut names: Vec<String>) -> Vec<String> {
        names.retain(|name| self.seen_names.insert(name.clone()));
        self.names.extend(names.iter().cloned());
        self.ids.add_names(&names);
        names
    }

    fn learn_from(&mut self, members: &Members) -> Vec<String> {
        self.seen_keys.extend(members.keys().cloned());
        self.learn_names(column_names(members))
    }

    /// Whether the rest of the file could change the choice. The order of the rows must not.
    fn must_see_all(&self) -> Result<bool> {
        let columns = Columns::choose(&self.choice(&Faults::gathering()), &self.names)?;
        let is_missing_one = !columns.missing(self.layout, &self.options.map).is_empty();
        if self.is_table && is_missing_one {
            return Ok(false);
        }
        let is_id_given = self.options.map.contains_key(&Role::FindingId)
            || columns
                .profile
                .as_ref()
                .is_some_and(|profile| profile.columns.contains_key(&Role::FindingId));
        if self.layout.is_export && !is_id_given && self.ids.is_needed() {
            return Ok(true);
        }
        // Open alerts may come first, and lack the keys of a closed one.
        let has_stand_in = self.layout.needs_time
            && (!columns.has(Role::FindingId) || columns.why_approximate().is_some());
        Ok(!self.is_table && (is_missing_one || has_stand_in))
    }

    fn choose_and_release(&mut self) -> Result<()> {
        let choice = self.choice(self.faults);
        let columns = Columns::choose(&choice, &self.names)?;
        columns.check(&choice)?;
        self.columns = Some(columns);
        self.ids = IdSurvey::default();
        let shelf = std::mem::take(&mut self.shelf);
        for (place, record) in std::mem::take(&mut self.waiting) {
            self.pass_on(place, shelf.get(record)?)?;
        }
        Ok(())
    }

    fn hold(&mut self, place: Place, members: &Members) -> Result<()> {
        if !self.is_table {
            self.learn_from(members);
        }
        self.ids.observe(members);
        self.waiting.push((place, self.shelf.put(members)?));
        if !self.is_table && self.waiting.len() == LOOKAHEAD && !self.must_see_all()? {
            self.choose_and_release()?;
        }
        Ok(())
    }

    fn pass_on(&mut self, place: Place, members: Members) -> Result<()> {
        let Some(columns) = &self.columns else {
            return Ok(());
        };
        let row = Row::new(place, members, columns);
        self.filled.extend(row.filled_roles());
        (self.visit)(row, columns)
    }

    /// Gives the roles that have no column yet a chance at a record's new keys.
    fn consider_new_keys(&mut self, members: &Members) -> Result<()> {
        if self.is_table || members.keys().all(|key| self.seen_keys.contains(key)) {
            return Ok(());
        }
        let new_names = self.learn_from(members);
        let mut columns = self.columns.take().unwrap_or_default();
        columns.add_names(&self.choice(self.faults), &new_names)?;
        self.columns = Some(columns);
        Ok(())
    }

    fn finish(mut self) -> Result<Columns> {
        if !self.waiting.is_empty() {
            self.choose_and_release()?;
        }
        let mut columns = self.columns.unwrap_or_default();
        columns.sheet = self.sheet;
        let could_be_filled = columns.iter().next().is_some() || columns.names.is_empty();
        if self.filled.is_empty() && could_be_filled {
            self.faults
                .note(FaultKind::AllOpen, Error::input("it holds no findings"))?;
        }
        // Only now is it known that a mapped path is in no record.
        for (role, column) in columns.iter() {
            let is_nowhere = !self.filled.contains(&role) && !self.seen_names.contains(column);
            if is_nowhere && self.options.map.contains_key(&role) {
                let error = missing_column(role, &self.options.map, &self.names);
                self.faults.note(FaultKind::Column(role), error)?;
            }
        }
        Ok(columns)
    }
}

impl Sink for RowSink<'_> {
    fn knows(&self, name: &str) -> bool {
        self.layout.knows(name, self.options)
    }

    fn takes_list(&self, name: &str) -> bool {
        self.layout.takes_list(name)
    }

    fn sheet(&mut self, name: &str) {
        self.sheet = Some(name.to_owned());
    }

    fn header(&mut self, names: &[String]) -> Result<()> {
        self.is_table = true;
        self.learn_names(names.to_vec());
        if self.must_see_all()? {
            return Ok(());
        }
        self.choose_and_release()
    }

    fn record(&mut self, place: Place, members: Result<Members>) -> Result<()> {
        let members = match members {
            Ok(members) => members,
            Err(error) if error.option() == Some("encoding") => {
                return self.faults.note(FaultKind::Encoding, error.at(place));
            }
            Err(error) => return self.faults.note(FaultKind::Row, error.at(place)),
        };
        if members.is_empty() {
            return Ok(());
        }
        if self.columns.is_none() {
            return self.hold(place, &members);
        }
        self.consider_new_keys(&members)?;
        self.pass_on(place, members)
    }
}

/// Visits each row of a file, and returns the columns as they were read.
pub(crate) fn for_each_row<'a>(
    input: &Input,
    options: &'a ReadOptions,
    layout: Layout,
    faults: &'a Faults,
    visit: Visit<'a>,
) -> Result<Columns> {
    let mut sink = RowSink {
        layout,
        options,
        faults,
        visit,
        is_table: false,
        sheet: None,
        columns: None,
        waiting: Vec::new(),
        shelf: Shelf::default(),
        ids: IdSurvey::default(),
        names: Vec::new(),
        seen_names: HashSet::new(),
        seen_keys: HashSet::new(),
        filled: BTreeSet::new(),
    };
    read_records(input, &options.file, &mut sink)?;
    sink.finish()
}
