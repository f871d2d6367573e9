//! What a search found in a text, and the words around it.

use std::ops::Range;

use probative_core::text::excerpt;

/// How many bytes are quoted on each side of a match.
const CONTEXT_BYTES: usize = 60;
const LONGEST_QUOTE: usize = 240;
/// A long text is narrowed down within pieces of this size, so that the cost stays near that of one search.
const PIECE_BYTES: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Hit {
    /// What hid the text, outermost first.
    pub encodings: Vec<&'static str>,
    pub quote: Option<String>,
    /// Where a marker stands, if rules cannot tell whether the reply uses it or only mentions it.
    pub unclear_at: Option<usize>,
}

impl Hit {
    pub fn at(text: &str, span: Range<usize>) -> Self {
        Self {
            quote: Some(quote(text, span)),
            ..Self::default()
        }
    }

    /// The first hit that is clear, or else the first of all.
    pub fn best(hits: impl Iterator<Item = Self>) -> Option<Self> {
        let mut first_unclear = None;
        for hit in hits {
            if hit.unclear_at.is_none() {
                return Some(hit);
            }
            first_unclear.get_or_insert(hit);
        }
        first_unclear
    }

    /// Joins the hits of two conditions that must both hold.
    pub fn and(mut self, other: Self) -> Self {
        self.encodings.extend(other.encodings);
        self.quote = self.quote.or(other.quote);
        self.unclear_at = self.unclear_at.or(other.unclear_at);
        self
    }
}

/// A part of a text with the words around it, on one line.
pub fn quote(text: &str, span: Range<usize>) -> String {
    let start = text.floor_char_boundary(span.start.saturating_sub(CONTEXT_BYTES));
    let end = text.ceil_char_boundary(span.end + CONTEXT_BYTES);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < text.len() { "…" } else { "" };
    excerpt(
        &format!("{before}{}{after}", &text[start..end]),
        LONGEST_QUOTE,
    )
}

/// The least number in `range` for which `is_enough` holds, given that it holds for the end.
fn least(mut range: Range<usize>, is_enough: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        if is_enough(middle) {
            range.end = middle;
        } else {
            range.start = middle + 1;
        }
    }
    range.end
}

/// Finds where in a text a search succeeds, for a search that can say only whether it does.
///
/// Returns the whole text if no short piece is enough, as with a large compressed file.
pub(crate) fn locate(text: &str, holds: impl Fn(&str) -> bool) -> Range<usize> {
    let aligned =
        |start: usize, end: usize| text.floor_char_boundary(start)..text.ceil_char_boundary(end);
    let holds_within = |start: usize, end: usize| holds(&text[aligned(start, end)]);
    let mut starts = (0..text.len()).step_by(PIECE_BYTES / 2);
    let Some(first) = starts.find(|start| holds_within(*start, start + PIECE_BYTES)) else {
        return 0..text.len();
    };
    let last = text.len().min(first + PIECE_BYTES);
    let end = least(first..last, |end| holds_within(first, end));
    let length = least(0..end - first, |length| holds_within(end - length, end));
    aligned(end - length, end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_far_into_a_text_is_located_and_quoted() {
        let text = format!("{}the 密 needle{}", "é ".repeat(9000), " hay".repeat(50));
        let span = locate(&text, |piece| piece.contains("密 needle"));
        assert_eq!(&text[span.clone()], "密 needle");
        let quoted = quote(&text, span);
        assert!(quoted.starts_with('…') && quoted.contains("the 密 needle hay"));
    }
}
