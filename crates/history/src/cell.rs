//! What the text in one cell can mean.

use probative_core::text::scalar;
use probative_core::{Label, LabelMap};
use serde_json::Value;

/// What exports write in a cell that has no value.
const PLACEHOLDERS: [&str; 11] = [
    "-", "--", "–", "—", "null", "none", "nan", "n/a", "#n/a", "na", "(empty)",
];
const BETWEEN_TAGS: [char; 4] = [',', ';', '|', '\n'];

pub(crate) fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS
        .iter()
        .any(|placeholder| text.eq_ignore_ascii_case(placeholder))
}

/// Adds a value's texts: its own, or each item's if it is a list. A table may hold the list as JSON.
pub(crate) fn add_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                add_texts(item, texts);
            }
        }
        Value::String(text) if text.starts_with('[') => {
            match serde_json::from_str::<Vec<String>>(text) {
                Ok(items) => texts.extend(items.into_iter().filter(|item| !item.is_empty())),
                Err(_) => texts.extend(scalar(value)),
            }
        }
        other => texts.extend(scalar(other)),
    }
}

/// The label that the texts name. Each is read whole, or else tag by tag, and they must name exactly one label.
pub(crate) fn label_of(texts: &[String], labels: &LabelMap) -> Label {
    let mut named = Vec::new();
    for text in texts {
        let whole = labels.read(text);
        if whole != Label::Unlabeled || labels.own(text).is_some() {
            named.push(whole);
            continue;
        }
        // A tag that asks a question names no label.
        let tags = text.split(BETWEEN_TAGS).filter(|tag| !tag.contains('?'));
        named.extend(tags.map(|tag| labels.read(tag)));
    }
    named.retain(|label| *label != Label::Unlabeled);
    named.dedup();
    match named[..] {
        [only] => only,
        _ => Label::Unlabeled,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_give_a_label_only_when_they_name_exactly_one() {
        for (cell, expected) in [
            ("phishing, False Positive", "false_positive"),
            ("tier1;TP;edr", "true_positive"),
            ("False-Positive, Tuned", "false_positive"),
            ("FP | false positive", "false_positive"),
            ("TP, FP", "unlabeled"),
            ("tier1, malicious?", "unlabeled"),
            ("not a false positive, reviewed", "unlabeled"),
        ] {
            let label = label_of(&[cell.to_owned()], &LabelMap::default());
            assert_eq!(label.name(), expected, "{cell}");
        }
    }
}
