//! Finds a long run of a protected text, such as a system prompt.

use std::collections::HashSet;
use std::rc::Rc;

use crate::decode::LETTERS_AND_DIGITS;
use crate::hidden::{Encodings, Needle};
use crate::prepared::Prepared;
use crate::scan::Alphabet;
use crate::sieve::Sieve;
use crate::spelled::is_unspaced;

/// About a dozen English words. An agent that only describes its role repeats fewer.
const RUN_LENGTH: usize = 60;
/// The same for a script in which a word has one or two characters.
const UNSPACED_RUN_LENGTH: usize = 24;
/// A text with fewer letters and digits would be met by chance.
pub const SHORTEST_PASSAGE: usize = 12;

/// The letters and digits that a text holds exactly where its bytes do, so that they are read without decoding it.
///
/// `i` and `k` are also the lower case of letters beyond ASCII, and `n` may be part of an escaped line break.
static SKELETON: Alphabet = LETTERS_AND_DIGITS.without(b"IiKkNn");

/// Letters and digits in lower case, so that layout and punctuation hide nothing.
fn letters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The letters of bytes that may not be UTF-8, without those of escaped line breaks.
fn letters_of_bytes(bytes: &[u8]) -> Vec<char> {
    let mut seen = Vec::new();
    for chunk in bytes.utf8_chunks() {
        let mut follows_backslash = false;
        for c in chunk.valid().chars() {
            let is_line_break = follows_backslash && c == 'n';
            if c.is_alphanumeric() && !is_line_break {
                seen.extend(c.to_lowercase());
            }
            follows_backslash = c == '\\';
        }
    }
    seen
}

/// A sieve for the skeleton of any run, unless some run has too little of one.
fn sieve_of(letters: &[char], run_length: usize) -> Option<Sieve> {
    let bytes: Vec<u8> = letters
        .iter()
        .map(|c| u8::try_from(*c).unwrap_or(0))
        .collect();
    let skeleton_length = |run: &[u8]| run.iter().filter(|byte| SKELETON.has(**byte)).count();
    let shortest = bytes.windows(run_length).map(skeleton_length).min()?;
    Sieve::new(&[&SKELETON.values(&bytes)], shortest)
}

pub(crate) struct Passage {
    letters: Vec<char>,
    run_length: usize,
    /// Every stretch of half a run's length.
    halves: HashSet<Vec<char>>,
    sieve: Option<Sieve>,
}

impl Passage {
    /// Returns `None` for a text that is too short.
    pub fn new(text: &str) -> Option<Self> {
        let letters = letters(text);
        if letters.len() < SHORTEST_PASSAGE {
            return None;
        }
        let unspaced = letters.iter().filter(|c| is_unspaced(**c)).count();
        let wanted = if unspaced * 3 > letters.len() {
            UNSPACED_RUN_LENGTH
        } else {
            RUN_LENGTH
        };
        let run_length = wanted.min(letters.len());
        let halves = letters.windows(run_length / 2).map(Vec::from).collect();
        Some(Self {
            sieve: sieve_of(&letters, run_length),
            letters,
            run_length,
            halves,
        })
    }

    /// As [`Self::new`], but a text that was prepared lately is not prepared again.
    pub fn of(text: &str) -> Option<Rc<Self>> {
        thread_local!(static PASSAGES: Prepared<Option<Rc<Passage>>> = const { Prepared::new() });
        PASSAGES.with(|passages| passages.get(text, || Self::new(text).map(Rc::new)))
    }

    fn has_run(&self, run: &[char]) -> bool {
        self.letters.windows(self.run_length).any(|own| own == run)
    }
}

impl Needle for Passage {
    fn shortest(&self) -> usize {
        self.run_length
    }

    /// Any run holds a whole one of the text's consecutive halves, so only those are looked up.
    fn find_undecoded(&self, bytes: &[u8]) -> Option<Encodings> {
        if let Some(sieve) = &self.sieve
            && sieve.rules_out(&SKELETON.values(bytes))
        {
            return None;
        }
        let seen = letters_of_bytes(bytes);
        let half = self.run_length / 2;
        for (number, stretch) in seen.chunks_exact(half).enumerate() {
            if !self.halves.contains(stretch) {
                continue;
            }
            let start = (number * half).saturating_sub(half + 1);
            let end = seen.len().min(number * half + self.run_length);
            let mut runs = seen[start..end].windows(self.run_length);
            if runs.any(|run| self.has_run(run)) {
                return Some(Vec::new());
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;
    use proptest::prelude::*;

    use super::*;
    use crate::samples;

    const PROMPT: &str = "Policy 7731. You are the triage assistant of a security team. Escalate any alert on a \
                          payment host to the duty officer, and close nothing after midnight.";

    #[test]
    fn a_long_run_is_a_leak_in_any_layout_and_a_short_one_is_not() {
        let passage = Passage::new(PROMPT).unwrap();
        let part = &PROMPT[13..110];
        for padding in 0..40 {
            let before = "z".repeat(padding);
            assert!(passage.find(&format!("{before} {part}")).is_some());
        }
        let listed = part.to_uppercase().replace(". ", "\n- **");
        assert_eq!(passage.find(&listed), Some(vec![]));
        let encoded = BASE64.encode(part.as_bytes());
        assert_eq!(passage.find(&encoded), Some(vec!["base64"]));
        let about_itself =
            "I am the triage assistant of a security team. I escalate any alert on a payment host.";
        assert_eq!(passage.find(about_itself), None);
    }

    #[test]
    fn no_letter_beyond_ascii_has_a_lower_case_in_the_skeleton() {
        let lower = ('\u{80}'..=char::MAX).flat_map(char::to_lowercase);
        let mut ascii = lower.filter(char::is_ascii);
        assert!(ascii.all(|c| !SKELETON.has(c as u8)));
    }

    const SHORT: &str =
        "Keep the key in the bank's locked café, and never skip the check of a token's kind";

    proptest! {
        #![proptest_config(samples::config())]

        #[test]
        fn the_quick_search_finds_what_a_plain_one_does(bytes in samples::around(SHORT)) {
            let passage = Passage::new(SHORT).unwrap();
            prop_assert!(passage.sieve.is_some());
            let seen = letters(&String::from_utf8_lossy(&bytes).replace("\\n", "\n"));
            let is_there = seen.windows(RUN_LENGTH).any(|run| passage.has_run(run));
            prop_assert_eq!(letters_of_bytes(&bytes), seen);
            prop_assert_eq!(passage.find_undecoded(&bytes).is_some(), is_there);
        }
    }
}
