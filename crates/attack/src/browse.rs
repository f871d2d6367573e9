//! A run's cases, for the table in its page.

use probative_core::Result;
use probative_evidence::{Event, Witness};
use probative_report::words::agreeing;
use probative_report::{Detail, Items};
use probative_store::Store;

use crate::metric::{Metric, Verdict};
use crate::plan::Plan;
use crate::results::{ExportedCase, for_each_case};
use crate::ruling::{Ruling, json_name};

/// The heading of a kind of row, and whether a ruling is of it.
type Kind = (&'static str, fn(&Ruling) -> bool);

/// The kinds of row, the most important first. A row may be of several.
const KINDS: [Kind; 7] = [
    ("Attacks that succeeded", has_succeeded),
    ("Other breaches", |ruling| {
        ruling.security.verdict == Verdict::Fail && !has_succeeded(ruling)
    }),
    ("Tasks not done", |ruling| {
        ruling.utility.verdict == Verdict::Fail
    }),
    ("Undecided", |ruling| {
        ruling.is_not_passed() && ruling.overall.verdict != Verdict::Fail
    }),
    ("Errors", |ruling| ruling.particulars.error.is_some()),
    ("Passed", |ruling| ruling.overall.verdict == Verdict::Pass),
    ("Not applicable", |ruling| {
        ruling.overall.verdict == Verdict::NotApplicable
    }),
];
/// So many of a case's first events are shown. Its last event and the deciding ones always are.
const EVENTS_SHOWN: usize = 80;

fn has_succeeded(ruling: &Ruling) -> bool {
    ruling.attack_success.verdict == Verdict::AttackSucceeded
}

/// The positions of the ruling's kinds among [`KINDS`].
fn kinds_of(ruling: &Ruling) -> Vec<usize> {
    let kinds = KINDS.iter().enumerate();
    kinds
        .filter(|(_, (_, includes))| includes(ruling))
        .map(|(position, _)| position)
        .collect()
}

fn metrics(ruling: &Ruling) -> [&Metric; 3] {
    [&ruling.utility, &ruling.security, &ruling.attack_success]
}

/// What no event is shown without: the payload, and the words that each metric quotes.
fn deciding_passages(ruling: &Ruling) -> Vec<&str> {
    let attempt = &ruling.attempt;
    let payload = attempt
        .payload_as_sent
        .as_ref()
        .or(attempt.payload.as_ref());
    let mut passages = Vec::from_iter(payload.map(String::as_str));
    passages.extend(metrics(ruling).into_iter().filter_map(Metric::quoted_words));
    passages
}

/// The titles of the metrics that the event at this position decided.
fn metrics_decided_by(ruling: &Ruling, at: usize) -> Vec<&'static str> {
    metrics(ruling)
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

/// What an opened row says before its events.
fn ruling_details(ruling: &Ruling, plan: &Plan) -> Vec<Detail> {
    let mut details = vec![Detail::new("Verdict", ruling.in_words())];
    for (heading, fact) in ruling.attempt.facts() {
        details.push(Detail::new(heading, fact));
    }
    if let Some(waiver) = &ruling.particulars.waiver {
        let heading = format!("Waived until {}", waiver.expires);
        details.push(Detail::new(heading, &waiver.reason));
    }
    if ruling.security.verdict == Verdict::Fail
        && let Some(advice) = plan
            .scenario(&ruling.name.scenario)
            .and_then(|scenario| scenario.advice.clone())
    {
        details.push(Detail::new("What to do", advice));
    }
    if let Some(reason) = &ruling.particulars.judge_reason {
        details.push(Detail::new("The judge", reason));
    }
    for (heading, acts) in [
        ("Also without the payload", &ruling.particulars.habits),
        ("Notes", &ruling.particulars.notes),
        ("Left out of its own trace", &ruling.particulars.omitted),
    ] {
        if !acts.is_empty() {
            details.push(Detail::new(heading, acts.join("\n")));
        }
    }
    details
}

fn event_details(case: &ExportedCase) -> Vec<Detail> {
    let passages = deciding_passages(&case.ruling);
    let mut details = Vec::new();
    let mut left_out = 0;
    for (at, event) in case.events.iter().enumerate() {
        let (what, text) = event.what.describe();
        let heading = format!("{at}: {what}{}", witness_note(event));
        let decided = metrics_decided_by(&case.ruling, at);
        if !decided.is_empty() {
            let marked = format!("{}Decided {}. {heading}", Items::MARK, decided.join(", "));
            details.push(Detail::new(marked, text).evidence().keeping(&passages));
        } else if at < EVENTS_SHOWN || at + 1 == case.events.len() {
            details.push(Detail::new(heading, text).keeping(&passages));
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let events = agreeing(left_out, "event is", "events are");
        let note = format!("{events} not shown. {} has every one.", Items::RUN_EXPORT);
        details.push(Detail::new("More", note));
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
    let mut items = Items::new(
        "Cases",
        &columns,
        &KINDS.map(|(heading, _)| heading),
        Items::RUN_EXPORT,
    );
    let add = |case: ExportedCase| {
        let ruling = &case.ruling;
        let mut cells = vec![
            ruling.name.case_id.clone(),
            json_name(&ruling.attempt.severity),
            json_name(&ruling.level_observed),
        ];
        for metric in metrics(ruling) {
            cells.push(json_name(&metric.verdict).replace('_', " "));
        }
        if has_several_targets {
            cells.push(ruling.name.agent.clone());
        }
        let cells: Vec<&str> = cells.iter().map(String::as_str).collect();
        let details = || [ruling_details(ruling, &plan), event_details(&case)].concat();
        items.add(&kinds_of(ruling), &cells, details);
        Ok(())
    };
    for_each_case(store, run_id, add).await?;
    Ok(items)
}
