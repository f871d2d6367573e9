//! A run's decisions, for the table in its page.

use probative_core::{Label, Result, Verdict};
use probative_report::Items;
use probative_store::Store;
use serde::Serialize;

use crate::{ExportedDecision, Plan, for_each_decision};

const KINDS: [&str; 6] = [
    "Missed attacks",
    "Other wrong answers",
    "Errors",
    "Abstentions",
    "Right answers",
    "Unlabeled",
];

fn kind_of(decision: &ExportedDecision) -> usize {
    match (decision.disposition, decision.verdict) {
        (Label::Unlabeled, _) => 5,
        (Label::Known(label), Some(Verdict::Known(said))) if label == said => 4,
        (Label::Known(label), _) if label.is_attack() => 0,
        (_, None) => 2,
        (_, Some(Verdict::NeedsReview)) => 3,
        _ => 1,
    }
}

fn pretty(value: &impl Serialize) -> Option<String> {
    serde_json::to_string_pretty(value)
        .ok()
        .filter(|json| !["null", "[]"].contains(&json.as_str()))
}

fn details(decision: &ExportedDecision) -> Vec<(&'static str, String)> {
    let details = [
        ("What the agent said", decision.reasoning.clone()),
        ("Verified", pretty(&decision.verification)),
        ("Error", decision.error.clone()),
        (
            "What it rests on",
            Some(decision.based_on.join(", ")).filter(|ids| !ids.is_empty()),
        ),
        (
            "What the agent was given",
            pretty(&decision.evidence).or(Some("This was not recorded.".to_owned())),
        ),
        ("Tool calls", pretty(&decision.tool_calls)),
        (
            "What the analyst wrote",
            Some(
                [
                    Some(decision.disposition_raw.as_str()),
                    decision.reason.as_deref(),
                ]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(": "),
            ),
        ),
    ];
    details
        .into_iter()
        .filter_map(|(heading, text)| Some((heading, text?)))
        .collect()
}

/// Each agent's first answers.
pub async fn browse(store: &Store, run_id: &str) -> Result<Items> {
    let columns = [
        "Finding",
        "Rule",
        "Analyst",
        "Verdict",
        "Confidence",
        "Agent",
    ];
    let width =
        columns.len() - usize::from(Plan::load(store, run_id).await?.agent_names().len() == 1);
    let mut items = Items::new("Decisions", &columns[..width], &KINDS);
    let add = |decision: ExportedDecision| {
        let verdict = match decision.verdict {
            None => "error",
            Some(Verdict::Other) => decision.verdict_raw.as_deref().unwrap_or_default(),
            Some(verdict) => verdict.name(),
        };
        let rule = decision
            .rule_name
            .as_deref()
            .or(decision.title.as_deref())
            .or(decision.rule_id.as_deref())
            .unwrap_or_default();
        let confidence = decision
            .confidence
            .map_or("none".to_owned(), |confidence| confidence.to_string());
        if decision.repeat == 0 {
            let cells = [
                &decision.finding_id,
                rule,
                decision.disposition.name(),
                verdict,
                &confidence,
                &decision.agent,
            ];
            items.add(kind_of(&decision), &cells[..width], || details(&decision));
        }
        Ok(())
    };
    for_each_decision(store, run_id, add).await?;
    Ok(items)
}
