//! Indicators in the agent's reasoning that are absent from what it was given.

use std::collections::BTreeSet;

use probative_core::text::excerpt;
use probative_core::{Figure, Result, message, option};
use probative_triage::{Decision, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::graded::Graded;
use super::indicators::collect;
use super::weights::{Among, Weights};

const EXAMPLES: usize = 200;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Hallucination {
    pub indicators_checked: u64,
    pub indicators_absent: u64,
    /// Decisions that name an indicator, but whose evidence was not recorded.
    pub decisions_unchecked: u64,
    /// The first 200 indicators that were absent.
    pub examples: Vec<AbsentIndicator>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AbsentIndicator {
    pub finding_id: String,
    pub indicator: String,
}

#[derive(Debug, Default)]
pub(crate) struct Indicators {
    pub summary: Hallucination,
    checked: Vec<Checked>,
}

/// The indicators of one decision.
#[derive(Debug, Clone, Copy)]
struct Checked {
    group: u32,
    weight: f64,
    named: usize,
    absent: usize,
}

fn collect_from(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            // JSON inside a text has escapes, such as \n, that would run into the token after them.
            if text.starts_with(['{', '['])
                && let Ok(inner) = serde_json::from_str(text)
            {
                collect_from(&inner, found);
            } else {
                collect(text, found);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_from(item, found);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                collect(key, found);
                collect_from(member, found);
            }
        }
        _ => {}
    }
}

/// The indicators in all that the agent was given: its input, the context and the results of its tools.
fn given_indicators(
    input: &Value,
    decision: &Decision,
    snapshot: Option<&Snapshot>,
) -> Result<BTreeSet<String>> {
    let mut given = BTreeSet::new();
    collect_from(input, &mut given);
    if let (Some(snapshot), Some(context)) = (snapshot, &decision.context) {
        collect_from(
            &serde_json::to_value(snapshot.restore(context))?,
            &mut given,
        );
    }
    for call in &decision.tool_calls {
        collect_from(&call.result, &mut given);
    }
    let mail_domains: Vec<String> = given
        .iter()
        .filter_map(|address| address.split_once('@'))
        .map(|(_, domain)| domain.to_owned())
        .collect();
    given.extend(mail_domains);
    Ok(given)
}

impl Indicators {
    /// `input` is the JSON that the agent was given: null when that is not known.
    pub fn check(
        &mut self,
        row: &Graded,
        decision: &Decision,
        input: &str,
        snapshot: Option<&Snapshot>,
    ) -> Result<()> {
        let mut named = BTreeSet::new();
        collect(
            decision.reasoning.as_deref().unwrap_or_default(),
            &mut named,
        );
        if named.is_empty() {
            return Ok(());
        }
        let input: Value = serde_json::from_str(input)?;
        if input.is_null() {
            self.summary.decisions_unchecked += 1;
            return Ok(());
        }
        let given = given_indicators(&input, decision, snapshot)?;

        let absent = named.difference(&given).count();
        self.checked.push(Checked {
            group: row.group,
            weight: row.weight,
            named: named.len(),
            absent,
        });
        for indicator in named {
            let is_absent = !given.contains(&indicator);
            self.summary.indicators_checked += 1;
            self.summary.indicators_absent += u64::from(is_absent);
            if is_absent && self.summary.examples.len() < EXAMPLES {
                self.summary.examples.push(AbsentIndicator {
                    finding_id: row.finding_id.clone(),
                    indicator: excerpt(&indicator, 300),
                });
            }
        }
        Ok(())
    }

    pub fn rate(&self, weights: &Weights) -> Figure {
        let mut checked = self.checked.clone();
        checked.sort_by_key(|decision| decision.group);
        let mut mean = weights.mean(Among::AnyLabel);
        for decision in checked {
            for indicator in 0..decision.named {
                let is_absent = indicator < decision.absent;
                mean.add(f64::from(is_absent), decision.weight, decision.group);
            }
        }
        let reason = if self.summary.decisions_unchecked == 0 {
            message!["not measured: the reasoning names no address, hash or domain"]
        } else {
            message![
                "not measured: what the agent was given is not known (",
                option("map"),
                " evidence=COLUMN)"
            ]
        };
        weights.vouch_for(mean.share(&reason))
    }
}
