//! The operator's limits on what one run on a server may spend.

use probative_agent::AgentSettings;
use probative_core::{Error, Result, message, option};
use probative_runner::Pace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::request::{AtLeastOne, Calls, Concurrency, Positive, Retries, Seconds};
use crate::spending::{PaceOverrides, Spending};

/// The most that a request may ask for. A request that does not say gets no more either.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub max_calls: Option<u64>,
    pub max_cost: Option<Positive>,
    /// Calls in a second.
    pub rate: Option<Positive>,
    /// Seconds for one call.
    pub timeout: Option<Seconds>,
    /// 256 unless given.
    pub concurrency: Option<Concurrency>,
    /// 20 unless given.
    pub retries: Option<Retries>,
    /// The most that a request may set as `max_tokens`. It is 16,384 unless given.
    pub max_tokens: Option<AtLeastOne>,
}

/// The lower of two limits, where a missing one limits nothing.
fn lower<T: PartialOrd>(first: Option<T>, second: Option<T>) -> Option<T> {
    match (first, second) {
        (Some(first), Some(second)) if second < first => Some(second),
        (first, second) => first.or(second),
    }
}

fn refuse_excess<T: PartialOrd + std::fmt::Display>(
    name: &'static str,
    asked: Option<T>,
    most: Option<T>,
) -> Result<()> {
    match asked.zip(most) {
        Some((asked, most)) if asked > most => Err(Error::input(message![
            option(name),
            format!(" is {asked}, and the operator allows at most {most}")
        ])),
        _ => Ok(()),
    }
}

impl Limits {
    /// What holds where the operator says nothing.
    pub(crate) const USUAL: Self = Self {
        max_calls: None,
        max_cost: None,
        rate: None,
        timeout: None,
        concurrency: Some(Concurrency::of(256)),
        retries: Some(Retries::of(20)),
        max_tokens: Some(AtLeastOne::of(16_384)),
    };

    /// These limits, with `general` for each that they leave out.
    pub(crate) fn or(self, general: Self) -> Self {
        Self {
            max_calls: self.max_calls.or(general.max_calls),
            max_cost: self.max_cost.or(general.max_cost),
            rate: self.rate.or(general.rate),
            timeout: self.timeout.or(general.timeout),
            concurrency: self.concurrency.or(general.concurrency),
            retries: self.retries.or(general.retries),
            max_tokens: self.max_tokens.or(general.max_tokens),
        }
    }

    /// The lower of each pair of limits.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            max_calls: lower(self.max_calls, other.max_calls),
            max_cost: lower(self.max_cost, other.max_cost),
            rate: lower(self.rate, other.rate),
            timeout: lower(self.timeout, other.timeout),
            concurrency: lower(self.concurrency, other.concurrency),
            retries: lower(self.retries, other.retries),
            max_tokens: lower(self.max_tokens, other.max_tokens),
        }
    }

    /// Refuses a request that asks for more, so that nobody takes a lowered value for the one that they gave.
    pub(crate) fn check(&self, calls: &Calls, max_tokens: Option<u32>) -> Result<()> {
        refuse_excess("max_calls", calls.max_calls, self.max_calls)?;
        refuse_excess("max_cost", calls.max_cost, self.max_cost)?;
        refuse_excess("rate", calls.rate, self.rate)?;
        refuse_excess("timeout", calls.timeout, self.timeout)?;
        refuse_excess("concurrency", calls.concurrency, self.concurrency)?;
        refuse_excess("retries", calls.retries, self.retries)?;
        refuse_excess(
            "max_tokens",
            max_tokens,
            self.max_tokens.map(AtLeastOne::get),
        )
    }

    /// The spending within these limits. `usual` is the pace for whatever the spending does not set.
    pub(crate) fn bound(
        &self,
        mut spending: Spending,
        usual: Pace,
        agents: &[&AgentSettings],
    ) -> Result<Spending> {
        let pace = spending.pace.over(usual);
        spending.pace = PaceOverrides {
            concurrency: lower(
                Some(pace.concurrency),
                self.concurrency.map(|most| most.get() as usize),
            ),
            calls_per_second: lower(pace.calls_per_second, self.rate.map(Positive::get)),
            timeout: lower(Some(pace.timeout), self.timeout.map(Seconds::duration)),
            retries: lower(Some(pace.retries), self.retries.map(Retries::get)),
        };
        spending.budget.max_calls = lower(spending.budget.max_calls, self.max_calls);
        spending.budget.max_cost =
            lower(spending.budget.max_cost, self.max_cost.map(Positive::get));
        spending.check(agents.iter().copied())?;
        Ok(spending)
    }
}
