//! Which of several columns that are named like an id really is one.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::cell::is_placeholder;
use crate::format::Members;
use crate::path::texts_at;
use crate::role::{Role, column_key};

#[derive(Default)]
struct Candidate {
    filled: u64,
    /// The hashes of its values.
    distinct: HashSet<u64>,
}

/// How well a column serves as the id. The better one is the smaller.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IdFlaws {
    empty_rows: u64,
    has_repeats: bool,
}

/// What a file's rows show about each column that could be the id.
#[derive(Default)]
pub(crate) struct IdSurvey {
    candidates: HashMap<String, Candidate>,
    rows: u64,
}

impl IdSurvey {
    pub fn add_names(&mut self, names: &[String]) {
        for name in names {
            if Role::FindingId.rank(&column_key(name)).is_some() {
                self.candidates.entry(name.clone()).or_default();
            }
        }
    }

    /// Whether only the rows can say which column it is. One that is called `finding_id` always is.
    pub fn is_needed(&self) -> bool {
        let is_own_name = |name: &String| Role::FindingId.is_own_name(name);
        self.candidates.len() > 1 && !self.candidates.keys().any(is_own_name)
    }

    pub fn observe(&mut self, members: &Members) {
        self.rows += 1;
        for (name, candidate) in &mut self.candidates {
            let mut texts = texts_at(members, name).into_iter();
            if let Some(id) = texts.find(|text| !is_placeholder(text)) {
                candidate.filled += 1;
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(id);
                candidate.distinct.insert(hash);
            }
        }
    }

    pub fn flaws(&self, column: &str) -> IdFlaws {
        match self.candidates.get(column) {
            Some(candidate) if self.is_needed() => IdFlaws {
                empty_rows: self.rows - candidate.filled,
                has_repeats: (candidate.distinct.len() as u64) < candidate.filled,
            },
            _ => IdFlaws::default(),
        }
    }
}
