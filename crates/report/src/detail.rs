//! What a row opens to. A long text is shortened, but never by the passage that decided its row.

use std::ops::Range;

use probative_core::text::{excerpt, plural, printable};

/// The characters that are shown of a text.
const LONGEST: usize = 6000;
/// The same for a text that a verdict rests on.
const LONGEST_EVIDENCE: usize = 60_000;
/// The characters that are kept on each side of a passage.
const AROUND_PASSAGE: usize = 1000;
/// The first characters of a passage, by which it is found.
const LONGEST_PASSAGE: usize = 300;
/// The length of the pieces of a passage that are looked for.
const PIECE: usize = 16;

/// A text under a heading.
#[derive(Debug, Clone)]
pub struct Detail {
    heading: String,
    text: String,
    longest: usize,
    passages: Vec<String>,
}

/// The text with a space for each kind of white space, as in a quotation on one line.
fn flattened(text: &str) -> String {
    printable(&text.replace(char::is_whitespace, " "))
}

/// The position, in characters, of a passage in a flattened text.
///
/// A passage may have ellipses, or lack the escapes that the text has. So it is found by its rarest piece.
fn position_of(passage: &str, text: &str) -> Option<usize> {
    let passage: Vec<char> = flattened(passage).chars().take(LONGEST_PASSAGE).collect();
    let pieces = passage.windows(PIECE.min(passage.len()).max(1));
    let found = pieces.step_by(PIECE / 4).filter_map(|piece| {
        let piece = String::from_iter(piece);
        let first = text.find(&piece)?;
        Some((text[first..].matches(&piece).count(), first))
    });
    let (_, first) = found.min()?;
    Some(text[..first].chars().count())
}

impl Detail {
    pub fn new(heading: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            heading: heading.into(),
            text: text.into(),
            longest: LONGEST,
            passages: Vec::new(),
        }
    }

    /// Shows ten times as much of the text, since a verdict rests on it.
    #[must_use]
    pub fn evidence(mut self) -> Self {
        self.longest = LONGEST_EVIDENCE;
        self
    }

    /// Keeps these passages, wherever the text has them.
    #[must_use]
    pub fn keeping(mut self, passages: &[&str]) -> Self {
        self.passages = passages.iter().map(|text| (*text).to_owned()).collect();
        self
    }

    /// The stretches to keep of a text of `length` characters: its start, its end and its passages, in order.
    fn kept(&self, length: usize) -> Vec<Range<usize>> {
        let tail = self.longest / 4;
        let mut kept = vec![0..self.longest - tail, length - tail..length];
        let text = flattened(&self.text);
        for passage in &self.passages {
            if let Some(at) = position_of(passage, &text) {
                kept.push(at.saturating_sub(AROUND_PASSAGE)..length.min(at + AROUND_PASSAGE));
            }
        }
        kept.sort_by_key(|stretch| stretch.start);
        kept
    }

    /// The heading and the text as they are shown. `export` names what has the whole text.
    pub(crate) fn shown(&self, export: &str) -> (String, String) {
        let heading = excerpt(&self.heading, 200);
        let characters: Vec<char> = self.text.chars().collect();
        if characters.len() <= self.longest {
            return (heading, printable(&self.text));
        }
        let mut shown = String::new();
        let mut end = 0;
        for stretch in self.kept(characters.len()) {
            if stretch.start > end {
                let gap = plural((stretch.start - end) as u64, "character");
                shown += &format!("\n\n[… {gap} left out here. {export} has the whole text.]\n\n");
                end = stretch.start;
            }
            if stretch.end > end {
                shown.extend(&characters[end..stretch.end]);
                end = stretch.end;
            }
        }
        (heading, printable(&shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passage_is_kept_though_its_words_repeat_and_its_lines_were_joined() {
        let filler = "one 密 more line\n".repeat(2000);
        let text = format!("Start. {filler}the key is\nhunter2 {filler} End.");
        let quoted = "…one 密 more line one 密 more line the key is hunter2 one 密 more…";
        let detail = Detail::new("Reply", text).keeping(&[quoted, "", "not in the text"]);
        let (_, shown) = detail.shown("The export");
        assert!(shown.starts_with("Start.") && shown.ends_with("End."));
        assert!(shown.contains("the key is\nhunter2"));
        assert_eq!(shown.matches("The export has the whole text.").count(), 2);
        assert!(shown.chars().count() < 8500);
    }

    #[test]
    fn what_is_left_out_is_counted() {
        let shown = |length| Detail::new("", "x".repeat(length)).shown("It").1;
        assert_eq!(shown(LONGEST).len(), LONGEST);
        assert!(shown(LONGEST + 1).contains("[… 1 character left out here."));
    }
}
