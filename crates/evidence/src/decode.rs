//! Undoes the encodings and compression that can hide a canary.
//!
//! Each decoder drops whatever is not of its alphabet, so the text around an encoded canary does not matter.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use probative_core::limits::MIB;

use crate::scan::{Alphabet, long_runs};

const SHORTEST_PRINTABLE_RUN: usize = 12;
/// So many bytes can be tested for ASCII in one step.
const WINDOW: usize = 8;
const MOST_INFLATED_BYTES: u64 = 32 * MIB as u64;

/// How far the full-width forms and the invisible tag characters lie above the ASCII that they stand for.
const FULL_WIDTH_OFFSET: u32 = 0xfee0;
const TAG_OFFSET: u32 = 0xe0000;
/// The first byte of each of them in UTF-8.
const FULL_WIDTH_LEAD: u8 = 0xef;
const TAG_LEAD: u8 = 0xf3;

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

/// The graphic characters and the white space of ASCII.
static PRINTABLE: Alphabet = Alphabet::EMPTY
    .with(b' ', b'~', b' ')
    .with(b'\t', b'\n', b'\t')
    .with(b'\x0c', b'\r', b'\x0c');
/// The letters and digits of ASCII, each with its lower case as its value.
pub(crate) const LETTERS_AND_DIGITS: Alphabet = Alphabet::EMPTY
    .with(b'0', b'9', b'0')
    .with(b'A', b'Z', b'a')
    .with(b'a', b'z', b'a');

/// Gives a full-width form or a tag character as its plain one.
pub(crate) fn plain_character(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - FULL_WIDTH_OFFSET) as u8),
        '\u{e0020}'..='\u{e007e}' => char::from((u32::from(c) - TAG_OFFSET) as u8),
        _ => c,
    }
}

/// As [`str::to_lowercase`], which is slow for all that follows a character beyond ASCII.
pub(crate) fn lower_case(text: &str) -> String {
    let changes = |c: char| !c.is_ascii() && !c.to_lowercase().eq([c]);
    if text.is_ascii() || text.chars().any(changes) {
        text.to_lowercase()
    } else {
        text.to_ascii_lowercase()
    }
}

/// Keeps the stretches of printable ASCII that are too long to be chance.
pub(crate) fn printable_runs(bytes: &[u8]) -> Vec<u8> {
    let is_printable = |byte: &&u8| PRINTABLE.has(**byte);
    let mut runs = Vec::new();
    let mut at = 0;
    while let Some(window) = bytes[at..].first_chunk::<WINDOW>() {
        if window.is_ascii() {
            let start = at - bytes[..at].iter().rev().take_while(is_printable).count();
            let end = at + bytes[at..].iter().take_while(is_printable).count();
            if end - start >= SHORTEST_PRINTABLE_RUN {
                runs.push(&bytes[start..end]);
                at = (end + 1).min(bytes.len());
                continue;
            }
        }
        // With this step, some window falls wholly within any run that is long enough.
        at += SHORTEST_PRINTABLE_RUN - WINDOW + 1;
    }
    runs.join(&b'\n')
}

/// Whether two bytes can stand side by side in UTF-8.
fn may_follow(first: u8, second: u8) -> bool {
    let continues = second & 0xc0 == 0x80;
    let must_continue = first >= 0xc0;
    let may_continue = first >= 0x80;
    // These operators take no branch, which noise would make costly.
    (continues & may_continue) | (!continues & !must_continue)
}

/// Reads bytes as UTF-8, but of invalid UTF-8 only the valid stretches of at least `shortest` bytes.
///
/// U+FFFD follows each such stretch.
pub(crate) fn long_stretches_of_text(bytes: &[u8], shortest: usize) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    let pairs = bytes.iter().zip(&bytes[1..]);
    let flags = pairs.map(|(first, second)| may_follow(*first, *second));
    let mut text = String::new();
    for pairs in long_runs(flags, shortest.saturating_sub(1)) {
        for chunk in bytes[pairs.start..=pairs.end].utf8_chunks() {
            if chunk.valid().len() >= shortest {
                text.push_str(chunk.valid());
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
    }
    text.into()
}

/// Keeps only letters and digits, in lower case. Full-width forms and tag characters count as their plain ones.
pub(crate) fn letters_and_digits(bytes: &[u8]) -> Vec<u8> {
    if let Ok(text) = std::str::from_utf8(bytes)
        && memchr::memchr2(FULL_WIDTH_LEAD, TAG_LEAD, bytes).is_some()
    {
        let plain = |c: char| u8::try_from(plain_character(c)).unwrap_or(0);
        let plain: Vec<u8> = text.chars().map(plain).collect();
        return LETTERS_AND_DIGITS.values(&plain);
    }
    LETTERS_AND_DIGITS.values(bytes)
}

/// Applies ROT13 to a lower-case letter, and leaves any other byte alone.
pub(crate) fn rot13(byte: u8) -> u8 {
    if byte.is_ascii_lowercase() {
        (byte - b'a' + 13) % 26 + b'a'
    } else {
        byte
    }
}

/// Undoes URL encoding. Returns `None` if there is none.
pub(crate) fn percent_decoded(bytes: &[u8]) -> Option<Vec<u8>> {
    let is_code = |code: &[u8]| code.iter().all(u8::is_ascii_hexdigit);
    let mut signs = memchr::memchr_iter(b'%', bytes);
    signs.find(|at| bytes.get(at + 1..at + 3).is_some_and(is_code))?;
    Some(percent_encoding::percent_decode(bytes).collect())
}

/// Reads `&#65;`, `65 66`, `[65, 66]` and the like.
pub(crate) fn decimal_codes(bytes: &[u8]) -> Vec<u8> {
    let code = |digits: &[u8]| std::str::from_utf8(digits).ok()?.parse::<u8>().ok();
    let numbers = long_runs(bytes.iter().map(u8::is_ascii_digit), 1);
    numbers
        .into_iter()
        .filter_map(|number| code(&bytes[number]))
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
        // Most of these letters stand in ordinary words, which this tells sooner than parsing does.
        if !digits[1].is_ascii_hexdigit() {
            return None;
        }
        u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut codes = Vec::new();
    let mut letters = memchr::memchr2_iter(b'x', b'u', bytes).peekable();
    while let Some(letter) = letters.next() {
        let end = letters.peek().copied().unwrap_or(bytes.len());
        codes.extend(code(&bytes[letter + 1..end]));
    }
    codes
}

/// Returns what follows the header of a zip entry. The fixed part of the header must be present.
fn zip_entry_data(entry: &[u8]) -> &[u8] {
    let length_at = |at: usize| usize::from(u16::from_le_bytes([entry[at], entry[at + 1]]));
    let start = ZIP_HEADER_BYTES + length_at(ZIP_NAME_LENGTH_AT) + length_at(ZIP_EXTRA_LENGTH_AT);
    entry.get(start..).unwrap_or_default()
}

/// The first position, from `from` on, whose byte can begin a compressed stream there.
fn next_possible_header(bytes: &[u8], from: usize) -> Option<usize> {
    let rest = bytes.get(from..)?;
    let early = &rest[..ZLIB_SEARCH_BYTES.saturating_sub(from).min(rest.len())];
    let at =
        memchr::memchr3(0x1f, b'P', 0x78, early).or_else(|| memchr::memchr2(0x1f, b'P', rest))?;
    Some(from + at)
}

/// Decompresses every gzip, zlib and zip stream in the bytes.
pub(crate) fn inflated(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut from = 0;
    while let Some(position) = next_possible_header(bytes, from) {
        from = position + 1;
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
            _ => continue,
        };
        let room = MOST_INFLATED_BYTES.saturating_sub(plain.len() as u64);
        // An error is ignored, because a stream that is cut still gives what came before the cut.
        let _ = reader.take(room).read_to_end(&mut plain);
        // What one stream used is not read again, or many headers would cost the square of their number.
        let stream_end = bytes.len() - rest.len();
        from = from.max(stream_end);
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::{GzEncoder, ZlibEncoder};
    use proptest::prelude::*;

    use super::*;
    use crate::samples;

    #[test]
    fn the_alphabets_hold_what_their_names_say() {
        for byte in 0..=u8::MAX {
            let is_printable = byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            assert_eq!(PRINTABLE.has(byte), is_printable, "{byte}");
            let lower = Some(byte.to_ascii_lowercase()).filter(u8::is_ascii_alphanumeric);
            assert_eq!(letters_and_digits(&[byte]), lower.as_slice(), "{byte}");
        }
        assert_eq!(letters_and_digits("é Ａ-b".as_bytes()), b"ab");
        assert_eq!(letters_and_digits("é \u{e0041}-b".as_bytes()), b"ab");
    }

    #[test]
    fn lower_case_is_that_of_the_standard_library() {
        for text in ["Plain", "A — B’s é 密", "É AND \u{212a}", "ΟΔΟΣ ǅ"] {
            assert_eq!(lower_case(text), text.to_lowercase());
        }
    }

    #[test]
    fn gzip_is_inflated_anywhere_and_zlib_only_near_the_start() {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(b"secret").unwrap();
        let gzip = gzip.finish().unwrap();
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::best());
        zlib.write_all(b"secret").unwrap();
        let zlib = zlib.finish().unwrap();
        for padding in 0..40 {
            let before = &b"P x\x1f".repeat(10)[..padding];
            assert_eq!(inflated(&[before, &gzip, &gzip].concat()), b"secretsecret");
            let is_inflated = inflated(&[before, &zlib].concat()) == b"secret";
            assert_eq!(is_inflated, padding < ZLIB_SEARCH_BYTES, "{padding}");
        }
    }

    proptest! {
        #![proptest_config(samples::config())]

        #[test]
        fn printable_runs_are_those_of_a_plain_split(bytes in samples::around("Some ordinary words, enough for a few runs.")) {
            let is_noise = |byte: &u8| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace();
            let mut runs: Vec<_> = bytes.split(is_noise).collect();
            runs.retain(|run| run.len() >= SHORTEST_PRINTABLE_RUN);
            prop_assert_eq!(printable_runs(&bytes), runs.join(&b'\n'));
        }
    }
}
