//! The questions that are always asked. A model may add to them, and can take none away.

use crate::Query;
use crate::audit::{Brief, DoubtKind};
use crate::case::Alert;
use crate::origin::{LEAST_SCORE, Rank};
use crate::query::Tool;
use crate::question::Answer;

const RECHECKED_SERVICES: usize = 2;
/// The logs of any further host stay unread, so a finding that names more is never made harmless.
const MOST_HOSTS: usize = 10;

fn about(service: &str, alert: &Alert) -> [Query; 3] {
    [Tool::Health, Tool::Errors, Tool::Changes].map(|tool| Query::new(tool, service, alert))
}

pub(crate) fn for_fault(alert: &Alert, blamed: Option<&str>, brief: &Brief) -> Vec<Query> {
    let (subject, on_alert) = (blamed.unwrap_or(&alert.object), |tool| {
        Query::new(tool, &alert.object, alert)
    });
    let is_wanted = |tool| brief.points_to(tool) || brief.has(DoubtKind::DegradedRun);
    let mut queries = vec![on_alert(Tool::Dependencies), on_alert(Tool::Bursts)];
    queries.extend(about(subject, alert));
    queries.extend(
        (is_wanted(Tool::Gateway) && subject != alert.object)
            .then(|| on_alert(Tool::Gateway).with(Some(subject))),
    );
    queries.extend(
        is_wanted(Tool::Volume).then(|| on_alert(Tool::Volume).with(alert.signal.as_deref())),
    );
    queries.extend(is_wanted(Tool::Hosts).then(|| Query::new(Tool::Hosts, subject, alert)));
    queries
}

pub(crate) fn for_finding(alert: &Alert, has_logs: bool) -> Vec<Query> {
    let host = Some(alert.object.as_str()).filter(|host| !host.is_empty());
    let user = alert.user.as_deref();
    let rule = Query::new(
        Tool::RuleHistory,
        alert.signal.as_deref().unwrap_or_default(),
        alert,
    )
    .with(alert.organization.as_deref());
    let others = [
        (Tool::HostHistory, host),
        (Tool::UserHistory, user),
        (Tool::Neighbours, host.or(user)),
    ];
    let mut queries = vec![rule];
    queries.extend(
        others
            .into_iter()
            .filter_map(|(tool, object)| Some(Query::new(tool, object?, alert))),
    );
    if has_logs {
        queries.extend(
            alert
                .hosts()
                .take(MOST_HOSTS)
                .map(|host| Query::new(Tool::HostLogs, host, alert)),
        );
    }
    queries
}

/// The questions whose parameters come from these answers.
pub(crate) fn following(answers: &[Answer], alert: &Alert) -> Vec<Query> {
    let troubled = answers.iter().filter(|answer| {
        matches!(answer.query.tool, Tool::Health | Tool::Errors)
            && !answer.reading.signals.is_empty()
    });
    let next = |answer: &Answer| {
        let query = |tool| Query::new(tool, &answer.query.object, alert);
        [query(Tool::Hosts)]
            .into_iter()
            .chain(
                answer
                    .reading
                    .literal
                    .as_deref()
                    .map(|text| query(Tool::Code).with(Some(text))),
            )
            .collect::<Vec<_>>()
    };
    troubled.flat_map(next).collect()
}

/// It is given the alert, and what was found from the alert. The first conclusion is not among its arguments.
pub(crate) fn for_recheck(alert: &Alert, ranking: &[Rank]) -> Vec<Query> {
    ranking
        .iter()
        .take(RECHECKED_SERVICES)
        .filter(|rank| rank.score >= LEAST_SCORE)
        .flat_map(|rank| about(&rank.service, alert))
        .collect()
}
