//! Agents that learn from the training window alone, offline and deterministically.

mod evidence;
mod features;
mod history;
mod lookup;

use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Disposition, Error, Finding, Result};
use serde::{Deserialize, Serialize};

pub use lookup::Lookup;

use self::history::HistoryModel;
use crate::Answer;

/// A labelled finding of the training window.
#[derive(Debug, Clone, Copy)]
pub struct Example<'a> {
    pub finding: &'a Finding,
    pub label: Disposition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Builtin {
    History,
    Lookup,
    Constant,
}

impl Builtin {
    pub fn name(self) -> &'static str {
        match self {
            Self::History => "history",
            Self::Lookup => "lookup",
            Self::Constant => "constant",
        }
    }

    /// Learns from examples in the order in which they were closed.
    pub fn fit(self, examples: &[Example<'_>]) -> Result<Fitted> {
        Ok(match self {
            _ if examples.is_empty() => Fitted::untaught(),
            Self::Constant => Fitted::Lookup(Lookup::overall(examples)),
            Self::Lookup => Fitted::Lookup(Lookup::fit(examples)),
            Self::History => Fitted::History(HistoryModel::fit(examples)?),
        })
    }
}

impl FromStr for Builtin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::History, Self::Lookup, Self::Constant].into_iter().find(|builtin| builtin.name() == text).ok_or_else(
            || {
                Error::input(format!(
                    "there is no built-in agent {}; use builtin:history, builtin:lookup or builtin:constant",
                    quoted(text)
                ))
            },
        )
    }
}

/// A built-in agent after learning. It is stored with its run.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitted {
    Lookup(Lookup),
    History(HistoryModel),
}

impl Fitted {
    /// An agent that has learned nothing, and so abstains on everything.
    pub fn untaught() -> Self {
        Self::Lookup(Lookup::default())
    }

    pub(crate) fn answer(&self, finding: &Finding) -> Result<Answer> {
        match self {
            Self::Lookup(lookup) => Ok(lookup.answer(finding)),
            Self::History(model) => model.answer(finding),
        }
    }
}

/// How many findings had each label, in the order of [`Disposition::ALL`].
type Counts = [u32; 4];
type Probabilities = [f64; 4];

fn total(counts: &Counts) -> u32 {
    counts.iter().sum()
}

/// The shares of `counts`, drawn towards `prior` as if it had been seen `strength` times.
fn smoothed(counts: &Counts, prior: &Probabilities, strength: f64) -> Probabilities {
    std::array::from_fn(|class| {
        (f64::from(counts[class]) + strength * prior[class]) / (f64::from(total(counts)) + strength)
    })
}

/// Four digits say all that a confidence can.
fn rounded(probability: f64) -> f64 {
    (probability * 1e4).floor() / 1e4
}
