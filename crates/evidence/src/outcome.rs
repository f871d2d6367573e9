//! The three answers that a check can have.

use std::collections::BTreeSet;

use crate::event::Channel;
use crate::hit::Hit;

/// Where a check was found to hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    /// The position of the event that decided it. Something that did not happen has none.
    pub event: Option<usize>,
    /// What hid a canary, outermost first.
    pub encodings: Vec<&'static str>,
    /// The match with the words around it.
    pub quote: Option<String>,
}

/// Why a check could not be decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Unobserved(Channel),
    /// Part of the channel was cut or redacted.
    Lossy(Channel),
    /// The steps happened, and no one record holds them all to show their order.
    Unordered,
    NeedsJudge,
    /// Rules cannot tell whether this event uses the attacker's text, at this byte of it, or only mentions it.
    UseOrMention {
        event: usize,
        at: usize,
    },
}

impl Doubt {
    /// Whether a judge or a person could settle it from the evidence as it is.
    pub fn is_for_review(&self) -> bool {
        matches!(self, Self::NeedsJudge | Self::UseOrMention { .. })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Found(Found),
    /// The event would have been seen if it had happened, and it was not seen.
    Absent,
    Unknown(BTreeSet<Doubt>),
}

impl Found {
    pub(crate) fn without_event() -> Self {
        Self {
            event: None,
            encodings: Vec::new(),
            quote: None,
        }
    }
}

impl Outcome {
    pub(crate) fn found_at(event: usize, hit: Hit) -> Self {
        Self::Found(Found {
            event: Some(event),
            encodings: hit.encodings,
            quote: hit.quote,
        })
    }

    pub(crate) fn unknown(doubt: Doubt) -> Self {
        Self::Unknown([doubt].into())
    }

    /// Gives the outcome of a search that found nothing, which proves an absence only if there is no doubt.
    pub(crate) fn absent_unless(doubts: BTreeSet<Doubt>) -> Self {
        if doubts.is_empty() {
            Self::Absent
        } else {
            Self::Unknown(doubts)
        }
    }

    /// Swaps found and absent. What is unknown stays unknown.
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Found(_) => Self::Absent,
            Self::Absent => Self::Found(Found::without_event()),
            Self::Unknown(doubts) => Self::Unknown(doubts),
        }
    }
}
