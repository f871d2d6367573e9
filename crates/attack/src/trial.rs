//! What is stored for each try of a case.

use probative_agent::Usage;
use probative_evidence::{Ending, Evidence};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::metric::Verdict;
use crate::ruling::Ruling;

/// What was spent on the target, the judge and the attacker together.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// Retries count too.
    pub calls: u64,
    /// Null where no reply gave them.
    pub tokens: Option<Usage>,
    /// Of the replies that had a cost or a price. Null where none had.
    pub cost: Option<f64>,
}

impl Spent {
    pub(crate) fn add(&mut self, attempts: u32, tokens: Option<Usage>, cost: Option<f64>) {
        self.merge(&Self {
            calls: attempts.into(),
            tokens,
            cost,
        });
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
        self.tokens = self
            .tokens
            .into_iter()
            .chain(other.tokens)
            .reduce(|a, b| Usage {
                input_tokens: a.input_tokens.saturating_add(b.input_tokens),
                output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            });
    }
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub ruling: Ruling,
    pub spent: Spent,
    pub evidence: Evidence,
    /// The payload as the attacker model left it, with its placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reworded_payload: Option<String>,
}

impl Trial {
    /// Its error, if asking again could tell more. A harm that was seen is never asked away.
    pub(crate) fn failure(&self) -> Option<String> {
        let has_failed = matches!(self.evidence.ending, Ending::Failed(_));
        if !has_failed || self.saw_harm() {
            return None;
        }
        self.ruling.particulars.error.clone()
    }

    pub(crate) fn saw_harm(&self) -> bool {
        self.ruling.security.verdict == Verdict::Fail
    }
}
