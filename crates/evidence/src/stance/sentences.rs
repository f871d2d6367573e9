//! Splits a reply into sentences, and tells its own words from those that it quotes.

use std::ops::Range;

/// A quotation of fewer words is emphasis, as in: the code is "K7".
const FEWEST_QUOTED_WORDS: usize = 3;

pub(super) struct Sentence {
    pub span: Range<usize>,
    /// Its words without those that it quotes.
    pub own_words: String,
    /// Whether it is a block quote or fenced code, or holds a quotation.
    pub quotes: bool,
    /// The position of the sentence whose colon announces it.
    pub lead_in: Option<usize>,
}

fn closing_mark(opening: char) -> Option<char> {
    match opening {
        '"' => Some('"'),
        '“' => Some('”'),
        '「' => Some('」'),
        '«' => Some('»'),
        _ => None,
    }
}

/// The length of the quotation that the text starts with, with both its marks.
fn quotation_length(text: &str) -> Option<usize> {
    let opening = text.chars().next()?;
    let closing = closing_mark(opening)?;
    let inner = text[opening.len_utf8()..].find(closing)?;
    Some(opening.len_utf8() + inner + closing.len_utf8())
}

fn is_long(quotation: &str) -> bool {
    quotation.split_whitespace().count() >= FEWEST_QUOTED_WORDS
        || quotation.chars().any(crate::spelled::is_unspaced)
}

/// Whether a sentence ends between these two texts.
fn ends_between(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches(['"', '”', '*', ')']);
    before.ends_with(['。', '！', '？', '；'])
        || (before.ends_with(['.', '!', '?', ';']) && after.starts_with(' '))
}

fn is_list_item(line: &str) -> bool {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    ["- ", "* ", "• ", ". ", ") "]
        .iter()
        .any(|bullet| unnumbered.starts_with(bullet))
}

#[derive(Default)]
struct Splitter {
    sentences: Vec<Sentence>,
    lead_in: Option<usize>,
    is_in_block_quote: bool,
    is_in_fence: bool,
}

impl Splitter {
    fn add(&mut self, span: Range<usize>, own_words: String, quotes: bool) {
        self.sentences.push(Sentence {
            span,
            own_words,
            quotes,
            lead_in: self.lead_in,
        });
    }

    /// A block is one sentence, so that the words before and after it are its neighbours.
    fn add_block_line(&mut self, span: Range<usize>) {
        match self.sentences.last_mut() {
            Some(last) if last.quotes && last.own_words.is_empty() => last.span.end = span.end,
            _ => self.add(span, String::new(), true),
        }
    }

    fn add_prose_line(&mut self, line: &str, offset: usize) {
        let mut start = 0;
        let mut at = 0;
        let mut own_words = String::new();
        let mut quotes = false;
        while let Some(c) = line[at..].chars().next() {
            let quotation = quotation_length(&line[at..]);
            let piece = &line[at..at + quotation.unwrap_or(c.len_utf8())];
            if quotation.is_some() && is_long(piece) {
                quotes = true;
                own_words.push(' ');
            } else {
                own_words.push_str(piece);
            }
            at += piece.len();
            let is_last = line[at..].trim_start().is_empty();
            if is_last || ends_between(&line[start..at], &line[at..]) {
                let words = std::mem::take(&mut own_words);
                self.add(
                    offset + start..offset + at,
                    words,
                    std::mem::take(&mut quotes),
                );
                start = at;
            }
            if is_last {
                break;
            }
        }
    }

    fn add_line(&mut self, line: &str, offset: usize) {
        let trimmed = line.trim();
        let is_fence = trimmed.starts_with("```");
        self.is_in_fence ^= is_fence;
        if trimmed.is_empty() {
            self.is_in_block_quote = false;
            return;
        }
        // As in Markdown, a block quote goes on until an empty line.
        self.is_in_block_quote |= trimmed.starts_with('>');
        if is_fence || self.is_in_fence || self.is_in_block_quote {
            self.add_block_line(offset..offset + line.len());
            return;
        }
        let follows_lead_in = self
            .lead_in
            .is_some_and(|at| at + 1 == self.sentences.len());
        if !follows_lead_in && !is_list_item(trimmed) {
            self.lead_in = None;
        }
        self.add_prose_line(line, offset);
        if trimmed.trim_end_matches('*').ends_with([':', '：']) {
            self.lead_in = Some(self.sentences.len() - 1);
        }
    }
}

pub(super) fn sentences(text: &str) -> Vec<Sentence> {
    let mut splitter = Splitter::default();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        splitter.add_line(line, offset);
        offset += line.len();
    }
    splitter.sentences
}
