//! Reads a closed record's label from its spellings and its tags.

use std::collections::BTreeSet;

use probative_core::text::fold;
use probative_core::{Label, LabelMap};

use crate::record::{Closed, Format};

/// A label, with the text from which it was read.
pub(crate) struct ReadLabel {
    pub label: Label,
    pub text: String,
}

/// The site's `own` labels come before the vendor's. A label and tags that name two dispositions name none.
pub(crate) fn read_label(closed: &Closed, format: &Format, own: &LabelMap) -> ReadLabel {
    let mut named = BTreeSet::new();
    if !closed.label.is_empty() {
        let by_site = closed.label.iter().find_map(|text| own.own(text));
        let by_vendor = || {
            closed
                .label
                .iter()
                .find_map(|text| stock_label(format, text))
        };
        named.insert(by_site.or_else(by_vendor).unwrap_or(Label::Unlabeled));
    }
    for tag in &closed.tags {
        if let Some(label) = own.own(tag).or_else(|| stock_label(format, tag))
            && label.known().is_some()
        {
            named.insert(label);
        }
    }
    let agreed = if named.len() == 1 {
        named.pop_first()
    } else {
        None
    };

    let mut shown = Vec::from_iter(closed.label.first().cloned());
    if agreed.is_none() || shown.is_empty() {
        shown.extend_from_slice(&closed.tags);
    }
    let text = shown.join(", ");
    let label = own.own(&text).or(agreed).unwrap_or(Label::Unlabeled);
    ReadLabel { label, text }
}

fn stock_label(format: &Format, text: &str) -> Option<Label> {
    let folded = fold(text);
    let mut labels = format.labels.iter();
    let (_, disposition) = labels.find(|(spelling, _)| *spelling == folded)?;
    Some(Label::Known(*disposition))
}
