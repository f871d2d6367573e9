//! Holds a reader to the limit on a row's size.

use std::cell::Cell;
use std::io::{self, Read};

use probative_core::limits::{self, ROW_BYTES};

/// Fails once one record has taken more than a row may, so that an endless row is never held whole.
/// The parser sets `used` back to zero after each record.
pub(super) struct Metered<'a, R> {
    pub inner: R,
    pub used: &'a Cell<usize>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.used.get() > ROW_BYTES {
            return Err(io::Error::other(limits::exceeded("the row", ROW_BYTES)));
        }
        let read = self.inner.read(buffer)?;
        self.used.set(self.used.get() + read);
        Ok(read)
    }
}
