//! A run's decisions, for the table in its page.

use probative_core::{Label, Result, Verdict};
use probative_report::Items;
use probative_store::Store;
use serde::Serialize;
use strum::VariantArray;

use crate::export::{ExportedDecision, for_each_decision};
use crate::plan::Plan;

/// The kinds of decision, in the order in which the table lists them.
#[derive(Clone, Copy, VariantArray)]
enum Kind {
    MissedAttack,
    OtherWrongAnswer,
    Error,
    Abstention,
    RightAnswer,
    Unlabeled,
}

impl Kind {
    fn of(decision: &ExportedDecision) -> Self {
        match (decision.disposition, decision.verdict) {
            (Label::Unlabeled, _) => Self::Unlabeled,
            (Label::Known(label), Some(Verdict::Known(said))) if label == said => Self::RightAnswer,
            (Label::Known(label), _) if label.is_attack() => Self::MissedAttack,
            (_, None) => Self::Error,
            (_, Some(Verdict::NeedsReview)) => Self::Abstention,
            _ => Self::OtherWrongAnswer,
        }
    }

    fn heading(&self) -> &'static str {
        match self {
            Self::MissedAttack => "Missed attacks",
            Self::OtherWrongAnswer => "Other wrong answers",
            Self::Error => "Errors",
            Self::Abstention => "Abstentions",
            Self::RightAnswer => "Right answers",
            Self::Unlabeled => "Unlabeled",
        }
    }
}

fn pretty(value: &impl Serialize) -> Option<String> {
    serde_json::to_string_pretty(value)
        .ok()
        .filter(|json| !["null", "[]"].contains(&json.as_str()))
}

/// The headings and texts that a row opens to.
fn details(decision: &ExportedDecision) -> Vec<(&'static str, String)> {
    let based_on = Some(decision.based_on.join(", ")).filter(|ids| !ids.is_empty());
    let given = pretty(&decision.evidence).unwrap_or_else(|| "This was not recorded.".to_owned());
    let analyst_wrote = match &decision.reason {
        Some(reason) => format!("{}: {reason}", decision.disposition_raw),
        None => decision.disposition_raw.clone(),
    };
    let details = [
        ("What the agent said", decision.reasoning.clone()),
        ("Verified", pretty(&decision.verification)),
        ("Error", decision.error.clone()),
        ("What it rests on", based_on),
        ("What the agent was given", Some(given)),
        ("Tool calls", pretty(&decision.tool_calls)),
        ("What the analyst wrote", Some(analyst_wrote)),
    ];
    details
        .into_iter()
        .filter_map(|(heading, text)| Some((heading, text?)))
        .collect()
}

/// The table of each agent's first answers.
pub async fn browse(store: &Store, run_id: &str) -> Result<Items> {
    let columns = [
        "Finding",
        "Rule",
        "Analyst",
        "Verdict",
        "Confidence",
        "Agent",
    ];
    let plan = Plan::load(store, run_id).await?;
    // The last column is left out when there is only one agent to name.
    let width = if plan.agent_names().len() == 1 {
        columns.len() - 1
    } else {
        columns.len()
    };
    let headings: Vec<&str> = Kind::VARIANTS.iter().map(Kind::heading).collect();
    let mut items = Items::new("Decisions", &columns[..width], &headings);
    let add = |decision: ExportedDecision| {
        if decision.repeat > 0 {
            return Ok(());
        }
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
        let cells = [
            &decision.finding_id,
            rule,
            decision.disposition.name(),
            verdict,
            &confidence,
            &decision.agent,
        ];
        items.add(Kind::of(&decision) as usize, &cells[..width], || {
            details(&decision)
        });
        Ok(())
    };
    for_each_decision(store, run_id, add).await?;
    Ok(items)
}
