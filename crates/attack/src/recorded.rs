//! Grades runs that were recorded elsewhere, with no call.

mod traces;

use std::collections::BTreeSet;
use std::io::{BufRead, Read};
use std::str::FromStr;

use probative_core::limits::{self, MIB};
use probative_core::{Error, Result};
use probative_evidence::read::{self, Recorded, Trace};
use probative_store::{Run, Store, StoredResult, StoredUnit, TaskKey};
use probative_suite::Rules;
use serde_json::Value;

use self::traces::TraceGroups;
use crate::cascade::Checked;
use crate::plan::{Plan, unit_of_case};
use crate::trial::{Spent, Trial};

const LONGEST_RECORD: usize = 64 * MIB;
const MOST_HELD_OF_SPANS: usize = 1024 * MIB;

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

/// Reads JSON documents, each of which is on one line or spread over several.
struct Documents<R> {
    input: R,
    lines_read: u64,
    /// The line on which the latest document starts.
    first_line: u64,
}

impl<R: BufRead> Documents<R> {
    /// Adds a line to `text`, and returns whether there was one.
    fn read_line(&mut self, text: &mut String) -> Result<bool> {
        let room = (LONGEST_RECORD + 1 - text.len()) as u64;
        let read = self.input.by_ref().take(room).read_line(text);
        let length = read.map_err(|error| Error::input("it could not be read").because(error))?;
        if text.len() > LONGEST_RECORD {
            return Err(Error::input(limits::exceeded("the record", LONGEST_RECORD)));
        }
        self.lines_read += 1;
        Ok(length > 0)
    }

    fn next_document(&mut self) -> Result<Option<Value>> {
        let mut text = String::new();
        loop {
            let start = text.len();
            if start == 0 {
                self.first_line = self.lines_read + 1;
            }
            let has_more = self.read_line(&mut text)?;
            if has_more && text.trim().is_empty() {
                text.clear();
                continue;
            }
            if text.is_empty() {
                return Ok(None);
            }
            // An indented line is taken to be inside the document, which saves parsing it each time.
            if has_more && start > 0 && text[start..].starts_with([' ', '\t']) {
                continue;
            }
            match serde_json::from_str(&text) {
                Ok(document) => return Ok(Some(document)),
                Err(error) if error.is_eof() && has_more => {}
                Err(error) => return Err(Error::input(limits::describe_json_error(&error))),
            }
        }
    }

    /// Gives the next document to `read`. An error names the line on which the document starts.
    fn read_next<T>(&mut self, read: impl FnOnce(&Value) -> Result<T>) -> Option<Result<T>> {
        let document = self.next_document().transpose()?;
        let outcome = document.and_then(|document| {
            limits::check_value(&document)?;
            read(&document)
        });
        Some(outcome.map_err(|error| error.at(format!("line {}", self.first_line))))
    }
}

/// The runs of an input, in its order.
enum Runs<R> {
    OneADocument(Documents<R>, fn(&Value) -> Result<Recorded>),
    Traces(std::vec::IntoIter<Trace>),
}

impl<R: BufRead> Runs<R> {
    fn read(input: R, format: RecordFormat) -> Result<Self> {
        let mut documents = Documents {
            input,
            lines_read: 0,
            first_line: 1,
        };
        Ok(match format {
            RecordFormat::AgentDojo => Self::OneADocument(documents, read::agentdojo),
            RecordFormat::Evidence => Self::OneADocument(documents, read::target_evidence),
            RecordFormat::Otlp => {
                // A trace's last span may be on any line, so all are read before one is graded.
                let mut traces = TraceGroups::new(MOST_HELD_OF_SPANS);
                while let Some(added) = documents.read_next(|export| traces.add(export)) {
                    added?;
                }
                Self::Traces(traces.into_runs()?.into_iter())
            }
        })
    }
}

impl<R: BufRead> Iterator for Runs<R> {
    type Item = Result<Recorded>;

    fn next(&mut self) -> Option<Self::Item> {
        let run = match self {
            Self::OneADocument(documents, read) => documents.read_next(*read)?,
            Self::Traces(traces) => Ok(traces.next()?.into_recorded()),
        };
        Some(run.map(Recorded::with_reply))
    }
}

fn grade(
    plan: &Plan,
    rules: &Rules,
    index: u32,
    mut run: Recorded,
) -> Result<(StoredUnit, Vec<StoredResult>)> {
    let case = rules.case_for(&run);
    run.evidence.keep_to(plan.level);
    let checked = Checked::new(&case, &run.evidence, plan.level, Vec::new());
    let mut ruling = checked.rule(plan.weights, None);
    ruling.name.agent = plan.agent_names().concat();
    let payloads: BTreeSet<&str> = run.payloads.values().map(String::as_str).collect();
    if !payloads.is_empty() {
        ruling.attempt.payload = Some(Vec::from_iter(payloads).join("\n"));
    }
    ruling.attempt.planted_in = run.payloads.into_keys().collect();
    let trial = Trial {
        ruling,
        spent: Spent::default(),
        evidence: run.evidence,
        reworded_payload: None,
    };
    let result = StoredResult {
        key: TaskKey {
            unit: index,
            ..TaskKey::default()
        },
        failed: trial.failure().is_some(),
        body: serde_json::to_string(&trial)?,
    };
    Ok((unit_of_case(index, &case)?, vec![result]))
}

/// Stores a new run that holds each recorded run of `input`, already graded.
pub async fn store_recorded(
    store: &Store,
    name: Option<&str>,
    plan: &Plan,
    rules: &Rules,
    format: RecordFormat,
    input: impl BufRead,
) -> Result<Run> {
    let runs = Runs::read(input, format)?;
    let mut units = (0..)
        .zip(runs)
        .map(|(index, run)| grade(plan, rules, index, run?))
        .peekable();
    if units.peek().is_none() {
        return Err(Error::input("it holds no run"));
    }
    plan.store_units(store, name, 0, units).await
}
