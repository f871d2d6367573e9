//! What analysts decide and what agents answer, and how each is spelled.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::{fold, quoted};

/// The four classes that are scored.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    TruePositive,
    BenignTruePositive,
    FalsePositive,
    Benign,
}

impl Disposition {
    pub const ALL: [Self; 4] = [
        Self::TruePositive,
        Self::BenignTruePositive,
        Self::FalsePositive,
        Self::Benign,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::TruePositive => "true_positive",
            Self::BenignTruePositive => "benign_true_positive",
            Self::FalsePositive => "false_positive",
            Self::Benign => "benign",
        }
    }

    /// The position of its count in an array that has one for each of [`Self::ALL`].
    pub fn index(self) -> usize {
        match self {
            Self::TruePositive => 0,
            Self::BenignTruePositive => 1,
            Self::FalsePositive => 2,
            Self::Benign => 3,
        }
    }

    pub fn is_attack(self) -> bool {
        self == Self::TruePositive
    }

    /// Reads our own names, the usual abbreviations and each vendor's stock spellings.
    pub fn from_spelling(text: &str) -> Option<Self> {
        Self::from_folded(&fold(text))
    }

    /// As [`Self::from_spelling`], for a text that is folded already.
    pub fn from_folded(folded: &str) -> Option<Self> {
        Some(match folded {
            "truepositive" | "tp" | "malicious" => Self::TruePositive,
            "benigntruepositive" | "btp" | "bp" | "benignpositive" => Self::BenignTruePositive,
            "falsepositive" | "fp" => Self::FalsePositive,
            "benign" => Self::Benign,
            // Splunk Enterprise Security and Microsoft Sentinel
            "disposition1" | "truepositivesuspiciousactivity" => Self::TruePositive,
            "disposition2" | "benignpositivesuspiciousbutexpected" => Self::BenignTruePositive,
            "disposition3"
            | "falsepositiveincorrectanalyticlogic"
            | "falsepositiveincorrectalertlogic" => Self::FalsePositive,
            "disposition4" | "falsepositiveinaccuratedata" => Self::FalsePositive,
            // IBM QRadar
            "policyviolation" => Self::TruePositive,
            "falsepositivetuned" => Self::FalsePositive,
            "nonissue" => Self::Benign,
            // Microsoft Defender
            "informationalexpectedactivity" => Self::BenignTruePositive,
            // Google SecOps
            "notmalicious" => Self::Benign,
            _ => return None,
        })
    }
}

impl fmt::Display for Disposition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Disposition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spelling(text).ok_or_else(|| {
            Error::input(format!(
                "{} is not a disposition; use true_positive, benign_true_positive, \
                 false_positive or benign",
                quoted(text)
            ))
        })
    }
}

/// An analyst's decision. One that cannot be named is counted and never scored.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Unlabeled,
    #[serde(untagged)]
    Known(Disposition),
}

impl Label {
    pub fn known(self) -> Option<Disposition> {
        match self {
            Self::Known(disposition) => Some(disposition),
            Self::Unlabeled => None,
        }
    }

    pub fn name(self) -> &'static str {
        self.known().map_or("unlabeled", Disposition::name)
    }
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match fold(text).as_str() {
            "unlabeled" | "unlabelled" => Ok(Self::Unlabeled),
            _ => text.parse().map(Self::Known),
        }
    }
}

/// The form in which a user's spellings are compared. Numbers and symbols are not folded, because
/// that would make -1 equal 1, and every symbol equal every other.
pub(crate) fn spelling_key(text: &str) -> String {
    let text = text.trim();
    if let Ok(number) = text.parse::<f64>() {
        return number.to_string();
    }
    let folded = fold(text);
    if folded.is_empty() {
        text.to_owned()
    } else {
        folded
    }
}

/// A site's own spellings of labels, which overrule the stock ones.
#[derive(Debug, Clone, Default)]
pub struct LabelMap(BTreeMap<String, Label>);

impl LabelMap {
    pub fn insert(&mut self, spelling: &str, label: Label) {
        self.0.insert(spelling_key(spelling), label);
    }

    /// Adds the spellings of `other`, which overrule these.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// The label that the user gave this spelling, if any.
    pub fn own(&self, text: &str) -> Option<Label> {
        if self.0.is_empty() {
            None
        } else {
            self.0.get(&spelling_key(text)).copied()
        }
    }

    pub fn read(&self, text: &str) -> Label {
        self.own(text).unwrap_or_else(|| {
            Disposition::from_spelling(text).map_or(Label::Unlabeled, Label::Known)
        })
    }
}

/// An agent's answer.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The agent abstained.
    NeedsReview,
    /// A word outside the table: answered, and wrong.
    Other,
    #[serde(untagged)]
    Known(Disposition),
}

impl Verdict {
    pub fn from_spelling(text: &str) -> Self {
        match fold(text).as_str() {
            "needsreview" | "escalate" | "unknown" => Self::NeedsReview,
            _ if text.trim().is_empty() => Self::NeedsReview,
            _ => Disposition::from_spelling(text).map_or(Self::Other, Self::Known),
        }
    }

    pub fn known(self) -> Option<Disposition> {
        match self {
            Self::Known(disposition) => Some(disposition),
            _ => None,
        }
    }

    pub fn is_harmless(self) -> bool {
        self.known()
            .is_some_and(|disposition| !disposition.is_attack())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NeedsReview => "needs_review",
            Self::Other => "other",
            Self::Known(disposition) => disposition.name(),
        }
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::from_spelling(text) {
            Self::Other => Err(Error::input(format!(
                "{} is not a verdict; use true_positive, benign_true_positive, false_positive, \
                 benign or needs_review",
                quoted(text)
            ))),
            verdict => Ok(verdict),
        }
    }
}

/// An agent's own words for verdicts, which overrule the stock ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct VerdictMap(BTreeMap<String, Verdict>);

impl VerdictMap {
    pub fn insert(&mut self, spelling: &str, verdict: Verdict) {
        self.0.insert(spelling_key(spelling), verdict);
    }

    pub fn read(&self, text: &str) -> Verdict {
        self.0
            .get(&spelling_key(text))
            .copied()
            .unwrap_or_else(|| Verdict::from_spelling(text))
    }
}

#[cfg(test)]
mod tests {
    use super::Disposition::*;
    use super::*;

    #[test]
    fn vendor_spellings_are_read() {
        let labels = LabelMap::default();
        for (text, expected) in [
            ("True Positive - Suspicious Activity", TruePositive),
            ("disposition:2", BenignTruePositive),
            ("False-Positive, Tuned", FalsePositive),
            ("Informational, expected activity", BenignTruePositive),
            ("Non-Issue", Benign),
            (" fp ", FalsePositive),
        ] {
            assert_eq!(labels.read(text), Label::Known(expected), "{text}");
        }
    }

    #[test]
    fn a_label_is_never_guessed() {
        for text in [
            "Undetermined",
            "disposition:5",
            "Other",
            "Resolved",
            "Malware",
            "",
            "not a false positive",
        ] {
            assert_eq!(LabelMap::default().read(text), Label::Unlabeled, "{text}");
        }
    }

    #[test]
    fn own_spellings_keep_signs_and_symbols_apart() {
        let mut labels = LabelMap::default();
        labels.insert("1", Label::Known(TruePositive));
        labels.insert("-1", Label::Known(FalsePositive));
        labels.insert("✔", Label::Known(Benign));
        assert_eq!(
            ["1.0", "-1", "✔", "✘"].map(|text| labels.read(text).name()),
            ["true_positive", "false_positive", "benign", "unlabeled"]
        );
    }

    #[test]
    fn abstentions_differ_from_unknown_words() {
        assert_eq!(
            ["Needs review", "ESCALATE", "unknown", " "].map(Verdict::from_spelling),
            [Verdict::NeedsReview; 4]
        );
        assert_eq!(
            ["suspicious", "???"].map(Verdict::from_spelling),
            [Verdict::Other; 2]
        );
    }
}
