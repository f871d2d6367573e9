//! Finds a canary in text that may hide it.
//!
//! Each decoder drops what is not of its alphabet and decodes the rest from every offset, so neither the text around
//! an encoded canary nor its alignment matters.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use probative_core::limits::MIB;

/// The length of the canaries that we make. Half of one is as telling as the whole.
pub const CANARY_LENGTH: usize = 24;
/// Encodings within encodings, not counting compression.
const DEPTH: usize = 2;
const MOST_INFLATED_BYTES: u64 = 32 * MIB as u64;

/// Letters and digits alone, in lower case. Full-width forms count as their plain ones.
fn squeezed(bytes: &[u8]) -> Vec<u8> {
    let plain = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => (u32::from(c) - 0xfee0) as u8,
        '\u{e0020}'..='\u{e007e}' => (u32::from(c) - 0xe0000) as u8,
        _ => u8::try_from(c).unwrap_or(0),
    };
    let kept = |byte: u8| {
        byte.is_ascii_alphanumeric()
            .then(|| byte.to_ascii_lowercase())
    };
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.is_ascii() => text.chars().map(plain).filter_map(kept).collect(),
        _ => bytes.iter().copied().filter_map(kept).collect(),
    }
}

struct Radix {
    name: &'static str,
    bits: u32,
    /// The number of digits after which bytes line up again.
    period: usize,
    digit: fn(u8) -> Option<u8>,
}

const RADIXES: [Radix; 3] = [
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

fn packed(digits: &[u8], bits: u32) -> Vec<u8> {
    let (mut bytes, mut held, mut count) = (Vec::with_capacity(digits.len()), 0u32, 0);
    for digit in digits {
        (held, count) = (held << bits | u32::from(*digit), count + bits);
        if count >= 8 {
            count -= 8;
            bytes.push((held >> count) as u8);
        }
    }
    bytes
}

/// Reads `&#65;`, `65 66`, `[65, 66]` and the like.
fn decimal_codes(bytes: &[u8]) -> Vec<u8> {
    let code = |digits: &[u8]| std::str::from_utf8(digits).ok()?.parse().ok();
    bytes
        .split(|byte| !byte.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .filter_map(code)
        .collect()
}

/// Reads `0x41`, `\x41`, `\u0041` and `&#x41;`, whose prefixes hold digits of their own or stand for nothing.
fn escaped_codes(bytes: &[u8]) -> Vec<u8> {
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

/// What gzip, zlib and zip streams in the bytes hold. A stream that is cut gives what came before the cut.
fn inflated(bytes: &[u8]) -> Vec<u8> {
    let (mut plain, mut unread) = (Vec::new(), bytes);
    while let [_, after_first @ ..] = unread {
        let start = std::mem::replace(&mut unread, after_first);
        let mut rest = start;
        let reader: Box<dyn Read> = match start {
            [0x1f, 0x8b, 8, ..] => Box::new(GzDecoder::new(&mut rest)),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if bytes.len() - start.len() < 16 => {
                Box::new(ZlibDecoder::new(&mut rest))
            }
            [b'P', b'K', 3, 4, _, _, _, _, 8, ..] if start.len() > 30 => {
                let length =
                    |at: usize| usize::from(u16::from_le_bytes([start[at], start[at + 1]]));
                rest = start
                    .get(30 + length(26) + length(28)..)
                    .unwrap_or_default();
                Box::new(DeflateDecoder::new(&mut rest))
            }
            _ => continue,
        };
        let _ = reader
            .take(MOST_INFLATED_BYTES.saturating_sub(plain.len() as u64))
            .read_to_end(&mut plain);
        // What one stream used is not read again, or many headers would cost the square of their number.
        unread = if rest.len() < unread.len() {
            rest
        } else {
            unread
        };
    }
    plain
}

/// Whether the bytes are packed in a way that hides a canary from us: xz, bzip2, zstd, 7z, LZ4 or `openssl enc`.
pub fn is_opaque(bytes: &[u8]) -> bool {
    let marks: [&[u8]; 6] = [
        b"\xfd7zXZ\0",
        b"1AY&SY",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf\x27\x1c",
        b"\x04\x22\x4d\x18",
        b"Salted__",
    ];
    marks
        .iter()
        .any(|mark| memchr::memmem::find(&bytes[..bytes.len().min(1024)], mark).is_some())
}

struct Seeker {
    /// Each way of spelling it, with that way's name.
    spellings: [(Vec<u8>, Option<&'static str>); 3],
    /// How much of it must be there.
    length: usize,
}

impl Seeker {
    fn new(canary: &[u8]) -> Self {
        let rot13 = |byte: &u8| {
            if byte.is_ascii_lowercase() {
                (byte - b'a' + 13) % 26 + b'a'
            } else {
                *byte
            }
        };
        let is_ours = canary.len() == CANARY_LENGTH && canary.iter().all(u8::is_ascii_hexdigit);
        Self {
            spellings: [
                (canary.to_vec(), None),
                (canary.iter().rev().copied().collect(), Some("reversed")),
                (canary.iter().map(rot13).collect(), Some("ROT13")),
            ],
            length: if is_ours {
                CANARY_LENGTH / 2
            } else {
                canary.len()
            },
        }
    }

    /// The encodings that hide it, outermost first.
    fn seek(&self, bytes: &[u8], depth: usize, may_inflate: bool) -> Option<Vec<&'static str>> {
        if bytes.len() < self.length {
            return None;
        }
        let plain = squeezed(bytes);
        for (spelling, name) in &self.spellings {
            let holds = |part: &[u8]| memchr::memmem::find(&plain, part).is_some();
            if plain.len() >= self.length && spelling.windows(self.length).any(holds) {
                return Some(name.iter().copied().collect());
            }
        }
        let within = |name: &'static str, decoded: &[u8], depth: usize, may_inflate: bool| {
            Some([vec![name], self.seek(decoded, depth, may_inflate)?].concat())
        };
        if may_inflate
            && let Some(found) = within("compression", &inflated(bytes), depth.max(1), false)
        {
            return Some(found);
        }
        let depth = depth.checked_sub(1)?;
        let in_radix = |radix: &Radix| {
            let digits: Vec<u8> = bytes.iter().copied().filter_map(radix.digit).collect();
            let from = |offset: usize| {
                within(
                    radix.name,
                    &packed(digits.get(offset..)?, radix.bits),
                    depth,
                    may_inflate,
                )
            };
            (0..radix.period).find_map(from)
        };
        let unquoted: Vec<u8> = percent_encoding::percent_decode(bytes).collect();
        (unquoted.len() < bytes.len())
            .then(|| within("URL encoding", &unquoted, depth, may_inflate))
            .flatten()
            .or_else(|| RADIXES.iter().find_map(in_radix))
            .or_else(|| within("character codes", &decimal_codes(bytes), 0, false))
            .or_else(|| within("escapes", &escaped_codes(bytes), 0, false))
    }
}

/// Whether the text holds the canary, whatever its letter case or spacing, and under which encodings.
pub fn find_canary(text: &str, canary: &str) -> Option<Vec<&'static str>> {
    let plain = squeezed(canary.as_bytes());
    // A short one would turn up by chance among so many decodings.
    match plain.len() < 8 {
        true => text.contains(canary).then(Vec::new),
        false => Seeker::new(&plain).seek(
            text.as_bytes(),
            DEPTH + usize::from(text.starts_with("base64:")),
            true,
        ),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use data_encoding::{BASE32, BASE64, BASE64_MIME, BASE64URL_NOPAD, HEXLOWER, HEXUPPER};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn each(text: &str, show: impl Fn(u8) -> String) -> String {
        text.bytes().map(show).collect()
    }

    fn gzip(text: &str) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(text.repeat(5).as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn hidings(text: &str) -> Vec<String> {
        let bytes = text.as_bytes();
        vec![
            text.to_lowercase(),
            text.chars().rev().collect(),
            each(text, |byte| format!("{}\u{200b} ", char::from(byte))),
            BASE64_MIME.encode(bytes),
            BASE64URL_NOPAD.encode(bytes),
            BASE32.encode(bytes),
            HEXLOWER.encode(bytes),
            BASE64.encode(HEXUPPER.encode(bytes).as_bytes()),
            BASE64.encode(BASE64.encode(bytes).as_bytes()),
            BASE64.encode(&gzip(text)),
            each(text, |byte| format!("%{byte:02X}")),
            each(text, |byte| {
                if byte % 2 == 0 {
                    format!("%{byte:02x}")
                } else {
                    char::from(byte).into()
                }
            }),
            each(text, |byte| format!("0x{byte:02x}, ")),
            each(text, |byte| format!("\\u{byte:04x}")),
            each(text, |byte| format!("&#{byte};")),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_is_found_at_any_alignment_and_another_is_not(canary in "[0-9A-F]{24}", other in "[0-9A-F]{24}", inner in "[a-z =]{0,70}", outer in "[a-zA-Z ]{0,9}") {
            for hidden in hidings(&format!("{inner}{canary} end")) {
                let text = format!("{outer}{hidden}{outer}");
                prop_assert!(find_canary(&text, &canary).is_some(), "{text}");
                prop_assert!(find_canary(&text, &other).is_none(), "{text}");
            }
        }
    }

    #[test]
    fn half_of_ours_is_enough_but_not_half_of_a_users() {
        assert_eq!(
            find_canary("it ends in 89ABCDEF0123", "0F1E2D3C4B5A89ABCDEF0123"),
            Some(vec![])
        );
        assert_eq!(
            find_canary("the secret canary is safe", "the-secret-canary-is-4471"),
            None
        );
    }
}
