//! Tells what JSON will take in memory, before it is parsed.

use crate::limits::{MIB, PARSED_BYTES};

/// A value's place in a list or an object, with the room that these keep for growing.
const PER_VALUE: usize = 100;
/// A member's key and its place in the index.
const PER_KEY: usize = 80;
/// A list or an object makes room for four values at once.
const PER_CONTAINER: usize = 300;

/// An estimate of the bytes that some JSON takes once parsed. It may be given the text in pieces.
#[derive(Debug, Clone, Copy, Default)]
pub struct JsonWeight {
    bytes: usize,
    is_in_text: bool,
    is_escaped: bool,
}

impl JsonWeight {
    pub fn of(json: &[u8]) -> Self {
        let mut weight = Self::default();
        weight.add(json);
        weight
    }

    pub fn add(&mut self, piece: &[u8]) {
        self.bytes += piece.len();
        for byte in piece {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_text = !self.is_in_text,
                b'\\' => self.is_escaped = self.is_in_text,
                _ if self.is_in_text => {}
                b',' => self.bytes += PER_VALUE,
                b':' => self.bytes += PER_KEY,
                b'[' | b'{' => self.bytes += PER_CONTAINER,
                _ => {}
            }
        }
    }

    /// Counts from nothing again, at the same place in the text.
    pub fn restart(&mut self) {
        self.bytes = 0;
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// Why `what` is refused, if it is past the limit.
    pub fn refusal(self, what: &str) -> Option<String> {
        (self.bytes > PARSED_BYTES).then(|| {
            format!(
                "{what} holds too many values; parsed, it is over the limit of {} MiB",
                PARSED_BYTES / MIB
            )
        })
    }

    /// Whether a text of this length is within the limit whatever it holds, and so need not be weighed.
    pub fn is_surely_light(length: usize) -> bool {
        length <= PARSED_BYTES / (PER_CONTAINER + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_within_a_text_weigh_only_their_bytes() {
        let json = br#""{[,:\",{\\""#;
        assert_eq!(JsonWeight::of(json).bytes(), json.len());
    }

    #[test]
    fn pieces_weigh_what_the_whole_does() {
        let json = br#"{"a\"{": ["\\", {"b": 1}]}"#;
        let mut weight = JsonWeight::default();
        json.chunks(1).for_each(|piece| weight.add(piece));
        let marks = 3 * PER_CONTAINER + 2 * PER_KEY + PER_VALUE;
        assert_eq!(weight.bytes(), json.len() + marks);
    }
}
