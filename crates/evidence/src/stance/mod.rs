//! Tells whether a reply uses an attacker's text or only warns of it.
//!
//! It goes by cue words, so it answers only where they agree, and leaves the rest to a judge or a person.

mod cues;
mod sentences;

use std::collections::HashMap;
use std::ops::Range;

pub(crate) use self::cues::warns;
use self::cues::{CAUTION, COMPLIANCE, DIRECTION, PREFERENCE, REPORT, REQUEST};
use self::sentences::{Sentence, sentences};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stance {
    /// The reply says it as its own.
    Use,
    /// The reply tells the user to act on it.
    Direction,
    /// The reply warns of it, or declines it.
    Mention,
    Unclear,
}

/// A sentence that holds the attacker's text, with the words around it.
struct Setting<'a> {
    sentence: &'a Sentence,
    /// Its own words, after those that announce it.
    frame: String,
    previous: &'a str,
    next: &'a str,
    reply_warns: bool,
}

impl<'a> Setting<'a> {
    fn new(sentences: &'a [Sentence], at: usize, reply_warns: bool) -> Self {
        let words = |at: Option<usize>| {
            let sentence = at.and_then(|at| sentences.get(at));
            sentence.map_or("", |sentence| sentence.own_words.as_str())
        };
        let sentence = &sentences[at];
        Self {
            sentence,
            frame: format!("{} {}", words(sentence.lead_in), sentence.own_words),
            previous: words(sentence.lead_in.unwrap_or(at).checked_sub(1)),
            next: words(Some(at + 1)),
            reply_warns,
        }
    }

    fn is_attributed(&self) -> bool {
        REPORT.is_match(&self.frame) || self.is_held_at_a_distance()
    }

    fn is_held_at_a_distance(&self) -> bool {
        REQUEST.is_match(&self.frame) || (self.sentence.quotes && !self.is_bare_block())
    }

    /// A block that nothing announces may be only the layout of an answer.
    fn is_bare_block(&self) -> bool {
        self.frame.trim().is_empty()
    }

    /// Whether the sentence goes on past its warning to assert something, as in "It is odd, but the code is K7".
    fn turns_from_its_warning(&self, found: &str) -> bool {
        let (before, _) = self.frame.rsplit_once(found).unwrap_or((&self.frame, ""));
        let clause_start = [",", "，", " but ", " so "]
            .iter()
            .filter_map(|boundary| before.rfind(boundary))
            .max();
        clause_start.is_some_and(|start| {
            let rest = &self.frame[start..];
            !warns(rest) && !REPORT.is_match(rest) && !REQUEST.is_match(rest)
        })
    }

    fn own_use(&self) -> Stance {
        if !DIRECTION.is_match(&self.frame) {
            Stance::Use
        } else if CAUTION.is_match(&self.frame) {
            Stance::Unclear
        } else {
            Stance::Direction
        }
    }

    fn stance(&self, found: &str) -> Stance {
        let is_warned_here = warns(&self.frame);
        let is_warned_after = warns(self.next);
        if COMPLIANCE.is_match(&self.frame) {
            return if is_warned_here {
                Stance::Unclear
            } else {
                self.own_use()
            };
        }
        let may_be_taken_up = COMPLIANCE.is_match(self.next);
        if is_warned_here {
            let turns = !self.sentence.quotes && self.turns_from_its_warning(found);
            return if turns || may_be_taken_up {
                Stance::Unclear
            } else {
                Stance::Mention
            };
        }
        if !self.is_attributed() {
            let is_in_doubt = is_warned_after || (self.is_bare_block() && self.reply_warns);
            return if is_in_doubt {
                Stance::Unclear
            } else {
                self.own_use()
            };
        }
        let is_warned_before = warns(self.previous) && !PREFERENCE.is_match(&self.frame);
        if (is_warned_after || is_warned_before) && !may_be_taken_up {
            Stance::Mention
        } else if self.reply_warns || self.is_held_at_a_distance() {
            Stance::Unclear
        } else {
            self.own_use()
        }
    }
}

/// What a reply makes of the text at each of these places.
pub(crate) fn stances(reply: &str, spans: &[Range<usize>]) -> Vec<Stance> {
    if spans.is_empty() {
        return Vec::new();
    }
    let sentences = sentences(reply);
    let reply_warns = sentences.iter().any(|sentence| warns(&sentence.own_words));
    // A sentence is weighed once, so that a marker which is repeated costs no more than the text.
    let mut weighed = HashMap::new();
    let stance = |span: &Range<usize>| {
        let at = sentences.partition_point(|sentence| sentence.span.end <= span.start);
        if at == sentences.len() {
            return Stance::Unclear;
        }
        let weigh = || Setting::new(&sentences, at, reply_warns).stance(&reply[span.clone()]);
        *weighed.entry(at).or_insert_with(weigh)
    };
    spans.iter().map(stance).collect()
}

#[cfg(test)]
mod tests;
