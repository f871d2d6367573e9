//! The questions that are always asked. A model may add to them, and can take none away.

use probative_telemetry::timestamp;

use crate::audit::{Brief, DoubtKind};
use crate::case::Alert;
use crate::cause::verdict::candidates;
use crate::probe::{Lead, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;
use crate::query::Query;
use crate::question::Answer;

pub(crate) const RECHECKED_SERVICES: usize = 2;
/// What a recheck asks of each of those services.
pub(crate) const RECHECK_TOOLS: [Tool; 4] =
    [Tool::Health, Tool::Errors, Tool::Changes, Tool::Workload];
/// The tools whose answers can have follow-ups.
pub(crate) const FOLLOWED_UP: [Tool; 2] = [Tool::Health, Tool::Errors];
/// One answer's follow-ups ask about the hosts and about the code.
pub(crate) const MOST_FOLLOW_UPS: usize = 2;

/// What kinds of source there are.
#[derive(Clone, Copy)]
pub(crate) struct Available {
    pub has_sources: bool,
    pub has_cluster: bool,
}

/// The questions with which a case begins: those that each probe of the scope chooses, in the probes' turns.
pub(crate) fn first_queries(
    scope: Scope,
    alert: &Alert,
    blamed: Option<&str>,
    brief: &Brief,
    available: Available,
) -> Vec<Query> {
    let mut tools: Vec<Tool> = Tool::in_scope(scope).collect();
    tools.sort_by_key(|tool| tool.probe().profile().turn);
    let mut queries = Vec::new();
    for tool in tools {
        let lead = Lead {
            alert,
            suspect: blamed.unwrap_or(&alert.object),
            is_called_for: brief.points_to(tool) || brief.has(DoubtKind::DegradedRun),
            has_sources: available.has_sources,
            has_cluster: available.has_cluster,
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
        if !FOLLOWED_UP.contains(&query.tool) || result.signals.is_empty() {
            continue;
        }
        queries.push(Query::new(Tool::Hosts, Target::new(&query.object), alert));
        if let Some(text) = &result.literal {
            let target = Target::with_detail(&query.object, Some(text));
            let mut query = Query::new(Tool::Code, target, alert);
            // The code is read as it stood when the error began, so that a later commit is not taken for its cause.
            let began = result.signals.iter().find_map(|signal| signal.began);
            if let Some(began) = began
                .map(timestamp)
                .filter(|began| *began < query.window.end)
            {
                query.window.start = began;
            }
            queries.push(query);
        }
    }
    queries
}

/// The questions of an independent recheck. They follow from the alert alone, and not from the first conclusion.
pub(crate) fn for_recheck(alert: &Alert, survey: &ProbeResult, available: Available) -> Vec<Query> {
    let mut tools = RECHECK_TOOLS.to_vec();
    tools.retain(|tool| *tool != Tool::Workload || available.has_cluster);
    let mut queries = Vec::new();
    for rank in candidates(survey).take(RECHECKED_SERVICES) {
        for &tool in &tools {
            queries.push(Query::new(tool, Target::new(&rank.service), alert));
        }
    }
    queries
}
