//! Passes over bytes that take no branch for each byte.
//!
//! Most of what a decoder makes of ordinary text is noise, on which a processor guesses every other branch wrong.

use std::hint::select_unpredictable;
use std::ops::Range;

/// Marks a byte that is not of an alphabet.
const FOREIGN: u8 = u8::MAX;

/// Some bytes, each with a value.
pub(crate) struct Alphabet([u8; 256]);

impl Alphabet {
    pub const EMPTY: Self = Self([FOREIGN; 256]);

    /// Adds the bytes from `first` to `last`, whose values rise from `first_value`.
    pub const fn with(mut self, first: u8, last: u8, first_value: u8) -> Self {
        let mut step = 0;
        while step <= last - first {
            self.0[(first + step) as usize] = first_value + step;
            step += 1;
        }
        self
    }

    pub const fn without(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize] = FOREIGN;
            bytes = rest;
        }
        self
    }

    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)] != FOREIGN
    }

    /// Returns the value of each byte that belongs to the alphabet.
    pub fn values(&self, bytes: &[u8]) -> Vec<u8> {
        let mut values = Vec::with_capacity(bytes.len());
        self.append_values(bytes, &mut values);
        values
    }

    pub fn append_values(&self, bytes: &[u8], values: &mut Vec<u8>) {
        // Any `u8` is a place in this buffer, so no write needs its bounds checked.
        let mut buffer = [0; 256];
        for chunk in bytes.chunks(usize::from(u8::MAX)) {
            let mut kept = 0u8;
            for byte in chunk {
                // A foreign byte is written too, and the next byte takes its place.
                let value = self.0[usize::from(*byte)];
                buffer[usize::from(kept)] = value;
                kept += u8::from(value != FOREIGN);
            }
            values.extend_from_slice(&buffer[..usize::from(kept)]);
        }
    }
}

/// The places of the runs of `true` that are at least `shortest` long.
pub(crate) fn long_runs(
    flags: impl ExactSizeIterator<Item = bool>,
    shortest: usize,
) -> Vec<Range<usize>> {
    let end = flags.len();
    let mut runs = Vec::new();
    let mut length = 0;
    for (at, flag) in flags.enumerate() {
        if length >= shortest {
            std::hint::cold_path();
            if !flag {
                runs.push(at - length..at);
            }
        }
        length = select_unpredictable(flag, length + 1, 0);
    }
    if length >= shortest {
        runs.push(end - length..end);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_runs_are_found_at_either_end_and_short_ones_are_not() {
        let flags = "aaa-aa--aaaa-aaa".bytes().map(|byte| byte == b'a');
        assert_eq!(long_runs(flags, 3), [0..3, 8..12, 13..16]);
    }

    #[test]
    fn values_are_kept_in_order_at_any_length() {
        let digits = Alphabet::EMPTY.with(b'0', b'9', b'0');
        for text in ["0123456789", "1-2--3"] {
            let bytes = text.repeat(100).into_bytes();
            let mut plain = bytes.clone();
            plain.retain(u8::is_ascii_digit);
            assert_eq!(digits.values(&bytes), plain);
        }
    }
}
