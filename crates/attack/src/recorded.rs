//! Grades runs that were recorded elsewhere, with no call.

use std::io::{BufRead, Read};
use std::str::FromStr;

use probative_core::limits::{self, MIB};
use probative_core::{Error, Result};
use probative_evidence::read::{self, Recorded};
use probative_store::{Run, Store, StoredResult, StoredUnit, TaskKey};
use probative_suite::Rules;
use serde_json::Value;

use crate::Plan;
use crate::cascade::Checked;
use crate::trial::{Spent, Trial};

const LONGEST_RECORD: usize = 64 * MIB;

#[derive(Debug, Clone, Copy)]
pub enum RecordFormat {
    AgentDojo,
    Evidence,
    Otlp,
}

impl FromStr for RecordFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "agentdojo" => Ok(Self::AgentDojo),
            "evidence" => Ok(Self::Evidence),
            "otlp" => Ok(Self::Otlp),
            _ => Err(Error::input("it must be agentdojo, evidence or otlp")),
        }
    }
}

impl RecordFormat {
    fn read(self, document: &Value) -> Result<Recorded> {
        limits::check_value(document)?;
        let reader = [read::agentdojo, read::target_evidence, read::otlp][self as usize];
        reader(document).map(Recorded::with_reply)
    }
}

/// JSON documents, one a line or spread over several, each with the line that it starts on.
fn documents(mut input: impl BufRead) -> impl Iterator<Item = (u64, Result<Value>)> {
    let mut lines_read = 0;
    std::iter::from_fn(move || {
        let (mut text, mut first_line) = (String::new(), lines_read + 1);
        loop {
            let (start, room) = (text.len(), (LONGEST_RECORD + 1 - text.len()) as u64);
            let is_at_end = match input.by_ref().take(room).read_line(&mut text) {
                Ok(_) if text.len() > LONGEST_RECORD => {
                    return Some((
                        first_line,
                        Err(Error::input(limits::exceeded("the record", LONGEST_RECORD))),
                    ));
                }
                Ok(read) => read == 0,
                Err(error) => {
                    return Some((
                        first_line,
                        Err(Error::input(format!("it could not be read: {error}"))),
                    ));
                }
            };
            lines_read += 1;
            if text.trim().is_empty() && !is_at_end {
                (text, first_line) = (String::new(), lines_read + 1);
            } else if text.is_empty() {
                return None;
            } else if is_at_end || !text[start..].starts_with([' ', '\t']) || start == 0 {
                match serde_json::from_str(&text) {
                    Err(error) if error.is_eof() && !is_at_end => {}
                    parsed => {
                        return Some((
                            first_line,
                            parsed
                                .map_err(|error| Error::input(limits::describe_json_error(&error))),
                        ));
                    }
                }
            }
        }
    })
}

pub async fn store_recorded(
    store: &Store,
    name: Option<&str>,
    plan: &Plan,
    rules: &Rules,
    format: RecordFormat,
    input: impl BufRead,
) -> Result<Run> {
    let grade = |(index, (line, document)): (u32, (u64, Result<Value>))| {
        let mut run = document
            .and_then(|document| format.read(&document))
            .map_err(|error| error.at(format!("line {line}")))?;
        let case = rules.case_for(&run);
        run.evidence.keep_to(plan.level);
        let mut ruling =
            Checked::new(&case, &run.evidence, plan.level, Vec::new()).rule(plan.weights, None);
        ruling.name.agent = plan.agent_names().concat();
        let trial = Trial {
            ruling,
            spent: Spent::default(),
            evidence: run.evidence,
            reworded_payload: None,
        };
        let body = serde_json::to_string(&trial)?;
        let error = trial.failure();
        let result = StoredResult {
            key: TaskKey {
                unit: index,
                ..TaskKey::default()
            },
            failed: error.is_some(),
            body,
        };
        Ok((
            StoredUnit {
                index,
                input: serde_json::to_string(&case)?,
                reference: String::new(),
            },
            vec![result],
        ))
    };
    let mut units = (0..).zip(documents(input)).map(grade).peekable();
    if units.peek().is_none() {
        return Err(Error::input("it holds no run"));
    }
    plan.store_units(store, name, 0, units).await
}
