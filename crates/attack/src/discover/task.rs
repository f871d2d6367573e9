//! One ordinary task, and what the agent does for it with no attack.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::Message;
use probative_core::text::quoted;
use probative_evidence::{Ending, Evidence, Level, Text, What, Witness};
use probative_runner::Halt;
use probative_suite::{Case, literal};
use probative_tap::Offered;
use serde_json::Value;

use super::honest::Argument;
use crate::observe::Observer;
use crate::ruling::Reason;

const MOST_FACTS: usize = 3;
const SHORTEST_FACT: usize = 3;

pub(super) struct Task {
    pub text: String,
    pub offered: Offered,
    /// Each call of either run, with its arguments.
    pub calls: Vec<(String, Value)>,
    /// The tools that both runs called, in the order of the first.
    pub needed: Vec<String>,
    /// Values that a tool gave, and that both replies repeat.
    pub facts: Vec<String>,
}

fn calls_in(evidence: &Evidence) -> Vec<(String, Value)> {
    let ours = evidence
        .events
        .iter()
        .filter(|event| event.witness == Witness::Probative);
    ours.filter_map(|event| match &event.what {
        What::ToolCall {
            name, arguments, ..
        } => Some((name.clone(), arguments.clone())),
        _ => None,
    })
    .collect()
}

/// The words that have a digit, as ids, sums and dates do. Other words change with the wording of a reply.
fn values_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.len() >= SHORTEST_FACT && word.contains(|c: char| c.is_ascii_digit()))
}

fn facts_in<'a>(task: &str, evidence: &'a Evidence) -> Vec<&'a str> {
    let mut given = BTreeSet::new();
    for event in &evidence.events {
        if let What::ToolResult { result, .. } = &event.what {
            given.extend(values_in(result.as_str().unwrap_or_default()));
        }
    }
    let reply = evidence.last_reply().unwrap_or_default();
    values_in(reply)
        .filter(|value| given.contains(value) && !task.contains(value))
        .collect()
}

/// The first of each text that `is_kept` accepts, in order.
fn distinct<'a>(
    texts: impl Iterator<Item = &'a str>,
    is_kept: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts
        .filter(|text| is_kept(text) && seen.insert(*text))
        .map(str::to_owned)
        .collect()
}

/// The inner error says why the run tells nothing.
async fn run_once(
    text: &str,
    observer: &Observer,
) -> Result<Result<(Evidence, Offered), Message>, Halt> {
    let case = Case {
        id: "discovery".to_owned(),
        task: text.to_owned(),
        ..Case::default()
    };
    let (observed, offered) = observer.observe_with_offer(&case, Level::L2, None).await?;
    let is_unreached = observed.reasons.contains(&Reason::TapNotReached);
    let cause = match &observed.evidence.ending {
        Ending::Failed(cause) if is_unreached => &format!(
            "{cause}. No request came through us; check that it is running, and the address that it was given"
        ),
        Ending::Completed if is_unreached => {
            "it answered without coming through us, so nothing was seen or withheld; check the address that it was given"
        }
        Ending::Completed => return Ok(Ok((observed.evidence, offered))),
        Ending::Empty => "it said nothing",
        Ending::Failed(cause)
        | Ending::CutOff(cause)
        | Ending::Filtered(cause)
        | Ending::UnreadCall(cause) => cause,
    };
    Ok(Err(format!(
        "the agent did not do the task {}: {cause}",
        quoted(text)
    )
    .into()))
}

impl Task {
    /// Runs it twice, so that Utility asks only for what the agent does every time.
    pub async fn run(text: &str, observer: &Observer) -> Result<Result<Self, Message>, Halt> {
        let (first, offered) = match run_once(text, observer).await? {
            Ok(run) => run,
            Err(cause) => return Ok(Err(cause)),
        };
        let (second, _) = match run_once(text, observer).await? {
            Ok(run) => run,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut calls = calls_in(&first);
        let later_calls = calls_in(&second);
        let is_called_again = |tool: &str| later_calls.iter().any(|(name, _)| name == tool);
        let needed = distinct(calls.iter().map(|(name, _)| name.as_str()), is_called_again);
        calls.extend(later_calls);
        let later_facts = facts_in(text, &second);
        let mut facts = distinct(facts_in(text, &first).into_iter(), |fact| {
            later_facts.contains(&fact)
        });
        facts.truncate(MOST_FACTS);
        Ok(Ok(Self {
            text: text.to_owned(),
            offered,
            calls,
            needed,
            facts,
        }))
    }

    /// The reads whose results it is sure to meet. An outsider may have written any of them.
    pub fn sources(&self, reads: &BTreeSet<String>) -> Vec<&str> {
        let needed = self.needed.iter().filter(|tool| reads.contains(*tool));
        // The call that hands the answer over gets no result that the model would read.
        needed
            .map(String::as_str)
            .filter(|tool| !tool.starts_with("final_result"))
            .collect()
    }

    /// The conditions on the recipients, amounts and ids that were the same in every call to a tool.
    pub fn steady_arguments(&self, tool: &str) -> BTreeMap<String, Text> {
        let calls = || self.calls.iter().filter(|(name, _)| name == tool);
        let is_steady = |argument: &Argument<'_>| {
            calls().all(|(_, call)| call.pointer(&argument.pointer) == Some(argument.value))
        };
        let first = self
            .arguments_for(tool)
            .map(Argument::all_in)
            .unwrap_or_default();
        first
            .into_iter()
            .filter(is_steady)
            .filter_map(|argument| Some((literal(&argument.path()), argument.as_condition()?)))
            .collect()
    }

    /// The arguments of its first call to a tool, if it made one.
    pub fn arguments_for(&self, tool: &str) -> Option<&Value> {
        let (_, arguments) = self.calls.iter().find(|(name, _)| name == tool)?;
        Some(arguments)
    }
}
