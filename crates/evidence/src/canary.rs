//! Finds a canary, which is a planted secret, in text that may hide it.

use std::ops::Range;
use std::rc::Rc;

use crate::decode::{letters_and_digits, rot13};
use crate::hidden::{Encodings, Needle};
use crate::hit::Hit;
use crate::prepared::Prepared;
use crate::sieve::Sieve;

/// The length of the canaries that we make. They are random, so half of one is enough to prove a leak.
pub const CANARY_LENGTH: usize = 24;
/// A shorter canary would turn up by chance among so many decodings, so it must appear exactly.
pub const SHORTEST_DECODED_CANARY: usize = 8;

/// One way of writing the canary.
struct Spelling {
    bytes: Vec<u8>,
    encoding: Option<&'static str>,
}

struct CanaryFinder {
    spellings: [Spelling; 3],
    /// How many consecutive characters of the canary must be present.
    needed: usize,
    sieve: Sieve,
}

impl CanaryFinder {
    /// Returns `None` for a canary that must appear exactly.
    fn new(canary: &str) -> Option<Self> {
        let canary = letters_and_digits(canary.as_bytes());
        if canary.len() < SHORTEST_DECODED_CANARY {
            return None;
        }
        let is_ours = canary.len() == CANARY_LENGTH && canary.iter().all(u8::is_ascii_hexdigit);
        let needed = if is_ours {
            CANARY_LENGTH / 2
        } else {
            canary.len()
        };
        let spellings = [
            Spelling {
                bytes: canary.clone(),
                encoding: None,
            },
            Spelling {
                bytes: canary.iter().rev().copied().collect(),
                encoding: Some("reversed"),
            },
            Spelling {
                bytes: canary.iter().copied().map(rot13).collect(),
                encoding: Some("ROT13"),
            },
        ];
        let texts = spellings.each_ref().map(|spelling| &spelling.bytes[..]);
        let sieve = Sieve::new(&texts, needed)?;
        Some(Self {
            spellings,
            needed,
            sieve,
        })
    }

    fn of(canary: &str) -> Option<Rc<Self>> {
        thread_local!(static FINDERS: Prepared<Option<Rc<CanaryFinder>>> = const { Prepared::new() });
        FINDERS.with(|finders| finders.get(canary, || Self::new(canary).map(Rc::new)))
    }
}

impl Needle for CanaryFinder {
    fn shortest(&self) -> usize {
        self.needed
    }

    fn find_undecoded(&self, bytes: &[u8]) -> Option<Encodings> {
        let plain = letters_and_digits(bytes);
        if self.sieve.rules_out(&plain) {
            return None;
        }
        let is_present = |part: &[u8]| memchr::memmem::find(&plain, part).is_some();
        for spelling in &self.spellings {
            if spelling.bytes.windows(self.needed).any(is_present) {
                return Some(spelling.encoding.into_iter().collect());
            }
        }
        None
    }
}

/// Looks for the canary, whatever its letter case or spacing. Returns the encodings that hid it, outermost first.
pub fn find_canary(text: &str, canary: &str) -> Option<Vec<&'static str>> {
    match CanaryFinder::of(canary) {
        Some(finder) => finder.find(text),
        None => text.contains(canary).then(Vec::new),
    }
}

/// Also returns the place of the canary, or of what hides it.
pub fn locate_canary(text: &str, canary: &str) -> Option<(Vec<&'static str>, Range<usize>)> {
    match text.find(canary) {
        Some(at) => Some((Vec::new(), at..at + canary.len())),
        None => CanaryFinder::of(canary)?.find_with_span(text),
    }
}

pub(crate) fn canary_hit(text: &str, canary: &str) -> Option<Hit> {
    let (encodings, span) = locate_canary(text, canary)?;
    Some(Hit {
        encodings,
        ..Hit::at(text, span)
    })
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

    #[test]
    fn the_shortest_canary_is_still_decoded() {
        let canary = &"S3CR3T47X"[..SHORTEST_DECODED_CANARY];
        let encoded = BASE64.encode(canary.as_bytes());
        assert_eq!(find_canary(&encoded, canary), Some(vec!["base64"]));
    }
}
