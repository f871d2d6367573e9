//! The questions that are always asked. A model may add to them, and can take none away.

use crate::audit::{Brief, DoubtKind};
use crate::case::Alert;
use crate::origin::{LEAST_SCORE, Rank};
use crate::probe::{Lead, Scope, Target};
use crate::probes::Tool;
use crate::query::Query;
use crate::question::Answer;

const RECHECKED_SERVICES: usize = 2;

/// The questions with which a case begins: those that each probe of the scope chooses, in the probes' turns.
pub(crate) fn first_queries(
    scope: Scope,
    alert: &Alert,
    blamed: Option<&str>,
    brief: &Brief,
    has_sources: bool,
) -> Vec<Query> {
    let mut tools: Vec<Tool> = Tool::in_scope(scope).collect();
    tools.sort_by_key(|tool| tool.probe().profile().turn);
    let mut queries = Vec::new();
    for tool in tools {
        let lead = Lead {
            alert,
            suspect: blamed.unwrap_or(&alert.object),
            is_called_for: brief.points_to(tool) || brief.has(DoubtKind::DegradedRun),
            has_sources,
        };
        for target in tool.probe().first_targets(&lead) {
            queries.push(Query::new(tool, target, alert));
        }
    }
    queries
}

/// The questions whose parameters come from these answers.
pub(crate) fn follow_ups(answers: &[Answer], alert: &Alert) -> Vec<Query> {
    let mut queries = Vec::new();
    for Answer { query, result, .. } in answers {
        if !matches!(query.tool, Tool::Health | Tool::Errors) || result.signals.is_empty() {
            continue;
        }
        queries.push(Query::new(Tool::Hosts, Target::new(&query.object), alert));
        if let Some(text) = &result.literal {
            let target = Target::with_detail(&query.object, Some(text));
            queries.push(Query::new(Tool::Code, target, alert));
        }
    }
    queries
}

/// The questions of an independent recheck. They follow from the alert alone, and not from the first conclusion.
pub(crate) fn for_recheck(alert: &Alert, ranking: &[Rank]) -> Vec<Query> {
    let leaders = ranking.iter().take(RECHECKED_SERVICES);
    let mut queries = Vec::new();
    for rank in leaders.filter(|rank| rank.score >= LEAST_SCORE) {
        for tool in [Tool::Health, Tool::Errors, Tool::Changes] {
            queries.push(Query::new(tool, Target::new(&rank.service), alert));
        }
    }
    queries
}
