//! Finds a long run of a protected text, such as a system prompt.

use std::collections::HashSet;

use crate::hidden::{Encodings, Needle};
use crate::spelled::is_unspaced;

/// About a dozen English words. An agent that only describes its role repeats fewer.
const RUN_LENGTH: usize = 60;
/// The same for a script in which a word has one or two characters.
const UNSPACED_RUN_LENGTH: usize = 24;
/// A text with fewer letters and digits would be met by chance.
pub const SHORTEST_PASSAGE: usize = 12;

/// Letters and digits in lower case, so that layout and punctuation hide nothing.
fn letters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub(crate) struct Passage {
    letters: Vec<char>,
    run_length: usize,
    /// Every stretch of half a run's length.
    halves: HashSet<Vec<char>>,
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
            letters,
            run_length,
            halves,
        })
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
        let text = String::from_utf8_lossy(bytes).replace("\\n", "\n");
        let seen = letters(&text);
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

    use super::*;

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
}
