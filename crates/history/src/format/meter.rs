//! Holds a reader to the limits on a row's size.

use std::cell::Cell;
use std::io::{self, Read};

use probative_core::JsonWeight;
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

/// Fails once one record of JSON holds too many values. It goes inside a [`Metered`], whose `used` it reads.
pub(super) struct Weighed<'a, R> {
    pub inner: R,
    pub used: &'a Cell<usize>,
    pub weight: JsonWeight,
}

impl<R: Read> Read for Weighed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.used.get() == 0 {
            self.weight.restart();
        }
        if let Some(reason) = self.weight.refusal("the row") {
            return Err(io::Error::other(reason));
        }
        let read = self.inner.read(buffer)?;
        self.weight.add(&buffer[..read]);
        Ok(read)
    }
}
