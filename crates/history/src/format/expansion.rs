//! Bounds the text that a table expands to.
//!
//! A workbook is packed and its cells may share one text, and every table's findings repeat the names of its columns.
//! So a small file can stand for far more than memory holds.

use probative_core::limits::{self, MIB};
use probative_core::{Error, Result};

use super::input::FileOptions;

const TIMES_ITS_SIZE: usize = 100;
const FOR_ANY_FILE: usize = 32 * MIB;

/// The most text that a file of this size may expand to.
pub fn most_expanded(file_bytes: usize) -> usize {
    file_bytes
        .saturating_mul(TIMES_ITS_SIZE)
        .saturating_add(FOR_ANY_FILE)
}

pub(super) fn expands_too_far() -> Error {
    Error::input(format!(
        "it expands past the limit of {} MiB and {TIMES_ITS_SIZE} times its size; shorten the long \
         texts or column names that its rows repeat",
        FOR_ANY_FILE / MIB
    ))
}

/// How far a file has expanded as it is read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Expansion {
    file_bytes: usize,
    text_bytes: usize,
    most_text_bytes: Option<usize>,
}

impl Expansion {
    pub fn new(options: &FileOptions) -> Self {
        Self {
            file_bytes: 0,
            text_bytes: 0,
            most_text_bytes: options.most_text_bytes,
        }
    }

    pub fn add_file_bytes(&mut self, bytes: usize) {
        self.file_bytes = self.file_bytes.saturating_add(bytes);
    }

    pub fn add_text_bytes(&mut self, bytes: usize) -> Result<()> {
        self.text_bytes = self.text_bytes.saturating_add(bytes);
        if self.text_bytes > most_expanded(self.file_bytes) {
            return Err(expands_too_far());
        }
        match self.most_text_bytes {
            Some(most) if self.text_bytes > most => {
                let error = Error::input(limits::exceeded("the text that it expands to", most));
                Err(error.and("; send a part of it, or have server.memory_mib raised"))
            }
            _ => Ok(()),
        }
    }
}
