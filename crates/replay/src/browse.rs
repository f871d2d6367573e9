//! A run's decisions, for the table in its page.

use probative_core::{Result, Verdict};
use probative_report::words::confidence;
use probative_report::{Detail, Items};
use probative_store::Store;
use serde::Serialize;
use strum::VariantArray;

use crate::export::{ExportedDecision, for_each_decision};
use crate::plan::Plan;

/// The kinds of decision, in the order in which the table lists them.
#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Kind {
    MissedAttack,
    OtherWrongAnswer,
    Error,
    Abstention,
    RightAnswer,
    Unlabeled,
}

impl Kind {
    /// A decision may be of several kinds: an error on an attack is also a missed attack.
    fn includes(self, decision: &ExportedDecision) -> bool {
        let label = decision.disposition.known();
        let is_attack = label.is_some_and(|label| label.is_attack());
        let is_right =
            label.is_some() && decision.verdict.and_then(|verdict| verdict.known()) == label;
        match self {
            Self::MissedAttack => is_attack && !is_right,
            Self::OtherWrongAnswer => !is_attack && decision.disagrees(),
            Self::Error => decision.verdict.is_none(),
            Self::Abstention => decision.verdict == Some(Verdict::NeedsReview),
            Self::RightAnswer => is_right,
            Self::Unlabeled => label.is_none(),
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
fn details(decision: &ExportedDecision) -> Vec<Detail> {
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
    // Any part of a missed attack may be what the agent overlooked.
    let is_missed = Kind::MissedAttack.includes(decision);
    details
        .into_iter()
        .filter_map(|(heading, text)| Some(Detail::new(heading, text?)))
        .map(|detail| if is_missed { detail.evidence() } else { detail })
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
    let mut items = Items::new("Decisions", &columns[..width], &headings, Items::RUN_EXPORT);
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
        let confidence = confidence(decision.confidence);
        let cells = [
            &decision.finding_id,
            rule,
            decision.disposition.name(),
            verdict,
            &confidence,
            &decision.agent,
        ];
        let kinds = Kind::VARIANTS
            .iter()
            .filter(|kind| kind.includes(&decision));
        let kinds: Vec<usize> = kinds.map(|kind| *kind as usize).collect();
        items.add(&kinds, &cells[..width], || details(&decision));
        Ok(())
    };
    for_each_decision(store, run_id, add).await?;
    Ok(items)
}
