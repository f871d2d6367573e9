//! Decodes base64, hex and base32 from every alignment.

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

/// Reads whole bytes from a range of bits. At least one byte must follow the range.
fn bytes_within(packed: &[u8], first_bit: usize, end_bit: usize) -> Vec<u8> {
    let length = (end_bit - first_bit) / BYTE_BITS;
    let shift = first_bit % BYTE_BITS;
    let from = &packed[first_bit / BYTE_BITS..];
    let pairs = from[..length].iter().zip(&from[1..=length]);
    pairs
        .map(|(high, low)| (u16::from_be_bytes([*high, *low]) << shift >> BYTE_BITS) as u8)
        .collect()
}

impl Radix {
    /// Decodes from the first digit, then from the second, and so on until bytes line up again.
    ///
    /// Any bits left over are dropped, and so is any decoding of fewer than `shortest` bytes.
    pub fn decodings(&self, bytes: &[u8], shortest: usize) -> impl Iterator<Item = Vec<u8>> {
        let digits = self.alphabet.values(bytes);
        let end_bit = digits.len() * self.bits;
        let packed = self.pack(&digits);
        (0..self.period.min(digits.len()))
            .map(|offset| offset * self.bits)
            .take_while(move |first_bit| (end_bit - first_bit) / BYTE_BITS >= shortest)
            .map(move |first_bit| bytes_within(&packed, first_bit, end_bit))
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
                let quick: Vec<_> = radix.decodings(&text[..length], 3).collect();
                assert_eq!(quick, plain, "{} of {length}", radix.name);
            }
        }
    }
}
