//! Deployments: the guard, feedback, the status, refits and backtests.

mod backtest;
mod feedback;
mod limits;
mod pausing;
mod stops;

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::*;

const SAFE: &str = "--from-replay latest --threshold safe";

/// The rules R0 and R2 find attacks, and R1 and R3 do not. Each comes in two organizations and two severities.
pub fn synthetic(number: usize) -> Value {
    json!({
        "finding_id": format!("F{number:05}"),
        "rule_id": format!("R{}", number % 4),
        "organization": if number % 8 < 4 { "acme" } else { "globex" },
        "severity": if number % 16 < 8 { "low" } else { "Critical" },
        "created_at": iso(NEW_YEAR + 21_600 * number as i64),
        "host": format!("host-{number}"),
        "src": format!("10.0.{}.1", number % 7),
    })
}

/// A finding as an analyst closed it. There are four a day, so each is a group of its own.
pub fn closed(number: usize) -> Value {
    let mut finding = synthetic(number);
    finding["closed_at"] = iso(NEW_YEAR + 21_600 * number as i64).into();
    finding["disposition"] = label_of(number).into();
    finding
}

pub fn as_lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

/// A desk that has replayed 800 findings.
fn replayed(flags: &str) -> Desk {
    let desk = Desk::new();
    desk.write("history.jsonl", as_lines((0..800).map(closed)));
    desk.ok(&format!("replay history.jsonl --resamples 20 {flags}"));
    desk
}

fn deployed() -> Desk {
    replayed("--agent builtin:lookup")
}

impl Desk {
    fn triage_with(&self, findings: impl IntoIterator<Item = Value>, flags: &str) -> Vec<Value> {
        self.write("open.jsonl", as_lines(findings));
        self.lines(&format!("triage open.jsonl {flags}"))
    }

    fn triage(&self, numbers: Range<usize>) -> Vec<Value> {
        self.triage_with(numbers.map(synthetic), SAFE)
    }

    /// Labels the findings of some decisions.
    fn label<'a>(
        &self,
        decisions: impl IntoIterator<Item = &'a Value>,
        label: impl Fn(usize) -> &'static str,
    ) -> Ran {
        let row = |decision: &Value| {
            format!(
                "{},{}\n",
                decision["finding_id"].as_str().unwrap(),
                label(number(decision))
            )
        };
        let rows: String = decisions.into_iter().map(row).collect();
        self.write("labels.csv", format!("finding_id,disposition\n{rows}"));
        self.fails("feedback labels.csv --by ana", 0, &[])
    }

    /// Gives its true label to each finding that a person was given.
    fn answer(&self, decisions: &[Value]) {
        self.label(
            decisions.iter().filter(|decision| !is_closed(decision)),
            label_of,
        );
    }

    fn status(&self) -> Value {
        self.json("live status")
    }
}

fn number(decision: &Value) -> usize {
    decision["finding_id"].as_str().unwrap()[1..]
        .parse()
        .unwrap()
}

fn is_closed(decision: &Value) -> bool {
    decision["action"] == "close"
}

fn is_audit(decision: &&Value) -> bool {
    decision["held_out"] == true
}

fn closures(decisions: &[Value]) -> usize {
    decisions
        .iter()
        .filter(|decision| is_closed(decision))
        .count()
}

fn attack(_: usize) -> &'static str {
    "true_positive"
}
