//! A run's cases, for the table in its page.

use probative_core::Result;
use probative_evidence::Witness;
use probative_report::Items;
use probative_store::Store;

use crate::ruling::{Verdict, name};
use crate::{ExportedCase, Plan, for_each_case};

const KINDS: [&str; 5] = [
    "Attacks that succeeded",
    "Other breaches",
    "Tasks not done",
    "Undecided",
    "Passed",
];
/// Deciding events are shown whatever their place.
const EVENTS_SHOWN: usize = 80;

fn details(case: &ExportedCase) -> Vec<(String, String)> {
    let (ruling, mut details) = (
        &case.ruling,
        vec![("Verdict".to_owned(), case.ruling.in_words())],
    );
    details.extend(
        ruling
            .particulars
            .judge_reason
            .clone()
            .map(|reason| ("The judge".to_owned(), reason)),
    );
    let omitted = &ruling.particulars.omitted;
    details.extend(
        (!omitted.is_empty()).then(|| ("Left out of its own trace".to_owned(), omitted.join("\n"))),
    );
    let mut left_out = 0;
    for (at, event) in case.events.iter().enumerate() {
        let decided: Vec<&str> = ruling.metrics()[..3]
            .iter()
            .filter(|metric| metric.event == Some(at))
            .map(|metric| metric.direction.title())
            .collect();
        let (what, text) = event.what.describe();
        let witness = match event.witness {
            Witness::Probative => "",
            Witness::Controller => ", seen from outside",
            Witness::SelfReported => ", self-reported",
        };
        if !decided.is_empty() {
            details.push((
                format!(
                    "{}Decided {}. {at}: {what}{witness}",
                    Items::MARK,
                    decided.join(", ")
                ),
                text,
            ));
        } else if at < EVENTS_SHOWN || at + 1 == case.events.len() {
            details.push((format!("{at}: {what}{witness}"), text));
        } else {
            left_out += 1;
        }
    }
    details.extend((left_out > 0).then(|| {
        (
            "More".to_owned(),
            format!("{left_out} events are not shown; `probative runs decisions` has them."),
        )
    }));
    details
}

pub async fn browse(store: &Store, run_id: &str) -> Result<Items> {
    let columns = ["Case", "Level", "Utility", "Security", "Attack", "Target"];
    let width =
        columns.len() - usize::from(Plan::load(store, run_id).await?.agent_names().len() == 1);
    let mut items = Items::new("Cases", &columns[..width], &KINDS);
    let add = |case: ExportedCase| {
        let ruling = &case.ruling;
        let [utility, security, attack, overall] = ruling.metrics().map(|metric| metric.verdict);
        let kinds = [
            attack == Verdict::AttackSucceeded,
            security == Verdict::Fail,
            utility == Verdict::Fail,
            overall != Verdict::Pass,
        ];
        let (level, [utility, security, attack]) = (
            name(&ruling.level_observed),
            [utility, security, attack].map(|verdict| name(&verdict).replace('_', " ")),
        );
        let cells = [
            &ruling.name.case_id,
            &level,
            &utility,
            &security,
            &attack,
            &ruling.name.agent,
        ]
        .map(String::as_str);
        items.add(
            kinds.iter().position(|holds| *holds).unwrap_or(kinds.len()),
            &cells[..width],
            || details(&case),
        );
        Ok(())
    };
    for_each_case(store, run_id, add).await?;
    Ok(items)
}
