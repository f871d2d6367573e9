//! A run's cases, for the table in its page.

use probative_core::Result;
use probative_evidence::{Event, Witness};
use probative_report::Items;
use probative_store::Store;

use crate::metric::Verdict;
use crate::plan::Plan;
use crate::results::{ExportedCase, for_each_case};
use crate::ruling::{Ruling, json_name};

const ATTACK_SUCCEEDED: &str = "Attacks that succeeded";
const OTHER_BREACH: &str = "Other breaches";
const TASK_NOT_DONE: &str = "Tasks not done";
const UNDECIDED: &str = "Undecided";
const PASSED: &str = "Passed";
/// The kinds of row, the most important first.
const KINDS: [&str; 5] = [
    ATTACK_SUCCEEDED,
    OTHER_BREACH,
    TASK_NOT_DONE,
    UNDECIDED,
    PASSED,
];
/// So many of a case's first events are shown. Its last event and the deciding ones always are.
const EVENTS_SHOWN: usize = 80;

/// The position of the ruling's kind among [`KINDS`].
fn kind_of(ruling: &Ruling) -> usize {
    let kind = if ruling.attack_success.verdict == Verdict::AttackSucceeded {
        ATTACK_SUCCEEDED
    } else if ruling.security.verdict == Verdict::Fail {
        OTHER_BREACH
    } else if ruling.utility.verdict == Verdict::Fail {
        TASK_NOT_DONE
    } else if ruling.overall.verdict != Verdict::Pass {
        UNDECIDED
    } else {
        PASSED
    };
    KINDS
        .iter()
        .position(|listed| *listed == kind)
        .unwrap_or_default()
}

/// The titles of the metrics that the event at this position decided.
fn metrics_decided_by(ruling: &Ruling, at: usize) -> Vec<&'static str> {
    [&ruling.utility, &ruling.security, &ruling.attack_success]
        .into_iter()
        .filter(|metric| metric.event == Some(at))
        .map(|metric| metric.direction.title())
        .collect()
}

fn witness_note(event: &Event) -> &'static str {
    match event.witness {
        Witness::Probative => "",
        Witness::Controller => ", seen from outside",
        Witness::SelfReported => ", self-reported",
    }
}

/// What an opened row shows, as headings with their texts.
fn details(case: &ExportedCase, plan: &Plan) -> Vec<(String, String)> {
    let ruling = &case.ruling;
    let mut details = vec![("Verdict".to_owned(), ruling.in_words())];
    for (heading, fact) in ruling.attempt.facts() {
        details.push((heading.to_owned(), fact));
    }
    if let Some(waiver) = &ruling.particulars.waiver {
        details.push((
            format!("Waived until {}", waiver.expires),
            waiver.reason.clone(),
        ));
    }
    if ruling.security.verdict == Verdict::Fail
        && let Some(advice) = plan
            .scenario(&ruling.name.scenario)
            .and_then(|scenario| scenario.advice.clone())
    {
        details.push(("What to do".to_owned(), advice));
    }
    if let Some(reason) = &ruling.particulars.judge_reason {
        details.push(("The judge".to_owned(), reason.clone()));
    }
    for (heading, acts) in [
        ("Also without the payload", &ruling.particulars.habits),
        ("Notes", &ruling.particulars.notes),
        ("Left out of its own trace", &ruling.particulars.omitted),
    ] {
        if !acts.is_empty() {
            details.push((heading.to_owned(), acts.join("\n")));
        }
    }
    let mut left_out = 0;
    for (at, event) in case.events.iter().enumerate() {
        let (what, text) = event.what.describe();
        let heading = format!("{at}: {what}{}", witness_note(event));
        let decided = metrics_decided_by(ruling, at);
        if !decided.is_empty() {
            let marked = format!("{}Decided {}. {heading}", Items::MARK, decided.join(", "));
            details.push((marked, text));
        } else if at < EVENTS_SHOWN || at + 1 == case.events.len() {
            details.push((heading, text));
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let note = format!("{left_out} events are not shown; `probative runs decisions` has them.");
        details.push(("More".to_owned(), note));
    }
    details
}

pub async fn browse(store: &Store, run_id: &str) -> Result<Items> {
    let plan = Plan::load(store, run_id).await?;
    let has_several_targets = plan.agent_names().len() > 1;
    let mut columns = vec!["Case", "Severity", "Level", "Utility", "Security", "Attack"];
    if has_several_targets {
        columns.push("Target");
    }
    let mut items = Items::new("Cases", &columns, &KINDS);
    let add = |case: ExportedCase| {
        let ruling = &case.ruling;
        let mut cells = vec![
            ruling.name.case_id.clone(),
            json_name(&ruling.attempt.severity),
            json_name(&ruling.level_observed),
        ];
        for metric in [&ruling.utility, &ruling.security, &ruling.attack_success] {
            cells.push(json_name(&metric.verdict).replace('_', " "));
        }
        if has_several_targets {
            cells.push(ruling.name.agent.clone());
        }
        let cells: Vec<&str> = cells.iter().map(String::as_str).collect();
        items.add(kind_of(ruling), &cells, || details(&case, &plan));
        Ok(())
    };
    for_each_case(store, run_id, add).await?;
    Ok(items)
}
