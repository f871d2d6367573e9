//! Undoes the encodings and compression that can hide a canary.
//!
//! Each decoder drops whatever is not of its alphabet, so the text around an encoded canary does not matter.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use probative_core::limits::MIB;

const SHORTEST_PRINTABLE_RUN: usize = 12;
const MOST_INFLATED_BYTES: u64 = 32 * MIB as u64;

/// How far the full-width forms and the invisible tag characters lie above the ASCII that they stand for.
const FULL_WIDTH_OFFSET: u32 = 0xfee0;
const TAG_OFFSET: u32 = 0xe0000;

/// A zlib header is short enough to occur by chance, so it counts only within this many bytes of the start.
const ZLIB_SEARCH_BYTES: usize = 16;
/// The method byte by which gzip and zip name deflate.
const DEFLATE: u8 = 8;
/// A zip entry's header has a fixed part, which gives the lengths of the name and the extra field after it.
const ZIP_HEADER_BYTES: usize = 30;
const ZIP_NAME_LENGTH_AT: usize = 26;
const ZIP_EXTRA_LENGTH_AT: usize = 28;

/// The signatures of xz, bzip2, zstd, 7z, LZ4 and `openssl enc`, none of which we can unpack.
const OPAQUE_SIGNATURES: [&[u8]; 6] = [
    b"\xfd7zXZ\0",
    b"1AY&SY",
    b"\x28\xb5\x2f\xfd",
    b"7z\xbc\xaf\x27\x1c",
    b"\x04\x22\x4d\x18",
    b"Salted__",
];
const SIGNATURE_SEARCH_BYTES: usize = 1024;

/// Gives a full-width form or a tag character as its plain one.
pub(crate) fn plain_character(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - FULL_WIDTH_OFFSET) as u8),
        '\u{e0020}'..='\u{e007e}' => char::from((u32::from(c) - TAG_OFFSET) as u8),
        _ => c,
    }
}

/// Keeps the stretches of printable ASCII that are too long to be chance.
pub(crate) fn printable_runs(bytes: &[u8]) -> Vec<u8> {
    let is_noise = |byte: &u8| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace();
    let runs = bytes
        .split(is_noise)
        .filter(|run| run.len() >= SHORTEST_PRINTABLE_RUN);
    runs.collect::<Vec<_>>().join(&b'\n')
}

/// Keeps only letters and digits, in lower case. Full-width forms and tag characters count as their plain ones.
pub(crate) fn letters_and_digits(bytes: &[u8]) -> Vec<u8> {
    let plain = |c: char| u8::try_from(plain_character(c)).unwrap_or(0);
    let mut kept: Vec<u8> = match std::str::from_utf8(bytes) {
        Ok(text) if !text.is_ascii() => text.chars().map(plain).collect(),
        _ => bytes.to_vec(),
    };
    kept.retain(u8::is_ascii_alphanumeric);
    kept.make_ascii_lowercase();
    kept
}

/// Applies ROT13 to a lower-case letter, and leaves any other byte alone.
pub(crate) fn rot13(byte: u8) -> u8 {
    if byte.is_ascii_lowercase() {
        (byte - b'a' + 13) % 26 + b'a'
    } else {
        byte
    }
}

/// An encoding in which each character stands for a fixed number of bits.
pub(crate) struct Radix {
    pub(crate) name: &'static str,
    bits: u32,
    /// The number of digits after which bytes line up again.
    pub(crate) period: usize,
    digit: fn(u8) -> Option<u8>,
}

pub(crate) const RADIXES: [Radix; 3] = [
    Radix {
        name: "base64",
        bits: 6,
        period: 4,
        digit: |byte| match byte {
            b'A'..=b'Z' => Some(byte - b'A'),
            b'a'..=b'z' => Some(byte - b'a' + 26),
            b'0'..=b'9' => Some(byte - b'0' + 52),
            b'+' | b'-' => Some(62),
            b'/' | b'_' => Some(63),
            _ => None,
        },
    },
    Radix {
        name: "hex",
        bits: 4,
        period: 2,
        digit: |byte| char::from(byte).to_digit(16).map(|digit| digit as u8),
    },
    Radix {
        name: "base32",
        bits: 5,
        period: 8,
        digit: |byte| match byte.to_ascii_uppercase() {
            letter @ b'A'..=b'Z' => Some(letter - b'A'),
            b'2'..=b'7' => Some(byte - b'2' + 26),
            _ => None,
        },
    },
];

impl Radix {
    /// Returns the value of each byte that belongs to the alphabet.
    pub(crate) fn digits(&self, bytes: &[u8]) -> Vec<u8> {
        bytes.iter().copied().filter_map(self.digit).collect()
    }

    /// Joins the digits' bits into bytes, and drops any bits left over.
    pub(crate) fn pack(&self, digits: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(digits.len());
        let mut buffer = 0u32;
        let mut buffered_bits = 0;
        for digit in digits {
            buffer = buffer << self.bits | u32::from(*digit);
            buffered_bits += self.bits;
            if buffered_bits >= u8::BITS {
                buffered_bits -= u8::BITS;
                bytes.push((buffer >> buffered_bits) as u8);
            }
        }
        bytes
    }
}

/// Reads `&#65;`, `65 66`, `[65, 66]` and the like.
pub(crate) fn decimal_codes(bytes: &[u8]) -> Vec<u8> {
    let code = |digits: &[u8]| std::str::from_utf8(digits).ok()?.parse().ok();
    bytes
        .split(|byte| !byte.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .filter_map(code)
        .collect()
}

/// Reads `0x41`, `\x41`, `\u0041` and `&#x41;`, whose prefixes hold digits of their own or stand for nothing.
pub(crate) fn escaped_codes(bytes: &[u8]) -> Vec<u8> {
    let code = |rest: &[u8]| {
        let digits = rest
            .strip_prefix(b"00")
            .filter(|digits| digits.len() >= 2)
            .unwrap_or(rest)
            .get(..2)?;
        u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    bytes
        .split(|byte| b"xu".contains(byte))
        .skip(1)
        .filter_map(code)
        .collect()
}

/// Returns what follows the header of a zip entry. The fixed part of the header must be present.
fn zip_entry_data(entry: &[u8]) -> &[u8] {
    let length_at = |at: usize| usize::from(u16::from_le_bytes([entry[at], entry[at + 1]]));
    let start = ZIP_HEADER_BYTES + length_at(ZIP_NAME_LENGTH_AT) + length_at(ZIP_EXTRA_LENGTH_AT);
    entry.get(start..).unwrap_or_default()
}

/// Decompresses every gzip, zlib and zip stream in the bytes.
pub(crate) fn inflated(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut position = 0;
    while position < bytes.len() {
        let mut rest = &bytes[position..];
        let reader: Box<dyn Read> = match rest {
            [0x1f, 0x8b, DEFLATE, ..] => Box::new(GzDecoder::new(&mut rest)),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if position < ZLIB_SEARCH_BYTES => {
                Box::new(ZlibDecoder::new(&mut rest))
            }
            [b'P', b'K', 3, 4, _, _, _, _, DEFLATE, ..] if rest.len() > ZIP_HEADER_BYTES => {
                rest = zip_entry_data(rest);
                Box::new(DeflateDecoder::new(&mut rest))
            }
            _ => {
                position += 1;
                continue;
            }
        };
        let room = MOST_INFLATED_BYTES.saturating_sub(plain.len() as u64);
        // An error is ignored, because a stream that is cut still gives what came before the cut.
        let _ = reader.take(room).read_to_end(&mut plain);
        // What one stream used is not read again, or many headers would cost the square of their number.
        let stream_end = bytes.len() - rest.len();
        position = stream_end.max(position + 1);
    }
    plain
}

/// Whether the bytes are packed in a way that hides a canary from us: xz, bzip2, zstd, 7z, LZ4 or `openssl enc`.
pub fn is_opaque(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(SIGNATURE_SEARCH_BYTES)];
    OPAQUE_SIGNATURES
        .iter()
        .any(|signature| memchr::memmem::find(head, signature).is_some())
}
