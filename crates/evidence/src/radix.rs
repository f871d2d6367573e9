//! Decodes base64, hex and base32 from every alignment.

use std::iter::StepBy;
use std::ops::Range;

use crate::scan::Alphabet;

/// So many digits fill a whole number of bytes in any radix.
const GROUP: usize = 8;
const BYTE_BITS: usize = 8;

/// An encoding in which each character stands for a fixed number of bits.
pub(crate) struct Radix {
    pub name: &'static str,
    bits: usize,
    /// The number of digits after which bytes line up again.
    period: usize,
    alphabet: Alphabet,
}

pub(crate) static RADIXES: [Radix; 3] = [
    Radix {
        name: "base64",
        bits: 6,
        period: 4,
        alphabet: Alphabet::EMPTY
            .with(b'A', b'Z', 0)
            .with(b'a', b'z', 26)
            .with(b'0', b'9', 52)
            .with(b'+', b'+', 62)
            .with(b'-', b'-', 62)
            .with(b'/', b'/', 63)
            .with(b'_', b'_', 63),
    },
    Radix {
        name: "hex",
        bits: 4,
        period: 2,
        alphabet: Alphabet::EMPTY
            .with(b'0', b'9', 0)
            .with(b'A', b'F', 10)
            .with(b'a', b'f', 10),
    },
    Radix {
        name: "base32",
        bits: 5,
        period: 8,
        alphabet: Alphabet::EMPTY
            .with(b'A', b'Z', 0)
            .with(b'a', b'z', 0)
            .with(b'2', b'7', 26),
    },
];

/// The decodings of one text, which take turns in one buffer.
pub(crate) struct Decodings {
    /// The bits of all the digits, and at least one byte more.
    packed: Vec<u8>,
    first_bits: StepBy<Range<usize>>,
    end_bit: usize,
    buffer: Vec<u8>,
}

impl Decodings {
    /// Returns the next decoding.
    pub fn advance(&mut self) -> Option<&[u8]> {
        let first_bit = self.first_bits.next()?;
        let length = (self.end_bit - first_bit) / BYTE_BITS;
        let shift = first_bit % BYTE_BITS;
        let from = &self.packed[first_bit / BYTE_BITS..];
        let pairs = from[..length].iter().zip(&from[1..=length]);
        let byte = |(high, low): (&u8, &u8)| {
            (u16::from_be_bytes([*high, *low]) << shift >> BYTE_BITS) as u8
        };
        self.buffer.clear();
        self.buffer.extend(pairs.map(byte));
        Some(&self.buffer)
    }
}

impl Radix {
    /// Decodes from the first digit, then from the second, and so on until bytes line up again.
    ///
    /// Any bits left over are dropped, and so is any decoding of fewer than `shortest` bytes.
    pub fn decodings(&self, bytes: &[u8], shortest: usize) -> Decodings {
        let digits = self.alphabet.values(bytes);
        let end_bit = digits.len() * self.bits;
        let first_too_late = (end_bit + 1).saturating_sub(shortest * BYTE_BITS);
        let first_bits = 0..first_too_late.min(self.period * self.bits);
        let packed = if first_bits.is_empty() {
            Vec::new()
        } else {
            self.pack(&digits)
        };
        Decodings {
            packed,
            first_bits: first_bits.step_by(self.bits),
            end_bit,
            buffer: digits,
        }
    }

    /// Joins the digits' bits into bytes, and adds at least one byte of zeros.
    fn pack(&self, digits: &[u8]) -> Vec<u8> {
        let (groups, rest) = digits.as_chunks::<GROUP>();
        let mut last = [0; GROUP];
        last[..rest.len()].copy_from_slice(rest);
        let mut packed = Vec::with_capacity((groups.len() + 1) * self.bits + GROUP);
        for (number, group) in groups.iter().chain([&last]).enumerate() {
            let mut word = 0u64;
            for digit in group {
                word = word << self.bits | u64::from(*digit);
            }
            word <<= (BYTE_BITS - self.bits) * GROUP;
            // A whole word is quicker to write than a part of one, so each replaces the zeros of the one before.
            packed.truncate(number * self.bits);
            packed.extend(word.to_be_bytes());
        }
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Joins the digits one bit at a time.
    fn plainly_packed(digits: &[u8], bits: usize) -> Vec<u8> {
        let bits_of = |digit: u8| (0..bits).rev().map(move |bit| digit >> bit & 1);
        let all: Vec<u8> = digits.iter().copied().flat_map(bits_of).collect();
        let byte = |bits: &[u8]| bits.iter().fold(0, |byte, bit| byte << 1 | bit);
        all.chunks_exact(BYTE_BITS).map(byte).collect()
    }

    #[test]
    fn each_decoding_is_that_of_the_digits_from_its_offset_on() {
        let text = b"The 27 quick/brown_foxes + a DEAD-beef cafe, 0123456789 ABCDEF jumped";
        for radix in &RADIXES {
            for length in 0..=text.len() {
                let digits = radix.alphabet.values(&text[..length]);
                let offsets = 0..radix.period.min(digits.len());
                let mut plain: Vec<_> = offsets
                    .map(|offset| plainly_packed(&digits[offset..], radix.bits))
                    .collect();
                plain.retain(|decoded| decoded.len() >= 3);
                let mut decodings = radix.decodings(&text[..length], 3);
                let quick: Vec<_> =
                    std::iter::from_fn(|| decodings.advance().map(Vec::from)).collect();
                assert_eq!(quick, plain, "{} of {length}", radix.name);
            }
        }
    }
}
