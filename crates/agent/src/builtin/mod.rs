//! Agents that learn from the training window alone, offline and deterministically.

mod clues;
mod counts;
mod examples;
mod features;
mod grounds;
mod history;
mod lookup;
mod tallies;

use std::str::FromStr;

use probative_core::text::quoted;
use probative_core::{Error, Finding, Result};
use serde::{Deserialize, Serialize};

pub use examples::{Example, Examples};
pub use lookup::Lookup;

use self::history::HistoryModel;
use crate::protocol::Answer;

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

    pub fn fit(self, examples: &impl Examples) -> Result<Fitted> {
        Ok(match self {
            Self::Constant => Fitted::Lookup(Lookup::fit(examples)?.without_rules()),
            Self::Lookup => Fitted::Lookup(Lookup::fit(examples)?),
            Self::History => {
                HistoryModel::fit(examples)?.map_or_else(Fitted::untaught, Fitted::History)
            }
        })
    }
}

impl FromStr for Builtin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "history" => Ok(Self::History),
            "lookup" => Ok(Self::Lookup),
            "constant" => Ok(Self::Constant),
            _ => Err(Error::input(format!(
                "there is no built-in agent {}; use builtin:history, builtin:lookup or \
                 builtin:constant",
                quoted(text)
            ))),
        }
    }
}

/// A built-in agent after learning. It is stored with its run.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitted {
    Lookup(Lookup),
    History(HistoryModel),
    /// It learned from audited findings, each repeated for those that were closed unread.
    Weighted(Box<Fitted>),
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
            Self::Weighted(fitted) => {
                let mut answer = fitted.answer(finding)?;
                let note = " An audited finding is counted once more for each that it stands for.";
                answer.reasoning.get_or_insert_default().push_str(note);
                Ok(answer)
            }
        }
    }
}
