//! What is wrong with a file. A replay stops at the first fault, and an inspection gathers one of each kind.

use std::cell::RefCell;
use std::collections::BTreeMap;

use probative_core::{Error, Result};

use crate::role::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FaultKind {
    /// A role has no column, or two.
    Column(Role),
    /// A row cannot be split into its cells.
    Row,
    /// A row is not text in the file's encoding.
    Encoding,
    EmptyId,
    /// The id's column does not tell findings apart.
    SharedId,
    /// A time cannot be read, or its day and month cannot be told apart.
    Time,
    TwoLabels,
    /// A field that the user hid or showed cannot be.
    FieldName,
    /// No alert is closed.
    AllOpen,
}

/// The first fault of a kind, and how often the kind was met.
#[derive(Debug)]
pub(crate) struct Fault {
    pub error: Error,
    pub times: u64,
}

#[derive(Default)]
pub(crate) struct Faults {
    /// It is `None` when the first fault ends the reading.
    gathered: Option<RefCell<BTreeMap<FaultKind, Fault>>>,
}

impl Faults {
    pub fn gathering() -> Self {
        Self {
            gathered: Some(RefCell::default()),
        }
    }

    /// Returns the error, unless faults are being gathered and the reading is to go on.
    pub fn note(&self, kind: FaultKind, error: Error) -> Result<()> {
        let Some(gathered) = &self.gathered else {
            return Err(error);
        };
        let mut gathered = gathered.borrow_mut();
        let fault = gathered.entry(kind).or_insert(Fault { error, times: 0 });
        fault.times += 1;
        Ok(())
    }

    /// The outcome's value, or `None` if it is a fault that was gathered.
    pub fn unless_fault<T>(&self, kind: FaultKind, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) => self.note(kind, error).map(|()| None),
        }
    }

    pub fn into_gathered(self) -> BTreeMap<FaultKind, Fault> {
        self.gathered.map(RefCell::into_inner).unwrap_or_default()
    }
}
