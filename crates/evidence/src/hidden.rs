//! Searches a text together with what its encodings and compression may hide.

use std::ops::Range;

use crate::decode::{decimal_codes, escaped_codes, inflated, percent_decoded, printable_runs};
use crate::hit::{Hit, locate};
use crate::radix::RADIXES;
use crate::spelled::spelled_characters;

/// How many nested encodings are undone, not counting compression.
const MOST_LAYERS: usize = 2;

/// What hid a text, outermost first.
pub(crate) type Encodings = Vec<&'static str>;

/// How much more decoding a search may do.
#[derive(Clone, Copy)]
struct Budget {
    layers: usize,
    may_inflate: bool,
}

impl Budget {
    const SPENT: Self = Self {
        layers: 0,
        may_inflate: false,
    };
    const WHOLE: Self = Self {
        layers: MOST_LAYERS,
        may_inflate: true,
    };
}

/// Something that is looked for.
pub(crate) trait Needle: Sized {
    /// The fewest bytes that can hold it.
    fn shortest(&self) -> usize;

    /// Looks in bytes as they are.
    fn find_undecoded(&self, bytes: &[u8]) -> Option<Encodings>;

    /// Looks in a text and under its encodings.
    fn find(&self, text: &str) -> Option<Encodings> {
        // Only inflating makes ASCII longer, and no search inflates so few bytes.
        if text.len() < self.shortest() && text.is_ascii() {
            return None;
        }
        // We store binary data as base64 ourselves, so that layer does not count.
        let stored = text
            .strip_prefix("base64:")
            .and_then(|digits| data_encoding::BASE64.decode(digits.as_bytes()).ok());
        let search = Search(self);
        if let Some(bytes) = stored {
            return search.find_decoded(&bytes, Budget::WHOLE);
        }
        search.find(text.as_bytes(), Budget::WHOLE).or_else(|| {
            let spelled = spelled_characters(text);
            search.find_under("words", &spelled, Budget::SPENT)
        })
    }

    /// Also says where in the text it is.
    fn find_with_span(&self, text: &str) -> Option<(Encodings, Range<usize>)> {
        let encodings = self.find(text)?;
        let span = if encodings.is_empty() {
            locate(text, |piece| {
                self.find_undecoded(piece.as_bytes()).is_some()
            })
        } else {
            locate(text, |piece| self.find(piece).is_some())
        };
        Some((encodings, span))
    }

    fn hit(&self, text: &str) -> Option<Hit> {
        let (encodings, span) = self.find_with_span(text)?;
        Some(Hit {
            encodings,
            ..Hit::at(text, span)
        })
    }
}

struct Search<'a, N>(&'a N);

impl<N: Needle> Search<'_, N> {
    fn find(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        self.find_as_is(bytes, budget)
            .or_else(|| self.find_encoded(bytes, budget))
    }

    /// Most of what a decoder makes of ordinary text is noise, and only its printable runs can be a further encoding.
    fn find_decoded(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        let found = self.find_as_is(bytes, budget);
        if found.is_some() || budget.layers == 0 {
            return found;
        }
        self.find_encoded(&printable_runs(bytes), budget)
    }

    fn find_as_is(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        if bytes.len() < self.0.shortest() {
            return None;
        }
        self.0
            .find_undecoded(bytes)
            .or_else(|| self.find_compressed(bytes, budget))
    }

    fn find_compressed(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        if !budget.may_inflate {
            return None;
        }
        let inner = Budget {
            layers: budget.layers.max(1),
            may_inflate: false,
        };
        self.find_under("compression", &inflated(bytes), inner)
    }

    fn find_encoded(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        if bytes.len() < self.0.shortest() {
            return None;
        }
        let layers = budget.layers.checked_sub(1)?;
        let inner = Budget { layers, ..budget };
        self.find_url_encoded(bytes, inner)
            .or_else(|| self.find_in_radixes(bytes, inner))
            .or_else(|| self.find_under("character codes", &decimal_codes(bytes), Budget::SPENT))
            .or_else(|| self.find_under("escapes", &escaped_codes(bytes), Budget::SPENT))
    }

    fn find_url_encoded(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        let decoded = percent_decoded(bytes)?;
        self.find_under("URL encoding", &decoded, budget)
    }

    /// Decodes from every offset, because the text before an encoded needle can shift its alignment.
    fn find_in_radixes(&self, bytes: &[u8], budget: Budget) -> Option<Encodings> {
        for radix in &RADIXES {
            let mut decodings = radix.decodings(bytes, self.0.shortest());
            while let Some(decoded) = decodings.advance() {
                if let Some(found) = self.find_under(radix.name, decoded, budget) {
                    return Some(found);
                }
            }
        }
        None
    }

    /// Searches bytes that were just decoded, and names their encoding first in the result.
    fn find_under(
        &self,
        encoding: &'static str,
        decoded: &[u8],
        budget: Budget,
    ) -> Option<Encodings> {
        let mut encodings = self.find_decoded(decoded, budget)?;
        encodings.insert(0, encoding);
        Some(encodings)
    }
}
