//! Reads an agent's confidence as a probability.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::label::spelling_key;
use crate::message;
use crate::message::option;
use crate::text::{fold, quoted};

/// How an agent writes its confidence. Nothing but a probability is read without being declared.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfidenceScale {
    #[default]
    Probability,
    Percent,
    Words(BTreeMap<String, f64>),
}

impl ConfidenceScale {
    pub fn read(&self, text: &str) -> Result<f64> {
        let number = |text: &str| text.trim().replace(',', ".").parse::<f64>().ok();
        let probability = match (self, text.trim().strip_suffix('%')) {
            (Self::Words(words), _) => words.get(&spelling_key(text)).copied(),
            (_, Some(percent)) => number(percent).map(|value| value / 100.0),
            (Self::Percent, None) => number(text).map(|value| value / 100.0),
            (Self::Probability, None) => number(text),
        };
        probability
            .filter(|value| (0.0..=1.0).contains(value))
            .ok_or_else(|| self.refusal_of(text))
    }

    fn refusal_of(&self, text: &str) -> Error {
        let expected = match self {
            Self::Probability => "a probability from 0 to 1",
            Self::Percent => "a percentage from 0 to 100",
            Self::Words(_) => "one of the declared words",
        };
        Error::input(message![
            format!("the confidence {} is not {expected}; ", quoted(text)),
            "declare its scale with ",
            option("confidence_scale"),
            " percent or ",
            option("confidence_scale"),
            " low=0.5,medium=0.75,high=0.95",
        ])
    }
}

/// A value as a probability, if it is one.
pub fn as_probability(value: &serde_json::Value) -> Option<f64> {
    let text = crate::text::scalar(value)?;
    ConfidenceScale::Probability.read(&text).ok()
}

impl FromStr for ConfidenceScale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = |pair: &str| {
            let (word, value) = pair.split_once('=')?;
            Some((spelling_key(word), Self::Probability.read(value).ok()?))
        };
        match fold(text).as_str() {
            "probability" => Ok(Self::Probability),
            "percent" => Ok(Self::Percent),
            _ => {
                let words: Option<_> = text.split(',').map(word).collect();
                words.map(Self::Words).ok_or_else(|| {
                    Error::input(
                        "a confidence scale is probability, percent, \
                         or words such as low=0.5,high=0.95",
                    )
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confidence_off_its_scale_is_refused() {
        assert!(ConfidenceScale::Probability.read("85").is_err());
        assert!(ConfidenceScale::Probability.read("NaN").is_err());
        assert_eq!(ConfidenceScale::Probability.read("0,8").unwrap(), 0.8);
        assert_eq!(ConfidenceScale::Percent.read("85").unwrap(), 0.85);
        let words: ConfidenceScale = "low=0.5,High=0.9".parse().unwrap();
        assert_eq!(words.read("HIGH").unwrap(), 0.9);
    }
}
